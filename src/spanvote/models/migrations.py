"""Rewrites the data of an old model file as the next version's. No old predictor stays."""

from typing import Any

# What prediction took from the code while files had version 1.
_CONSTANTS = {"threshold": 0.35, "pseudo_votes": 0.4, "damping": 0.5, "nesting": [0.5, 0, 0]}
_CONSTANTS |= {"nested_labels": []}
_CONSTANTS |= {"text_weight": 4.5, "max_text_weight": 3.0, "longest": 6, "suffix": 3}
_SCALES = {"bias": 0.5, "label": 0.4, "slope": 0.35, "sources": 0.8, "sources_on_label": 0.6}
_SCALES |= {"wording": 0.55, "usage": 0.4, "standing": 0.4, "surest": 0.995, "negligible": 0.01}
_SCALES |= {"tagger": 0, "confidence": 0}


def model_2(old: dict[str, Any]) -> dict[str, Any]:
    learned, blocks = old["learned"], dict[str, Any]()
    if own := learned.get("consensus"):
        blocks["consensus"] = {**own, "constants": _CONSTANTS}
        blocks |= {"text_prior": own["entities"].get("text"), "propagation": own["lexicon"]}
        for kind, part in (("entity", own["entities"]), ("relation", own["relations"])):
            renamed = {"correlation": part["likeness"], "share_weight": part["anchor"]}
            blocks |= {f"{kind}_sources": part | renamed, f"{kind}_rates": part["rates"]}
    else:
        blocks["voters"] = learned
        blocks["vote_patterns"] = {"rows": learned["examples"]} if "examples" in learned else None
    if stack := learned.get("stack"):
        blocks["stack"] = {"thresholds": stack["cuts"], "scales": _SCALES, "uncorrected": []}
        blocks |= {
            "entity_correction": stack["entities"],
            "relation_correction": stack["relations"],
        }
        if survey := stack["survey"]:
            blocks["proposals"] = {**survey["proposer"], "penalty": 3.0}
            blocks["usage"] = {**survey["usage"], "words_between": 4, "far": 8}
    # A source without coverage may have failed, or only have been outside the fit's sample.
    sources = [
        {**source, "name": name, "is_needed": source["votes"], "attributes": []}
        | {"works": source["coverage"] > 0 or None, "represents": True}
        for name, source in old["sources"].items()
    ]
    return {
        "min_score": 0.0,
        **old,
        "labels": (own or learned)["labels"],
        "sources": sources,
        "blocks": {name: block for name, block in blocks.items() if block is not None},
    }


def model_3(old: dict[str, Any]) -> dict[str, Any]:
    conventions = {
        "renames": {},
        "finer": {},
        "unused": [],
        "is_stop_list": False,
        "stops_at": None,
    }
    blocks = dict(old["blocks"])
    if own := blocks.get("consensus"):
        blocks["consensus"] = own | {"constants": own["constants"] | {"denial": 0}}
    sources = [source | {"conventions": conventions} for source in old["sources"]]
    return old | {"sources": sources, "blocks": blocks}


def model_5(old: dict[str, Any]) -> dict[str, Any]:
    # These files do not show them. A guess for entities still catches a long run that failed.
    return old | {"sources": [source | {"hit_rates": [0.5, 0]} for source in old["sources"]]}


def only_more(old: dict[str, Any]) -> dict[str, Any]:
    """For a version that adds parts, which an earlier release would silently pass over."""
    return old
