"""Events as a trigger entity with a relation to each argument, and back.

Both have the attribute `brat_event`. It is true, unless several events share a trigger. Then the
trigger lists each event's attributes, and a relation lists the pairs of events that it joins,
counted from 1.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

EVENT = "brat_event"
ENDS = "brat_ends"
"""On any other relation: the one pair of events that it joins, unless both are the first."""

Attributes = dict[str, Any]


@dataclass
class Event:
    """arguments: each one's role, its entity's row and, if it is an event, that."""

    row: int
    trigger: int
    arguments: list[tuple[str, int, "Event | None"]] = field(default_factory=list)
    attributes: Attributes = field(default_factory=dict)
    number: int = 1


def mark_triggers(
    events: list[Event], attributes: dict[int, Attributes], place: Callable[[int], Any]
) -> None:
    """Number each trigger's events by their arguments' places, so that annotators agree."""
    by_trigger: dict[int, list[Event]] = defaultdict(list)
    for event in events:
        by_trigger[event.trigger].append(event)
    for trigger, own in by_trigger.items():
        if len(own) == 1:
            attributes[trigger] |= {**own[0].attributes, EVENT: True}
            continue
        own.sort(key=lambda event: sorted((role, place(row)) for role, row, _ in event.arguments))
        for number, event in enumerate(own, 1):
            event.number = number
        attributes[trigger][EVENT] = [event.attributes for event in own]


def argument_relations(events: list[Event]) -> Iterator[tuple[int, int, int, str, Attributes]]:
    """Each one's first row in the file, head, tail, label and attributes."""
    found: dict[tuple[int, int, str], tuple[int, set[tuple[int, int]]]] = {}
    for event in events:
        for role, tail, other in event.arguments:
            pairs = found.setdefault((event.trigger, tail, role), (event.row, set()))[1]
            pairs.add((event.number, other.number if other else 1))
    for relation, (row, pairs) in found.items():
        yield row, *relation, {EVENT: pairs == {(1, 1)} or sorted(pairs)}


def events_of(value: Any) -> list[Attributes]:
    """The attributes of each event on a trigger with this `brat_event`."""
    is_list = isinstance(value, list) and value and all(isinstance(own, dict) for own in value)
    return value if is_list else [{}]


def pairs_of(value: Any) -> list[tuple[int, int]]:
    """The pairs of events that a relation with this `brat_event` joins."""
    items = value if isinstance(value, list) else []
    pairs = [own for own in items if isinstance(own, list) and list(map(type, own)) == [int, int]]
    return [(head, tail) for head, tail in pairs] or [(1, 1)]


def is_event(value: Any, parse: Callable[[Any], list[Any]]) -> bool:
    """Whether `parse` understands all of a `brat_event`. Any other is a plain attribute."""
    return value is True or (
        isinstance(value, list) and json.dumps(parse(value)) == json.dumps(value)
    )
