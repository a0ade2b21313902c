"""Pairs predictions with gold."""

import numpy as np

from spanvote.align import Labels, Marks, Spans
from spanvote.arrays import Bools, Ints, components, expand, mask_of, matches, offsets
from spanvote.evaluation.metric import Counts, Outcome, Rules

_SAME_AS = "same-as"  # part of the eHealth-KD metric's definition


class Pairing:
    """Lists once which entities may pair up, and then scores any subset of the predictions.

    A *sheet* is one source's answer for one document, and is scored against its own copy of gold.
    `sheets` lists them as sorted (source, doc) columns, and must cover all of `predicted`.
    With `by_label`, each label is scored as if both sides had no other label of its kind.
    """

    def __init__(
        self,
        predicted: Marks,
        gold: Marks,
        sheets: tuple[Ints, Ints],
        spans: Spans,
        labels: Labels,
        rules: Rules,
        by_label: bool = False,
    ) -> None:
        self._predicted, self._labels = predicted, labels
        self._doc = spans.doc[predicted.span]
        gold = gold.select(np.argsort(spans.doc[gold.span], kind="stable"))
        self._gold, shift = _copy_per_sheet(gold, spans, *sheets)
        self._gold_doc = spans.doc[self._gold.span]
        sheet = _keys(*sheets).searchsorted(_keys(predicted.source, self._doc))

        own, other = _touching(predicted, gold, spans, rules)
        same_span = predicted.span[own] == gold.span[other]
        same_label = predicted.label[own] == gold.label[other]
        outcome = np.where(same_span, np.where(same_label, 0, Outcome.INCORRECT), Outcome.PARTIAL)
        allowed = same_label | (same_span & rules.challenge) | (rules.overlaps == "any label")
        order = np.flatnonzero(allowed)[np.argsort(outcome[allowed], kind="stable")]
        self._options = own[order], (other + shift[sheet[own]])[order], outcome[order]
        self._same_label = same_label[order] if by_label else None

        names = [name.lower() for name in labels.relations]
        self._same_as = len(labels.entities) + names.index(_SAME_AS) if _SAME_AS in names else -1
        joins = rules.challenge & (self._gold.relation_label == self._same_as)
        self._alias = components(
            self._gold.head[joins], self._gold.tail[joins], len(self._gold.span)
        )
        expected = self._gold
        self._gold_keys = self._relation_keys(expected.head, expected.tail, expected.relation_label)
        self._gold_order = np.argsort(self._gold_keys, kind="stable")
        self._gold_keys = self._gold_keys[self._gold_order]

    def count(self, entities: Bools | None = None, relations: Bools | None = None) -> Counts:
        """The outcomes if only these predictions are made. Relations need both of their ends."""
        predicted, gold = self._predicted, self._gold
        entities = np.ones(len(predicted.span), bool) if entities is None else entities
        made = entities[predicted.head] & entities[predicted.tail]
        links = np.flatnonzero(made if relations is None else made & relations)

        outcome, partner = self._pair_entities(entities[self._options[0]])
        carried = _carried(outcome, partner)
        if self._same_label is not None:
            outcome, partner = self._pair_entities(entities[self._options[0]] & self._same_label)
        missing = np.flatnonzero(~mask_of(partner[partner >= 0], len(gold.span)))
        found, missing_links = self._pair_relations(carried, links)

        rows = np.flatnonzero(entities)
        own = np.concatenate([rows, predicted.head[links]])
        lost = np.concatenate([missing, gold.head[missing_links]])
        labels = (predicted.label[rows], predicted.relation_label[links])
        gold_labels = (gold.label[missing], gold.relation_label[missing_links])
        outcomes = (outcome[rows], np.where(found, Outcome.CORRECT, Outcome.SPURIOUS))
        return Counts(
            np.concatenate([predicted.source[own], gold.source[lost]]),
            np.concatenate([self._doc[own], self._gold_doc[lost]]),
            np.concatenate([*labels, *gold_labels]),
            np.concatenate([*outcomes, np.full(len(lost), Outcome.MISSING)]),
            len(self._labels),
        )

    def right_relations(self, entities: Bools) -> Bools:
        """The predicted relations that are correct if these entities are predicted."""
        carried = _carried(*self._pair_entities(entities[self._options[0]]))
        return self._pair_relations(carried, np.arange(len(self._predicted.head)))[0]

    def _pair_entities(self, usable: Bools) -> tuple[Ints, Ints]:
        """Each prediction's outcome, and its gold entity or -1."""
        own, other, outcomes = (column[usable] for column in self._options)
        taken = pair_greedily(own, other)
        outcome = np.full(len(self._doc), Outcome.SPURIOUS)
        partner = np.full(len(self._doc), -1)
        outcome[own[taken]], partner[own[taken]] = outcomes[taken], other[taken]
        return outcome, partner

    def _pair_relations(self, carried: Ints, links: Ints) -> tuple[Bools, Ints]:
        """Which of the links are correct, and the gold relations that are left over."""
        predicted = self._predicted
        head, tail = carried[predicted.head[links]], carried[predicted.tail[links]]
        placed = np.flatnonzero((head >= 0) & (tail >= 0))
        keys = self._relation_keys(
            head[placed], tail[placed], predicted.relation_label[links][placed]
        )
        # Relations with one key are interchangeable: the nth prediction takes the nth in gold.
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        slot = self._gold_keys.searchsorted(keys) + np.arange(len(keys)) - keys.searchsorted(keys)
        hit = slot < self._gold_keys.searchsorted(keys, "right")
        left_over = ~mask_of(slot[hit], len(self._gold_keys))
        return mask_of(placed[order[hit]], len(links)), self._gold_order[left_over]

    def _relation_keys(self, head: Ints, tail: Ints, label: Ints) -> Ints:
        ends = [self._alias[head], self._alias[tail]]
        if self._same_label is not None:
            ends = [
                np.where(label == self._same_as, *end)
                for end in zip(ends, (head, tail), strict=True)
            ]
        return (ends[0].astype(np.int64) * len(self._alias) + ends[1]) * len(self._labels) + label


