"""BioC XML, to and from the JSON form that `bioc` reads and writes."""

from pathlib import Path
from typing import Any

from lxml import etree

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.io.base import Format, ReadOptions, Rendered, Target
from spanvote.io.files import head_of
from spanvote.io.formats import bioc, losses
from spanvote.io.formats.xml import Element, parse_xml, xml_safe
from spanvote.io.json_records import Record

_LISTS = {
    "passage": "passages",
    "sentence": "sentences",
    "annotation": "annotations",
    "relation": "relations",
    "location": "locations",
    "node": "nodes",
}
_VALUES = ("id", "offset", "text")


def recognises(path: Path) -> bool:
    return (
        path.is_file()
        and (head := head_of(path).lstrip()).startswith("<")
        and "<collection" in head
    )


def read(path: Path, options: ReadOptions) -> Draft:
    root = parse_xml(path.read_bytes(), str(path))
    if root.tag != "collection":
        raise InputError(
            f"{path}:{root.sourceline}: BioC starts with <collection>, not <{root.tag}>."
        )
    documents = root.iterfind("document")
    draft = bioc.parse(
        [Record(f"{path}:{own.sourceline}", _value(own)) for own in documents], options
    )
    if root.find("infon") is not None:
        draft.notices.add("collection-infons", str(path))
    draft.files = (path,)
    return draft


def _value(element: Element) -> dict[str, Any]:
    value: dict[str, Any] = {str(key): own.strip() for key, own in element.items()}
    for child in element:
        if (tag := str(child.tag)) in _LISTS:
            value.setdefault(_LISTS[tag], []).append(_value(child))
            continue
        text = "".join(map(str, child.itertext())) if len(child) else child.text or ""
        if tag == "infon":
            value.setdefault("infons", {})[child.get("key", "")] = text
        elif tag in _VALUES:
            value[tag] = text if tag == "text" else text.strip()
        else:
            value[tag] = text or dict(child.attrib)  # so that it is counted as not read
    return value


def render(corpus: Corpus, target: Target) -> Rendered:
    root = etree.Element("collection")
    for tag in ("source", "date", "key"):
        etree.SubElement(root, tag)
    documents = losses.xml_documents(corpus, target.notices)
    for document in bioc.written_documents(corpus, documents, target.notices):
        _add(root, "document", document)
    doctype = '<!DOCTYPE collection SYSTEM "BioC.dtd">'
    content = etree.tostring(
        root, encoding="UTF-8", xml_declaration=True, doctype=doctype, pretty_print=True
    )
    return Rendered({target.path: content}, bioc.HOLDS)


def _add(parent: Element, tag: str, value: dict[str, Any]) -> None:
    """Add the children in the order that BioC's DTD demands."""
    if tag in ("location", "node"):
        etree.SubElement(parent, tag, {key: str(own) for key, own in value.items()})
        return
    element = etree.SubElement(parent, tag)
    if tag == "document":
        etree.SubElement(element, "id").text = xml_safe(value["id"])
    elif "id" in value:
        element.set("id", value["id"])
    for key, own in value["infons"].items():
        etree.SubElement(element, "infon", key=xml_safe(key)).text = xml_safe(own)
    for name in ("offset", "location", "text", "passage", "annotation", "relation", "node"):
        if name in value:
            etree.SubElement(element, name).text = str(value[name])
        for child in value.get(_LISTS.get(name, ""), ()):
            _add(element, name, child)


FORMAT = Format("bioc-xml", (".xml",), recognises, read, render)
