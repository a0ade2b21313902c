"""Version 4 of the model file: every key that it may hold, and the values that a fit can give.

A dict is a JSON object, and a list repeats its one item. Anything else is a type for msgspec, or
an `Array`. What a method has learned lies in named blocks, and one that is absent has no effect.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta
from scipy import sparse

from spanvote import limits
from spanvote.models.arrays import pack, unpack


@dataclass(frozen=True)
class Array:
    """kind: `f` for floats, `i` for whole numbers, `u` for hashes, or `s` for sparse floats.

    shape: names of sizes. Within a block, a name is one size. `labels` counts one more than there
        are, which stands for any new label.
    """

    kind: str
    shape: str
    least: float = -np.inf
    most: float = np.inf


Share = Annotated[float, Meta(ge=0, le=1)]
Factor = Annotated[float, Meta(ge=0, le=1000)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Size = Annotated[int, Meta(ge=1, le=1000)]
Mean = Annotated[float, Meta(gt=1, le=limits.CHARACTERS)]
Names = tuple[str, ...]
_SUREST = Annotated[float, Meta(gt=0.5, le=0.999999)]
_TINY = 1e-60

_LABELS = {"entities": Names, "relations": Names}
_SOURCE_PARAMETERS = {
    "correlation": Array("s", "sources sources", 0),
    "silence": Array("f", "sources labels", 0),
    "share_weight": Annotated[float, Meta(gt=0, le=1)],
}
_RATES = {
    "answer": Array("f", "sources labels answers", _TINY),
    "false": Array("f", "sources labels", _TINY),
    "confusion": Array("s", "labels labels", 0),
    "confusion_total": Array("f", "labels", _TINY),
    "prior": Array("f", "labels", _TINY),
    "length": Mean,
    "distance": Mean,
}
_LEXICON = {
    "string": Array("u", "entries"),
    "label": Array("i", "entries", 0),
    "length": Array("i", "entries", 1, 1000),
    "cased": bool,
}
_PRIOR = {
    "weights": dict[str, Annotated[float, Meta(ge=-1000, le=1000)]],
    "threshold": Share,
    "uncontested": Array("f", "sources", -1, 1),
    "surest": _SUREST,
    "most_lift": Factor,
}
_WEIGHTS = {"keys": Array("u", "keys"), "weights": Array("f", "keys")}
_NETWORK = {
    "hidden": Array("f", "inputs units"),
    "hidden_bias": Array("f", "units"),
    "output": Array("f", "units classes"),
    "output_bias": Array("f", "classes"),
}

HEAD: dict[str, Any] = {
    "name": str,
    "metric": {"name": str, "macro": bool, "only": str | None},
    "min_score": Share,
    "label_map": dict[str, str | None],
    "labels": _LABELS,
    "sources": [
        {
            "name": str,
            "is_needed": bool,
            "works": bool | None,
            "coverage": Share,
            "has_relations": bool,
            "scope": Names | None,
            "attributes": tuple[tuple[str, str], ...],
            "represents": bool,
            "conventions": {
                "renames": dict[str, str | None],
                "finer": dict[str, Names],
                "unused": Names,
                "is_stop_list": bool,
                "stops_at": Count | None,
            },
            "hit_rates": tuple[Share, Share],
        }
    ],
}
"""Beside these, a file has the `settings` of its method, with its id, and the `blocks`."""

BLOCKS: dict[str, dict[str, Any]] = {
    "voters": {
        "sources": Names,
        "labels": _LABELS,
        "weights": dict[str, dict[str, list[Share]]],
    },
    # A label, its voters, and how often that was wrong and right.
    "vote_patterns": {"rows": list[tuple[Count, list[Count], Count, Count]]},
    "consensus": {
        "sources": Names,
        "labels": _LABELS,
        "noise": tuple[Count, ...],
        "estimates": [
            {
                "source": str,
                "documents": Count,
                **dict.fromkeys(("weight", "precision", "recall", "f1"), float),
                "relation_f1": float | None,
            }
        ],
        "constants": {
            **dict.fromkeys(("threshold", "damping"), Share),
            "nested_labels": tuple[tuple[str, str], ...],
            "nesting": tuple[Share, Share, Factor],
            "pseudo_votes": Annotated[float, Meta(ge=1e-6, le=1000)],
            **dict.fromkeys(("text_weight", "max_text_weight", "denial"), Factor),
            **dict.fromkeys(("longest", "suffix"), Size),
        },
    },
    "copies": {"shares": Array("f", "sources", _TINY, 1)},
    "entity_sources": _SOURCE_PARAMETERS,
    "entity_rates": _RATES,
    "entity_prior": _PRIOR,
    "text_prior": {
        "base": Array("f", "labels"),
        "keys": Array("u", "keys"),
        "weights": Array("f", "keys folds"),
    },
    "propagation": _LEXICON,
    "relation_sources": _SOURCE_PARAMETERS,
    "relation_rates": _RATES,
    "relation_prior": _PRIOR,
    "stack": {
        "uncorrected": tuple[Count, ...],
        "thresholds": Array("f", "labels", 0, 1),
        "scales": {
            **dict.fromkeys(("bias", "label", "slope", "sources", "sources_on_label"), Factor),
            **dict.fromkeys(("wording", "usage", "standing", "tagger", "confidence"), Factor),
            "surest": _SUREST,
            "negligible": Share,
        },
    },
    "word_tagger": {
        "labels": Array("i", "tagged", 0),
        "keys": Array("u", "keys"),
        "weights": Array("f", "keys tags"),
        "least": Annotated[float, Meta(ge=0.01, le=1)],
        "longest": Size,
        "penalty": Factor,
    },
    "encoder": {"name": str, "revision": str | None, "fingerprint": str, "layers": Size},
    "vector_shares": {"shares": tuple[Factor, Factor]},
    "word_network": _NETWORK,
    "pair_network": _NETWORK,
    "confidence": {"quantiles": Array("f", "sources quantiles")},
    "proposals": {
        "lexicon": _LEXICON,
        "shapes": Array("i", "shapes"),
        "labels": Array("i", "proposed", 0),
        "penalty": Factor,
    },
    "usage": {
        "keys": Array("u", "keys"),
        "counts": Array("f", "keys folds", 0),
        "words_between": Size,
        "far": Size,
    },
    "entity_correction": _WEIGHTS,
    "relation_correction": _WEIGHTS,
}


def encode(schema: Any, value: Any) -> Any:
    """What the schema lists of an object's attributes, or of a dict's items, as plain values."""
    if isinstance(schema, dict):
        get = value.get if isinstance(value, dict) else partial(getattr, value)
        return {key: encode(own, get(key)) for key, own in schema.items()}
    return [encode(schema[0], item) for item in value] if isinstance(schema, list) else pack(value)


def checked(schema: Any, value: Any, sizes: dict[str, int]) -> Any:
    """Plain values as the schema's types. `sizes` has the known ones, and takes the others."""
    if isinstance(schema, dict):
        given = msgspec.convert(value, dict[str, Any])
        return {key: checked(own, given[key], sizes) for key, own in schema.items()}
    if isinstance(schema, list):
        return [checked(schema[0], item, sizes) for item in msgspec.convert(value, list)]
    if not isinstance(schema, Array):
        return msgspec.convert(value, schema)
    array: Any = unpack(value, sparse.csr_array if schema.kind == "s" else np.ndarray)
    names, values = schema.shape.split(), array.data if schema.kind == "s" else array
    shape = tuple(sizes.setdefault(*pair) for pair in zip(names, array.shape, strict=True))
    if (
        shape != array.shape
        or 0 in (sizes.get("folds"), sizes.get("quantiles"))
        or schema.kind not in ("s", array.dtype.kind)
    ):
        raise ValueError("its tables do not fit together")
    if (
        values.size
        and not schema.least <= float(values.min()) <= float(values.max()) <= schema.most
    ):
        raise ValueError("a value is out of range")
    return array
