"""Phrases that the terminal, the report and the results share."""


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def contents(documents: int, entities: int, relations: int) -> str:
    parts = counted(documents, "document"), counted(entities, "entity", "entities")
    return ", ".join([*parts, counted(relations, "relation")])


def against_best_source(gain: float, low: float, high: float) -> str:
    if low > 0:
        return f"The merge beats the best source by {gain:.3f}."
    if high < 0:
        return f"The merge is worse than the best source alone, by {-gain:.3f}."
    return f"The difference from the best source, {gain:+.3f}, is within chance."


MISTAKES = {
    "missed": "Missed",
    "false_marks": "False",
    "wrong_label": "Wrong label",
    "too_long": "Too long",
    "too_short": "Too short",
    "shifted": "Shifted",
}
