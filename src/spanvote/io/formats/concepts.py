"""Relations between concepts, which PubTator states for a whole document and not for mentions."""

import re
from collections import defaultdict
from collections.abc import Sequence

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
        self._order = [entity.start for entity in entities]
        self._rows: dict[str, set[int]] = defaultdict(set)
        for row, entity in enumerate(entities):
            for field in identifier_of(entity).split(";"):
                parts = [] if _VARIANT.search(field) else re.split("[|,]", field)
                for concept in filter(None, (field, *parts)):
                    self._rows[concept].add(row)

    def find(self, concept: str) -> int | None:
        """The place among the entities of the first one in the text with all of these fields."""
        rows = set.intersection(*(self._rows.get(field, set()) for field in concept.split(";")))
        return min(rows, key=lambda row: (self._order[row], row), default=None)
