"""What a training read, chose and scored."""

from dataclasses import dataclass

from spanvote.evaluation.intervals import Estimate
from spanvote.notices import Notice


@dataclass(frozen=True)
class TestResult:
    """The tagger's scores on the test's gold.

    documents: those that count. `in_training` more do not, since the tagger has seen them.
    relations_given_entities: relations alone, when the tagger is given gold's entities.
    """

    metric: str
    documents: int
    in_training: int
    precision: float
    recall: float
    overall: Estimate
    entities: Estimate
    relations: Estimate | None
    relations_given_entities: Estimate | None


@dataclass(frozen=True)
class TrainingSummary:
    """silver: how many of the documents come from a merge or a model.

    held_out: how many entities `spread`, `o_weight` and the thresholds were chosen on, or 0.
    relation_cut: `None` if no relations were learned.
    """

    documents: int
    silver: int
    tokens: int
    entities: int
    relations: int
    entity_labels: tuple[str, ...]
    relation_labels: tuple[str, ...]
    scheme: str
    members: int
    spread: str | None
    o_weight: float
    relation_cut: float | None
    held_out: int
    spacy: str | None
    encoder: str | None
    test: TestResult | None
    notices: tuple[Notice, ...]
