"""Parses XML without entities or network access, and keeps what is written well-formed."""

import re
from typing import Any

from lxml import etree

from spanvote import limits
from spanvote.errors import InputError

Element = etree._Element
_ILLEGAL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def parse_xml(content: bytes, name: str) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        remove_comments=True,
        remove_pis=True,
    )
    try:
        root = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        is_deep = "Excessive depth" in error.msg
        too_deep = f"it nests more than {limits.XML_DEPTH} levels deep"
        problem = too_deep if is_deep else f"this is not valid XML: {' '.join(error.msg.split())}"
        raise InputError(f"{name}:{error.lineno}: {problem}.") from error
    declared: Any = root.getroottree().docinfo.internalDTD
    if (declared is not None and declared.entities()) or next(
        root.iter(etree.Entity), None
    ) is not None:
        raise InputError(f"{name}: XML entities are not read. Write their text in their place.")
    return root


def xml_safe(text: str) -> str:
    """The text with a stand-in for each character that XML forbids, and a space for a blank."""
    return _ILLEGAL.sub(lambda found: " " if found[0].isspace() else "\ufffd", text)