def _carried(outcome: Ints, partner: Ints) -> Ints:
    """The gold entity that each prediction stands for as the end of a relation, or -1."""
    return np.where(outcome == Outcome.INCORRECT, -1, partner)


def pair_greedily(left: Ints, right: Ints) -> Ints:
    """Go through the pairs in order, and take each one whose two sides are both still free."""
    sizes = [int(side.max(initial=0)) + 1 for side in (left, right)]
    used_left, used_right = (np.zeros(size, bool) for size in sizes)
    taken = []
    waiting = np.arange(len(left))
    while len(waiting):
        # A pair that comes first for both of its sides would be taken whatever happens before it.
        sure = _is_first(left[waiting], sizes[0]) & _is_first(right[waiting], sizes[1])
        taken.append(waiting[sure])
        used_left[left[taken[-1]]] = used_right[right[taken[-1]]] = True
        before, waiting = (
            len(waiting),
            waiting[~used_left[left[waiting]] & ~used_right[right[waiting]]],
        )
        if len(waiting) > 0.9 * before:  # long chains of overlaps: one by one is faster
            break
    rest = []
    for pair in waiting.tolist():
        if not (used_left[left[pair]] or used_right[right[pair]]):
            used_left[left[pair]] = used_right[right[pair]] = True
            rest.append(pair)
    return np.concatenate([*taken, np.array(rest, np.int64)])


def _is_first(values: Ints, size: int) -> Bools:
    places = np.arange(len(values))
    first = np.full(size, len(values))
    np.minimum.at(first, values, places)
    return first[values] == places


def _keys(source: Ints, doc: Ints) -> Ints:
    return (source.astype(np.int64) << 32) + doc


def _touching(predicted: Marks, gold: Marks, spans: Spans, rules: Rules) -> tuple[Ints, Ints]:
    """The predicted and gold entities that have the same span or, if the rules ask, overlap."""
    if rules.overlaps == "none":
        return matches(predicted.span, gold.span)
    distinct, place = np.unique(predicted.span, return_inverse=True)
    span, other = spans.overlaps(distinct, gold.span)
    own, pair = matches(place, span)
    return own, other[pair]


def _copy_per_sheet(gold: Marks, spans: Spans, source: Ints, doc: Ints) -> tuple[Marks, Ints]:
    """Gold again for each sheet, and what to add to a gold row to reach the sheet's copy of it."""
    gold_doc = spans.doc[gold.span]
    first, after = gold_doc.searchsorted(doc), gold_doc.searchsorted(doc, "right")
    sheet, rows = expand(first, after)
    shift = offsets(after - first)[:-1] - first
    link_sheet, links = matches(doc, gold_doc[gold.head])
    copies = Marks(
        source[sheet],
        gold.span[rows],
        gold.label[rows],
        gold.head[links] + shift[link_sheet],
        gold.tail[links] + shift[link_sheet],
        gold.relation_label[links],
    )
    return copies, shift
