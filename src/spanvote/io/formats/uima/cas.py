"""One annotated text as layers of spans and links, and which feature of a layer is its label."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spanvote.corpus import Entity, Relation
from spanvote.corpus.properties import NOTES
from spanvote.errors import InputError
from spanvote.notices import Notices
from spanvote.text.units import utf16

NAMED_ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"
METADATA = "de.tudarmstadt.ukp.dkpro.core.api.metadata.type.DocumentMetaData"
_BUILT_IN = ("de.tudarmstadt.ukp.", "org.dkpro.", "uima.cas.", "uima.tcas.DocumentAnnotation")
_BOOKKEEPING = (
    ".segmentation.",
    ".metadata.",
    ".clarin.",
    ".inception.",
    ".xml.",
    ".pdf.",
    "uima.",
)
_LABELS = ("label", "value", "labels", "type", "tag", "category", "kind", "class")
_STRUCTURE = ("begin", "end", "sofa", "Governor", "Dependent")


@dataclass(frozen=True)
class Mark:
    """An annotation. `ends` are the keys of the two spans that a link joins."""

    where: str
    layer: str
    features: dict[str, str]
    start: int = 0
    end: int = 0
    ends: tuple[object, object] | None = None
    role: str | None = None
    """For a link that fills a slot of its first span: the label."""


@dataclass(frozen=True)
class Cas:
    """Offsets are code points. `marks` has each one under the key by which links refer to it."""

    text: str
    title: str | None = None
    marks: dict[object, Mark] = field(default_factory=dict)


def is_wanted(layer: str, where: str, notices: Notices) -> bool:
    """Of the built-in layers, only named entities are read."""
    if layer == NAMED_ENTITY or not layer.startswith(_BUILT_IN):
        return True
    if not any(part in layer for part in _BOOKKEEPING):
        place = f"{where}, {_short(layer)}"
        notices.add("linguistic-layer", place)
    return False


def from_structures(
    structures: Mapping[str, tuple[str, str, dict[str, Any]]], name: str, notices: Notices
) -> Cas:
    """Read UIMA's feature structures. Each has its place, type and features, under its id."""
    texts = {key: own for key, (_, kind, own) in structures.items() if kind == "uima.cas.Sofa"}
    sofa = min(texts, key=lambda key: texts[key].get("sofaID") != "_InitialView", default="")
    text = texts.get(sofa, {}).get("sofaString")
    if not isinstance(text, str):
        raise InputError(f"{name}: the CAS has no text.")
    ruler, marks, title = utf16(text), dict[object, Mark](), None
    # A chain has no place itself, and names its first link.
    starts = (own.get("first") for _, _, own in structures.values() if "end" not in own)
    chains = {structures[str(key)][1] for key in starts if str(key) in structures}
    for key, (where, layer, own) in structures.items():
        if layer == METADATA:
            title = own.get("documentTitle")
        # A value of 0 may be left out, but an annotation always names its text.
        if "sofa" not in own or not is_wanted(layer, where, notices):
            continue
        if layer in chains or ("first" in own and "end" not in own):
            notices.add("chain-layer", where)
            continue
        if str(own["sofa"]) != sofa or not own.keys() & {"begin", "end"}:
            notices.add("annotation-not-a-span", where)
            continue
        edges = [str(own.get(edge, 0)) for edge in ("begin", "end")]
        if not all(edge.isascii() and edge.isdigit() and len(edge) < 10 for edge in edges):
            raise InputError(f"{where}: begin and end must be whole numbers from 0; got {edges}.")
        start, end = (ruler.to_points(int(edge)) for edge in edges)
        is_link = "Governor" in own or "Dependent" in own
        ends = (str(own.get("Governor")), str(own.get("Dependent"))) if is_link else None
        features = {
            feature: str(value).lower() if isinstance(value, bool) else str(value)
            for feature, value in own.items()
            if feature not in _STRUCTURE and value not in (None, "")
        }
        slots = {feature: _slots(value, structures) for feature, value in features.items()}
        plain = {feature: value for feature, value in features.items() if slots[feature] is None}
        marks[key] = Mark(where, layer, plain, start, end, ends)
        for feature, links in slots.items():
            for place, link in enumerate(links or ()):
                role, ends = str(link.get("role") or feature), (key, str(link.get("target")))
                marks[key, feature, place] = Mark(where, layer, {}, ends=ends, role=role)
    return Cas(text, title if isinstance(title, str) else None, marks)


def _slots(
    value: str, structures: Mapping[str, tuple[str, str, dict[str, Any]]]
) -> list[dict[str, Any]] | None:
    """The links, each with a `role` and a `target`, if a feature's value refers to such."""
    found = [structures.get(key) for key in value.replace(",", " ").split()]
    match found:
        case [(_, "uima.cas.FSArray", {"elements": str(elements)})] if elements != value:
            found = [structures.get(key) for key in elements.split()]
    links = [own[2] for own in found if own and own[1].endswith("Link") and "sofa" not in own[2]]
    return links if links and len(links) == len(found) else None


def _usual_label(names: set[str]) -> str | None:
    """The feature that is named as labels are, or else ends so, like `entityType`."""
    for fits in (str.__eq__, str.endswith):
        for wanted in _LABELS:
            if found := [name for name in sorted(names) if fits(name.lower(), wanted)]:
                return found[0]
    return None


class Labelling:
    """Chooses each layer's label feature once for all texts, so that they agree."""

    def __init__(self, texts: Iterable[Cas], notices: Notices) -> None:
        self._notices = notices
        features: dict[tuple[bool, str], set[str]] = defaultdict(set)
        for mark in (mark for cas in texts for mark in cas.marks.values() if not mark.role):
            named = (name for name, own in mark.features.items() if own not in ("true", "false"))
            features[mark.ends is None, mark.layer].update(named)
        self._feature: dict[str, str | None] = {}
        for (is_span, layer), names in features.items():
            names = {name for name in names if not re.match(NOTES, name)}
            chosen = _usual_label(names)
            # Several layers with no such feature are each one kind of thing.
            is_alone = sum(kind == is_span for kind, _ in features) == 1
            if chosen is None and is_alone and names and layer != NAMED_ENTITY:
                chosen = min(names)
                notices.add("label-from-first-feature", f"{_short(layer)}.{chosen}")
            self._feature[layer] = chosen

    def annotations(self, cas: Cas) -> tuple[list[Entity], list[Relation]]:
        spans = {key: mark for key, mark in cas.marks.items() if mark.ends is None}
        rows = {key: row for row, key in enumerate(spans)}
        entities, relations = [], []
        for mark in spans.values():
            label, rest = self._labelled(mark)
            entities.append(Entity(mark.start, mark.end, label, attributes=rest))
        for mark in cas.marks.values():
            if mark.ends and all(end in rows for end in mark.ends):
                label, rest = self._labelled(mark)
                head, tail = (rows[end] for end in mark.ends)
                relations.append(Relation(head, tail, label, attributes=rest))
            elif mark.ends:
                self._notices.add("relation-without-spans", mark.where)
        return entities, relations

    def _labelled(self, mark: Mark) -> tuple[str, dict[str, str]]:
        if mark.role:
            return mark.role, {}
        rest = dict(mark.features)
        label = rest.pop(self._feature[mark.layer] or "", "").strip()
        if not label:
            self._notices.add("label-from-layer", mark.where)
        return label or _short(mark.layer), rest


def _short(layer: str) -> str:
    return layer.rpartition(".")[2]
