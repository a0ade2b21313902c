"""A project's labelling setup: its texts and control tags, and the values that those hold."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from spanvote.corpus import Document
from spanvote.corpus.properties import IDENTIFIERS, NOTES
from spanvote.io.formats.xml import xml_safe

PARAGRAPHS = "paragraphlabels"
SHADOWED = "data."
"""Goes before a key of a task's data that is also the name of a control tag."""

_TAGS = {
    "labels": "Labels",
    PARAGRAPHS: "ParagraphLabels",
    "taxonomy": "Taxonomy",
    "choices": "Choices",
    "textarea": "TextArea",
    "number": "Number",
    "rating": "Rating",
    "datetime": "DateTime",
}
_FLAGS = {"true": True, "false": False}
_MOST_CHOICES = 20


@dataclass(frozen=True)
class Control:
    """A control tag. `target` is the name of the text that it is for."""

    name: str
    type: str
    target: str

    def read(self, value: dict[str, Any]) -> Any:
        """What a result's `value` says, or `None`."""
        given = value.get(self._key)
        if not isinstance(given, list):
            return given
        if self.type == "textarea":
            return "\n".join(map(str, given)) or None
        if len(given) == 1 and self.type == "choices":
            return _FLAGS.get(str(given[0]), given[0])
        return given[0] if len(given) == 1 else given or None

    def written(self, given: Any) -> dict[str, Any] | None:
        """The part of a result's `value` that says this, if the tag can."""
        item = str(given).lower() if isinstance(given, bool) else given
        is_list = isinstance(item, list) and all(isinstance(own, str) for own in item)
        if self.type in ("choices", "textarea"):
            item = [item] if isinstance(item, str) else item if is_list else None
        elif self.type == "taxonomy":
            item = [item] if is_list else item if isinstance(item, list) else None
        elif self.type in ("number", "rating") and not isinstance(item, int | float):
            return None
        value = {self._key: item}
        return value if item is not None and self.read(value) == given else None

    @property
    def _key(self) -> str:
        return "text" if self.type == "textarea" else self.type


@dataclass
class Setup:
    """As far as an export shows it.

    texts: the key in a task's data of each text, by the text's name.
    labels: the tag that offers a label, by the text's name and the label.
    of_regions, of_task: the other control tags, by name.
    is_known: whether the names are surely the project's. JSON-MIN lacks those of the texts.
    """

    texts: dict[str, str] = field(default_factory=dict)
    labels: dict[tuple[str, str], Control] = field(default_factory=dict)
    of_regions: dict[str, Control] = field(default_factory=dict)
    of_task: dict[str, Control] = field(default_factory=dict)
    is_known: bool = False

    def label_tag(self, target: str, label: str) -> Control:
        usual = (own for own in self.labels.values() if own.target == target)
        fallback = Control(self._unused(f"label_{target}"), "labels", target)
        return self.labels.get((target, label)) or next(usual, fallback)

    def has_paragraphs(self, target: str) -> bool:
        return self.label_tag(target, "").type == PARAGRAPHS

    def _unused(self, name: str) -> str:
        name = "label" if len(self.texts) == 1 else name
        return name + "_" * (name in {*self.texts, *self.of_regions, *self.of_task})

    def add_controls(self, documents: Sequence[Document], labels: Iterable[str]) -> None:
        """Give each attribute, and each of these labels of a document, a tag that suits it."""
        target = next(iter(self.texts))
        taken = {*self.texts, "label", *(own.name for own in self.labels.values())}
        for controls, values in zip(
            (self.of_regions, self.of_task), _values(documents, set(labels)), strict=True
        ):
            for name, given in values.items():
                is_free = name not in {*taken, *self.of_regions, *self.of_task}
                if is_free and re.fullmatch(r"\w[\w-]*", name) and (kind := _type_for(name, given)):
                    controls[name] = Control(name, kind, target)

    def to_xml(self, documents: Sequence[Document]) -> bytes:
        view = etree.Element("View")
        if kinds := sorted({own.label for document in documents for own in document.relations}):
            _add_options(etree.SubElement(view, "Relations"), "Relation", kinds)
        names = sorted({own.label for document in documents for own in document.entities or ()})
        for target, key in self.texts.items():
            tag = self.label_tag(target, "")
            _add_options(_control(view, tag), "Label", names or ["ENTITY"])
            kind = "Paragraphs" if tag.type == PARAGRAPHS else "Text"
            etree.SubElement(view, kind, name=xml_safe(target), value=f"${xml_safe(key)}")
        for controls, values in zip(
            (self.of_regions, self.of_task), _values(documents, set(self.of_task)), strict=True
        ):
            for name, control in controls.items():
                etree.SubElement(view, "Header", value=xml_safe(name), size="5")
                element = _control(view, control)
                if controls is self.of_regions:
                    element.set("perRegion", "true")
                written = list(filter(None, map(control.written, values.get(name, ()))))
                if control.type == "textarea":
                    element.set("editable", "true")
                elif control.type == "choices":
                    if any(len(own["choices"]) > 1 for own in written):
                        element.set("choice", "multiple")
                    choices = {choice for own in written for choice in own["choices"]}
                    _add_options(element, "Choice", sorted(choices))
        return etree.tostring(view, encoding="UTF-8", xml_declaration=False, pretty_print=True)


def combined(setups: Sequence[Setup]) -> Setup:
    """The first project whose names are known, with what other exports of it show."""
    lead = max(setups, key=lambda own: own.is_known, default=Setup({"text": "text"}))
    result = Setup(dict(lead.texts), is_known=lead.is_known)
    for own in setups:
        if (own.texts, own.is_known) == (lead.texts, lead.is_known):
            result.labels = own.labels | result.labels
            result.of_regions = own.of_regions | result.of_regions
            result.of_task = own.of_task | result.of_task
    return result


def _values(documents: Sequence[Document], labels: set[str]) -> list[dict[str, list[Any]]]:
    """The values of each attribute, and those of each label of a document."""
    of_regions, of_task = defaultdict(list), defaultdict(list)
    for document in documents:
        for entity in document.entities or ():
            for name, value in entity.attributes.items():
                of_regions[name].append(value)
        for name in sorted(labels & document.metadata.keys()):
            of_task[name].append(document.metadata[name])
    return [of_regions, of_task]


def _type_for(name: str, values: list[Any]) -> str | None:
    is_free_text = re.match(NOTES, name) or name.lower().startswith(IDENTIFIERS)
    kinds = ["textarea", "number"]
    if not is_free_text and len(set(map(repr, values))) <= _MOST_CHOICES:
        kinds.insert(0, "choices")
    return next((own for own in kinds if all(map(Control(name, own, "").written, values))), None)


def _control(view: Any, control: Control) -> Any:
    names = {"name": xml_safe(control.name), "toName": xml_safe(control.target)}
    return etree.SubElement(view, _TAGS.get(control.type, "TextArea"), names)


def _add_options(parent: Any, tag: str, values: Iterable[str]) -> None:
    for value in values:
        etree.SubElement(parent, tag, value=xml_safe(value))
