"""Chooses the documents that the report's viewer holds, and packs them as JSON."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from spanvote.align import Marks, Spans
from spanvote.arrays import Bools, Floats, Ints
from spanvote.evaluation.metric import Outcome
from spanvote.report.assets import short
from spanvote.report.findings import Findings
from spanvote.votes import CandidateScores, decode
from spanvote.votes.decoding import expected_errors

MOST_DOCUMENTS = 200
MOST_CHARACTERS = 5000
MOST_ANNOTATIONS = 300
_MOST_REJECTED = 40
_MOST_VOTERS = 60
_MOST_BYTES = 3_000_000


@dataclass(frozen=True)
class Viewer:
    """`data` is JSON that is safe inside a script element."""

    data: str
    documents: int
    available: int


@dataclass(frozen=True)
class _Decoded:
    scores: CandidateScores
    kept: Bools
    given: Ints
    is_gold: Bools | None

    @staticmethod
    def of(scores: CandidateScores, findings: Findings, has_gold: bool) -> "_Decoded":
        votes, scorer = scores.votes, findings.batch.scorer
        is_gold = scorer.holds(votes) if scorer and has_gold else None
        given = findings.batch.votes.find(votes.candidates)
        return _Decoded(scores, decode(scores, findings.min_score), given, is_gold)


def pack_documents(findings: Findings) -> Viewer:
    size = len(findings.shown)
    predictions, prediction_of, errors = list[_Decoded](), np.full(size, -1), np.zeros(size)
    parts = [(own.scores, own.gold.documents, True) for own in findings.scored_folds]
    for scores, documents, has_gold in [(findings.scores, findings.shown, False), *parts]:
        if scores is not None:
            prediction_of[documents] = len(predictions)
            predictions.append(_Decoded.of(scores, findings, has_gold))
            errors[documents] = expected_errors(scores, predictions[-1].kept)[documents]
    differences = np.zeros(size)
    if (counts := findings.outcomes) is not None:
        differences += np.bincount(counts.doc[counts.outcome != Outcome.CORRECT], minlength=size)
    available = findings.shown & (prediction_of >= 0)
    names: dict[str, int] = {}
    packed: dict[int, str] = {}
    used = 0
    for doc in _most_useful(findings, available, errors, differences)[:MOST_DOCUMENTS]:
        known = len(names)
        entry = _safe_json(
            _Entry(findings, predictions[prediction_of[doc]], doc, names).pack(errors[doc])
        )
        used += len(entry.encode()) + len(_safe_json([*names][known:]).encode())
        if used > _MOST_BYTES:
            names = dict([*names.items()][:known])
            break
        packed[doc] = entry
    entries = ",".join(packed[doc] for doc in sorted(packed))
    data = f'{{"names":{_safe_json([*names])},"documents":[{entries}]}}'
    return Viewer(data, len(packed), int(available.sum()))


def _columns(matrix: Any, row: int) -> Ints:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]


def _safe_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _most_useful(
    findings: Findings, available: Bools, errors: Floats, differences: Floats
) -> list[int]:
    """In turn: the most expected errors, disagreement and differences from gold, and by chance."""
    docs = np.flatnonzero(available)
    docs = docs[np.argsort(findings.batch.votes.rank[docs])]
    drawn = np.random.default_rng(0).permutation(docs)
    hardest = docs[np.argsort(-errors[docs], kind="stable")]
    disputed = hardest[np.argsort(findings.by_document[hardest].round(3), kind="stable")]
    wrong = docs[np.argsort(-differences[docs], kind="stable")]
    lists = (
        hardest,
        disputed,
        wrong[differences[wrong] > 0],
        drawn[findings.batch.alignment.has_gold[drawn]],
        drawn,
    )
    turns = chain.from_iterable(zip_longest(*(own[:MOST_DOCUMENTS].tolist() for own in lists)))
    return [doc for doc in dict.fromkeys(turns) if doc is not None]


class _Entry:
    """One document. Labels and sources are places in `names`, which all documents share."""

    def __init__(
        self, findings: Findings, prediction: _Decoded, doc: int, names: dict[str, int]
    ) -> None:
        self._findings, self._prediction, self._doc, self._names = findings, prediction, doc, names
        self._marks: dict[tuple[int, ...], dict[str, Any]] = {}
        self._is_cut = False

    def pack(self, errors: float) -> dict[str, Any]:
        findings, prediction, doc = self._findings, self._prediction, self._doc
        votes, alignment = prediction.scores.votes, findings.batch.alignment
        rows = np.flatnonzero(votes.doc == doc)
        matters = prediction.kept[rows] | (
            False if prediction.is_gold is None else prediction.is_gold[rows]
        )
        rejected = rows[~matters]
        likeliest = np.argsort(-prediction.scores.score[rejected], kind="stable")[:_MOST_REJECTED]
        for row in rows[matters][:MOST_ANNOTATIONS].tolist():
            self._add_candidate(row)
        if prediction.is_gold is not None:
            self._add_gold()
        for row in rejected[likeliest].tolist():
            self._add_candidate(row)
        text, name = (alignment.documents[column][doc] for column in ("text", "id"))
        given = findings.batch.votes
        has_marks = given.matrix[np.flatnonzero(given.doc == doc)].indices
        silent = np.setdiff1d(given.seen[[doc]].indices, has_marks)
        agreement = float(findings.by_document[doc])
        return {
            "id": f"no. {doc + 1:,}" if name is None else short(name),
            "text": text[:MOST_CHARACTERS],
            "agreement": None if np.isnan(agreement) else round(agreement, 3),
            "errors": round(float(errors), 2),
            "hasGold": prediction.is_gold is not None,
            "isCut": bool(
                self._is_cut or len(text) > MOST_CHARACTERS or matters.sum() > MOST_ANNOTATIONS
            ),
            "moreRejected": len(rejected) - len(likeliest),
            "silent": self._names_of(silent),
            "silentCount": len(silent),
            "marks": list(self._marks.values()),
        }

    def _name(self, name: str) -> int:
        return self._names.setdefault(short(name), len(self._names))

    def _names_of(self, sources: Ints) -> list[int]:
        return [
            self._name(self._findings.batch.votes.sources[own]) for own in sources[:_MOST_VOTERS]
        ]

    def _add_candidate(self, row: int) -> dict[str, Any] | None:
        prediction = self._prediction
        votes = prediction.scores.votes
        if row >= votes.entity_count:
            link = row - votes.entity_count
            ends = [
                self._add_candidate(int(end[link]))
                for end in (votes.candidates.head, votes.candidates.tail)
            ]
            mark = self._relation(ends, int(votes.label[row]))
        else:
            mark = self._entity(votes.spans, int(votes.candidates.span[row]), int(votes.label[row]))
        if mark is not None:
            counted, given = _columns(votes.matrix, row), prediction.given[row]
            voters = (
                _columns(self._findings.batch.votes.matrix, given) if given >= 0 else counted[:0]
            )
            asked = _columns(votes.ballots.asked, votes.ballots.of_candidate[row])
            mark["kept"], mark["score"] = (
                bool(prediction.kept[row]),
                round(float(prediction.scores.score[row]), 3),
            )
            mark["votes"], mark["asked"] = len(voters), len(np.union1d(asked, voters))
            mark["voters"] = self._names_of(voters)
            if len(moved := np.setdiff1d(counted, voters)):
                mark["moved"] = self._names_of(moved)
        return mark

    def _add_gold(self) -> None:
        alignment = self._findings.batch.alignment
        gold = alignment.gold.select(alignment.spans.doc[alignment.gold.span] == self._doc)
        for mark in self._gold_marks(gold, alignment.spans):
            if mark is not None:
                mark["gold"] = True

    def _gold_marks(self, gold: Marks, spans: Spans) -> Iterator[dict[str, Any] | None]:
        pairs = zip(gold.span.tolist(), gold.label.tolist(), strict=True)
        entities = [self._entity(spans, span, label) for span, label in pairs]
        yield from entities
        for head, tail, label in zip(
            gold.head, gold.tail, gold.relation_label.tolist(), strict=True
        ):
            yield self._relation([entities[head], entities[tail]], label)

    def _entity(self, spans: Spans, span: int, label: int) -> dict[str, Any] | None:
        ranges = spans.ranges(np.array([span]))
        parts = list(zip(ranges.start.tolist(), ranges.end.tolist(), strict=True))
        if spans.end[span] > MOST_CHARACTERS:
            return None
        return self._mark((label, *chain(*parts)), label, parts=parts)

    def _relation(self, ends: list[dict[str, Any] | None], label: int) -> dict[str, Any] | None:
        places = [end["place"] for end in ends if end is not None]
        return self._mark((label, *places), label, ends=places) if len(places) == 2 else None

    def _mark(self, key: tuple[int, ...], label: int, **more: object) -> dict[str, Any] | None:
        if key not in self._marks:
            if len(self._marks) >= MOST_ANNOTATIONS + 3 * _MOST_REJECTED:
                self._is_cut = True
                return None
            name = self._name(self._findings.batch.votes.labels.names[label])
            self._marks[key] = {"place": len(self._marks), "label": name, **more}
        return self._marks[key]
