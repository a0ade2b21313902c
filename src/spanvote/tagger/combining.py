"""`combine_tags`: several models' probabilities for the same tokens in, the best legal tags out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spanvote.arrays import Floats, Ints
from spanvote.errors import InputError, UsageError, check_choice
from spanvote.learn.chains import Chains
from spanvote.tagger.blending import SPREADS, TagProbabilities, best_tags, blend, check_o_weight
from spanvote.tagger.tags import Role, TagSet

_ROLES = {"B": Role.BEGIN, "I": Role.INSIDE, "E": Role.LAST, "L": Role.LAST}
_ROLES |= {"S": Role.UNIT, "U": Role.UNIT}
_AT_THE_END = {Role.BEGIN: Role.UNIT, Role.INSIDE: Role.LAST}
_TOLERANCE = 0.01


@dataclass(frozen=True)
class _Tag:
    """`label` is empty for a tag such as `B`, which stands for all labels."""

    role: Role
    label: str


def combine_tags(
    models: Iterable[tuple[ArrayLike, Sequence[str]]],
    *,
    merged: Mapping[str, Sequence[str]] | None = None,
    spread: str = "proportional",
    o_weight: float = 1.0,
) -> list[str]:
    """Average the models' probabilities, and find the legal tags with the highest product.

    models: for each, an array of tokens × tags whose rows add up to 1, and the tags' names, in
        IOB2, BIESO or BILOU. A model's O also stands for the labels that it lacks.
    merged: the labels that stand for several, as in `{"NAME": ["PER", "ORG"]}`.
    spread: how a merged tag's probability is shared: `"proportional"` or `"even"`.
    o_weight: the factor on the probability of O. Lower ones find more entities.

    The result is in IOB2 if all models are, and otherwise in BIESO.

    Returns: a tag for each token.
    Raises: a `SpanvoteError` if the arrays do not fit their tags or each other.

    Example:
        tags = ["O", "B-PER", "I-PER"]
        one, other = [[0.2, 0.8, 0], [0.9, 0, 0.1]], [[0.6, 0.4, 0], [1, 0, 0]]
        print(spanvote.combine_tags([(one, tags), (other, tags)]))
    """
    check_choice("spread", spread, SPREADS)
    check_o_weight(o_weight)
    given = [(array, list(names)) for array, names in models]
    if not given:
        raise UsageError("give at least one model")
    parsed = [[_parse(name, number) for name in names] for number, (_, names) in enumerate(given)]
    groups = {name.lower(): list(labels) for name, labels in (merged or {}).items()}
    named = [
        own for tags in parsed for tag in tags for own in groups.get(tag.label.lower(), [tag.label])
    ]
    labels = {label.lower(): label for label in reversed(named) if label} or {"": ""}
    labels = dict(sorted(labels.items()))
    tagset = TagSet(len(labels))
    is_iob2 = all(map(_is_iob2, parsed))
    # In IOB2 the full set has only O, B and I, and any of them may end an entity.
    used = np.flatnonzero(~(is_iob2 & np.isin(tagset.role, (Role.LAST, Role.UNIT))))
    legal = tagset.flat_transitions()
    if is_iob2:
        legal[:, ~tagset.continues] = True

    outputs = []
    for number, ((array, _), tags) in enumerate(zip(given, parsed, strict=True)):
        probabilities = _checked(array, len(tags), number)
        if _is_iob2(tags) and not is_iob2:
            probabilities, tags = _with_ends(probabilities, tags)
        column = _columns(tags, list(labels), groups, tagset, number)
        # A tag that the model never gives, such as I for a label of single words, has no chance.
        missing = np.flatnonzero(column < 0)
        column[missing] = len(tags) + np.arange(len(missing))
        outputs.append(
            TagProbabilities(np.pad(probabilities, ((0, 0), (0, len(missing)))), column[used])
        )
    sizes = [len(output.probabilities) for output in outputs]
    if len(set(sizes)) > 1:
        raise InputError(f"the models must share their tokens, and have {sizes} rows.")
    chains = Chains(np.array(sizes[:1]))
    best = used[best_tags(blend(outputs, spread), chains, legal[np.ix_(used, used)], o_weight)]
    suffixes = [f"-{label}" if label else "" for label in labels.values()]
    names = ["O", *(letter + suffix for suffix in suffixes for letter in "BIES")]
    return [names[tag] for tag in best]


def _parse(name: str, model: int) -> _Tag:
    letter, _, label = str(name).strip().partition("-")
    if letter.upper() == "O" and not label:
        return _Tag(Role.OUTSIDE, "")
    if letter.upper() not in _ROLES:
        raise InputError(f"models[{model}]: {name!r} is no tag. Tags look like O, B-PER and I-PER.")
    return _Tag(_ROLES[letter.upper()], label)


def _is_iob2(tags: list[_Tag]) -> bool:
    return not any(tag.role in _AT_THE_END.values() for tag in tags)


def _with_ends(probabilities: Floats, tags: list[_Tag]) -> tuple[Floats, list[_Tag]]:
    """From IOB2 to BIESO: an entity ends as often as the next token is not its I."""
    goes_on = np.zeros_like(probabilities)
    for place, tag in enumerate(tags):
        if tag.role == Role.INSIDE:
            own = [other.label.lower() == tag.label.lower() for other in tags]
            goes_on[:-1, own] = probabilities[1:, [place]]
    inner = [place for place, tag in enumerate(tags) if tag.role in _AT_THE_END]
    goes_on[:, [tag.role == Role.OUTSIDE for tag in tags]] = 1
    ends = [_Tag(_AT_THE_END[tags[place].role], tags[place].label) for place in inner]
    ending = (probabilities * (1 - goes_on).clip(0))[:, inner]
    return np.hstack([probabilities * goes_on, ending]), tags + ends


def _checked(array: ArrayLike, tags: int, model: int) -> Floats:
    try:
        values = np.asarray(array, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"models[{model}]: the probabilities are no array: {error}") from error
    if values.ndim != 2 or values.shape[1] != tags:
        raise InputError(
            f"models[{model}]: expected an array of tokens × {tags} tags; got {values.shape}."
        )
    right = (values >= 0).all(axis=1) & (np.abs(values.sum(axis=1) - 1) <= _TOLERANCE)
    if not right.all():
        raise InputError(
            f"models[{model}]: row {right.argmin()} is not probabilities that add up to 1. "
            "If it holds logits, apply softmax."
        )
    return values


def _columns(
    tags: list[_Tag], labels: list[str], groups: dict[str, list[str]], tagset: TagSet, model: int
) -> Ints:
    """For each tag of the full set, the model's own that stands for it, or -1."""
    column = np.full(len(tagset), -1)
    for place, tag in enumerate(tags):
        own = [label.lower() for label in groups.get(tag.label.lower(), [tag.label])]
        numbers = [number for number, label in enumerate(labels) if label in own or own == [""]]
        covered = tagset.tag(np.array(numbers, int), np.array(tag.role))
        if (column[covered] >= 0).any() or not covered.size:
            raise InputError(f"models[{model}]: tag {place} repeats another, or stands for none.")
        column[covered] = place
    if column[0] < 0:
        raise InputError(f"models[{model}]: there is no O among its tags.")
    column[~np.isin(tagset.label, tagset.label[column >= 0])] = column[0]
    return column
