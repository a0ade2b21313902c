"""Relations between concepts, which PubTator states for a whole document and not for mentions."""

import re
from collections.abc import Sequence

from spanvote.corpus import Entity

IDENTIFIER = "identifier"
NOTICE = "relation between concepts, put on their first mentions"
_IDENTIFIERS = (IDENTIFIER, "cui", "mesh", "concept_id", "ncbi gene")


def first_mentions(entities: Sequence[Entity]) -> dict[str, int]:
    """For each concept's id, the place among the entities of its first mention in the text."""
    first: dict[str, int] = {}
    for row in sorted(range(len(entities)), key=lambda row: entities[row].start):
        for name, value in entities[row].attributes.items():
            if name.lower() in _IDENTIFIERS and isinstance(value, str):
                # An id such as `D1|D2` names several concepts.
                for concept in (value, *re.split("[|,;]", value)):
                    first.setdefault(concept, row)
    return first
