"""Writes a folder of CAS XMI files with their type system, through dkpro-cassis."""

from pathlib import Path
from typing import Any

from spanvote.corpus import Corpus, Document
from spanvote.corpus.properties import IDENTIFIER
from spanvote.errors import UsageError, import_extra
from spanvote.io.base import Feature, Rendered, Target
from spanvote.io.filenames import file_ids, safe_paths
from spanvote.io.formats import losses
from spanvote.io.formats.concepts import identifier_of
from spanvote.io.formats.uima.cas import METADATA, NAMED_ENTITY
from spanvote.io.formats.xml import xml_safe

_RELATION = "webanno.custom.Relation"
_STRING = "uima.cas.String"


def render(corpus: Corpus, target: Target) -> Rendered:
    if target.path.suffix.lower() == ".xmi":
        raise UsageError("XMI is one file for each document. Give a folder, with --to xmi.")
    cassis = import_extra("cassis", "uima")
    types = _type_system(cassis)
    corpus = losses.without_gaps(corpus, target.notices)
    losses.count_unanswered(corpus, target.notices)
    ids = file_ids(corpus.documents)
    # INCEpTION imports files, not folders.
    names = safe_paths(name.replace("/", "_") for name in ids)
    files: dict[Path, str | bytes] = {target.path / "TypeSystem.xml": types.to_xml()}
    documents = losses.xml_documents(corpus, target.notices)
    for title, name, document in zip(ids, names, documents, strict=True):
        for entity in document.entities or ():
            if dict(entity.attributes) not in ({}, {IDENTIFIER: identifier_of(entity) or None}):
                target.notices.add("attributes-as-identifier", f"document {title}")
        files[target.path / f"{name}.xmi"] = _xmi(cassis, types, document, title)
    holds: frozenset[Feature] = frozenset({"relations", "attributes", "id"})
    return Rendered(files, holds, tuple(target.path.rglob("*.xmi")), target.path)


def _type_system(cassis: Any) -> Any:
    types = cassis.TypeSystem()
    metadata = types.create_type(METADATA, "uima.tcas.DocumentAnnotation")
    types.create_feature(metadata, "documentTitle", _STRING)
    entity = types.create_type(NAMED_ENTITY)
    for name in ("value", IDENTIFIER):
        types.create_feature(entity, name, _STRING)
    relation = types.create_type(_RELATION)
    for name, kind in (("Governor", entity), ("Dependent", entity), ("label", _STRING)):
        types.create_feature(relation, name, kind)
    return types


def _xmi(cassis: Any, types: Any, document: Document, title: str) -> str:
    cas = cassis.Cas(types, sofa_string=document.text, sofa_mime="text/plain")
    metadata, entity, relation = map(types.get_type, (METADATA, NAMED_ENTITY, _RELATION))
    cas.add(metadata(begin=0, end=len(document.text), documentTitle=xml_safe(title)))
    spans = [
        entity(
            begin=own.start,
            end=own.end,
            value=xml_safe(own.label),
            identifier=xml_safe(identifier_of(own)) or None,
        )
        for own in document.entities or ()
    ]
    cas.add_all(spans)
    for link in document.relations:
        head, tail = spans[link.head], spans[link.tail]
        ends = {"begin": tail.begin, "end": tail.end, "Governor": head, "Dependent": tail}
        cas.add(relation(label=xml_safe(link.label), **ends))
    return cas.to_xmi(pretty_print=True)
