"""Reads CAS XMI and CAS JSON. dkpro-cassis is not used, as it needs each file's type system."""

from typing import Any

import msgspec
from lxml import etree

from spanvote.errors import InputError
from spanvote.io.archive import Member
from spanvote.io.formats.uima.cas import Cas, from_structures
from spanvote.io.formats.xml import parse_xml
from spanvote.io.json_records import has_keys, parse_records
from spanvote.notices import Notices

_ID = "{http://www.omg.org/XMI}id"


class _Json(msgspec.Struct):
    structures: list[dict[str, Any]] = msgspec.field(name="%FEATURE_STRUCTURES")


def read_xmi(file: Member, notices: Notices) -> Cas:
    structures = {}
    for element in parse_xml(file.content(), file.where):
        name = etree.QName(element)
        package = (name.namespace or "").removeprefix("http:///").removesuffix(".ecore")
        features = {str(key): str(value) for key, value in element.items() if key != _ID}
        for child in element:  # the items of an array
            known = features.get(str(child.tag))
            features[str(child.tag)] = ", ".join(filter(None, (known, child.text)))
        layer = f"{package.replace('/', '.')}.{name.localname}"
        if key := element.get(_ID):
            structures[key] = f"{file.where}:{element.sourceline}", layer, features
    return from_structures(structures, file.where, notices)


def read_json(file: Member, notices: Notices) -> Cas:
    records = parse_records(file.text(), file.where)
    if len(records) != 1 or has_keys(records[0].value, "_context"):
        raise InputError(f"{file.where}: export it as UIMA CAS JSON 0.4.0, or as UIMA CAS XMI.")
    given = {str(own.get("%ID")): own for own in records[0].typed(_Json).structures}
    structures = {}
    for key, own in given.items():
        features = {}
        for name, value in own.items():
            items = given.get(str(value), {}).get("%ELEMENTS") if name.startswith("@") else None
            if not name.startswith("%"):
                is_array = isinstance(items, list)
                features[name.lstrip("@#")] = (
                    ", ".join(map(str, items or ())) if is_array else value
                )
        structures[key] = f"{file.where}, %ID {key}", str(own.get("%TYPE")), features
    return from_structures(structures, file.where, notices)
