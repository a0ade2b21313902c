"""Relations between concepts, which PubTator states for a whole document and not for mentions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from spanvote.corpus import Entity
from spanvote.corpus.properties import identifier_name

# tmVar's description of a variant, such as `p|SUB|V|600|E`.
_VARIANT = re.compile(r"(?:^|:)[a-zA-Z]?\|[A-Za-z]+\|")


def identifier_of(entity: Entity) -> str:
    name = identifier_name(entity.attributes)
    return entity.attributes[name] if name else ""


class FirstMentions:
    """An id may list several concepts, as `D1|D2` does, or have fields split by `;`."""

    def __init__(self, entities: Sequence[Entity]) -> None:
        self._entities = tuple(entities)

    @cached_property
    def _rows(self) -> dict[str, set[int]]:
        rows = defaultdict(set)
        for row, entity in enumerate(self._entities):
            for field in identifier_of(entity).split(";"):
                parts = [] if _VARIANT.search(field) else re.split("[|,]", field)
                for concept in filter(None, (field, *parts)):
                    rows[concept].add(row)
        return rows

    def find(self, concept: str) -> int | None:
        """The place among the entities of the first one in the text with all of these fields."""
        rows = set.intersection(*(self._rows.get(field, set()) for field in concept.split(";")))
        return min(rows, key=lambda row: (self._entities[row].start, row), default=None)
