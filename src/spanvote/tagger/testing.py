"""Scores a tagger on gold that it has not seen."""

import numpy as np
import polars as pl

from spanvote.align.keys import text_keys
from spanvote.arrays import Bools, Ints, run_starts
from spanvote.corpus import Corpus
from spanvote.corpus.text import LINE, Texts
from spanvote.errors import InputError
from spanvote.jobs.exclusion import find_versions, identified
from spanvote.jobs.inputs import load, make_judge
from spanvote.metrics import Judge, Metric
from spanvote.metrics.intervals import Estimate, estimate
from spanvote.notices import Notices
from spanvote.progress import Progress, quiet
from spanvote.tagger.model import Tagger
from spanvote.tagger.summary import Trial
from spanvote.tagger.tagging import tag
from spanvote.tagger.tokens import tokenise


def unseen_part(test: Corpus, training: list[Corpus], notices: Notices) -> Corpus:
    """The test without the documents that are in the training data, whole or for the most part."""
    seen = _mostly_seen(test, pl.concat(corpus.documents["text"] for corpus in training))
    for corpus in training:
        seen |= find_versions(
            identified(test.documents), corpus.documents, corpus.origin.layout == "tokens"
        )
    if seen.all():
        raise InputError(
            f"{test.origin.name}: all {len(test):,} test documents are also in the training data, "
            "so there is nothing to score. Keep them out of a merge with its --exclude."
        )
    kind = "test document that is also in the training data, not scored"
    notices.count(kind, seen, lambda row: f"{test.origin.name}, {test.describe(row)}", False)
    return test.take(np.flatnonzero(~seen))


def _mostly_seen(test: Corpus, training: pl.Series) -> Bools:
    """The two may be cut into documents in different ways, so lines and sentences are compared."""
    lines = training.str.extract_all(LINE).explode().drop_nulls()
    known = pl.concat([training, lines, _sentences(training)[1]])
    doc, sentences = _sentences(test.documents["text"])
    keys = text_keys(pl.concat([known, sentences, test.documents["text"]])).to_numpy()
    in_parts, whole = np.split(np.isin(keys[len(known) :], keys[: len(known)]), [len(doc)])
    size = sentences.str.len_chars().to_numpy().astype(np.int64)
    return whole | (np.bincount(doc, np.where(in_parts, size, -size), len(test)) > 0)


def _sentences(series: pl.Series) -> tuple[Ints, pl.Series]:
    tokens, texts = tokenise(series), Texts(series)
    opens = run_starts(tokens.sentence)
    doc = tokens.doc[opens]
    start, end = tokens.start[opens], tokens.end[np.roll(opens, -1)]
    return doc, texts.slices(start + texts.starts[doc], end + texts.starts[doc])


def run_trial(
    tagger: Tagger, test: Corpus, in_training: int, metric: Metric, progress: Progress
) -> Trial:
    has_relations = tagger.learned.relations is not None and len(test.relations) > 0
    tagged = tag(tagger, test, progress=progress)
    judge = _judge(tagged, test, metric)
    precision, recall, _ = map(float, metric.overall(judge.source_counts(0).total()))

    def f1(corpus: Corpus, only: str | None) -> Estimate:
        narrowed = _judge(corpus, test, Metric(metric.name, metric.macro, only))
        return estimate(narrowed, [narrowed.source_counts(0)])[0][0]

    return Trial(
        str(metric),
        int(judge.documents.sum()),
        in_training,
        precision,
        recall,
        f1(tagged, metric.only),
        f1(tagged, "entities"),
        f1(tagged, "relations") if len(test.relations) else None,
        f1(tag(tagger, test, keep_entities=True), "relations") if has_relations else None,
    )


def _judge(tagged: Corpus, test: Corpus, metric: Metric) -> Judge:
    inputs = load([tagged], test, None, "keep", quiet)
    return make_judge(inputs, metric, inputs.alignment.has_gold)
