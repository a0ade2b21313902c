"""Which of a file's documents are gold, and how several files of gold become one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Floats
from spanvote.corpus import Corpus, Document
from spanvote.corpus.joining import concatenate
from spanvote.corpus.properties import follows_text, full_name, value_of, with_value
from spanvote.corpus.schema import SUBMITTED, UNFINISHED
from spanvote.errors import InputError, some_of
from spanvote.io import decisions, review_marks
from spanvote.io.manifest import load_manifest
from spanvote.io.sources import (
    ALL_CHECKED,
    ONLY_CHANGED,
    Input,
    Loader,
    SourceSet,
    authors,
    marked_true,
)
from spanvote.notices import Notices
from spanvote.text.hashes import text_keys
from spanvote.wording import counted

EmptyGold = Literal["skip", "keep"]

_FAR_FEWER, _FEWER = 0.5, 0.75
"""Shares of the changes that the scores expect. Whole corrections of real sets reach 0.8 and up."""
_SKIPPED = 5
"""So many expected changes after the last real one show where a person stopped."""
_LONG_GAP = 10
_FEW_ENTITIES = 20
"""So few may well have no relation. More with none were not annotated for relations."""


def load_gold(
    given: Input | Sequence[Input], loader: Loader, empty_gold: EmptyGold | None, is_reference: bool
) -> Corpus:
    """One input or a list of them. is_reference: it is only compared with, so a merge will do."""
    inputs: Any = given if isinstance(given, list | tuple) and given else [given]
    inputs = [given] if isinstance(inputs[0], Document | Mapping) else inputs
    corpora = map(loader.any_format().corpus, inputs)
    corpora = corpora if is_reference else map(_without_merged, corpora)
    return join_gold(list(map(as_gold, corpora, inputs)), empty_gold)


def _without_merged(corpus: Corpus) -> Corpus:
    """A merge must not learn from its own output, nor be scored on it."""
    documents, origin, name = corpus.documents, corpus.origin, corpus.origin.name
    if origin.is_gold or origin.checked == ALL_CHECKED or review_marks.has_marks(corpus):
        return corpus
    is_checked = corpus.is_checked
    is_open, is_made = (documents["answered"] & ~is_checked).to_numpy(), corpus.is_merged
    if not (is_open.any() and (is_made[is_open].any() or _is_unchanged_merge(corpus))):
        return corpus
    if not is_checked.any():
        way = f"give {name}#{ALL_CHECKED}" if origin.format else "set gold=True on its documents"
        raise InputError(
            f"{name} comes from a merge, and nothing shows that a person checked it. If somebody "
            f'checked all of it, {way}. Otherwise keep only the checked documents, or set "gold": '
            "true on those."
        )
    notices = Notices(corpus.notices)
    notices.count("merged-not-gold", is_open, lambda row: f"{name}, {corpus.describe(row)}")
    return corpus.abstaining(is_open).with_origin(notices=tuple(notices))


def _is_unchanged_merge(corpus: Corpus) -> bool:
    """Most formats keep no trace of a merge, but the manifest does."""
    path = Path(corpus.origin.name).resolve()
    if not (corpus.origin.format and (manifest := load_manifest(path)) and manifest.merged):
        return False
    files = {own: (path if path.is_dir() else path.parent) / own for own in manifest.files}
    return all(file.is_file() and manifest.is_intact(own, file) for own, file in files.items())


def as_gold(corpus: Corpus, given: object = None) -> Corpus:
    """What a person checked, with its `authors` as sources. `given` is what it was loaded from."""
    if corpus.origin.is_gold:
        return corpus
    notices, name = Notices(corpus.notices), corpus.origin.name
    for notice in (own for own in notices if own.code == "tag-columns-differ"):
        raise InputError(
            f"{notice.first}: their tags differ, so which is the gold? Pick it with {name}#NUMBER. "
            "In a file for conlleval, the last column is the prediction."
        )
    corpus = corpus.with_documents(
        corpus.documents.with_columns(author=authors(corpus, corpus if given is None else given))
    )
    corpus = _one_answer_each(_without_predictions(corpus))
    unfinished = corpus.documents["status"].eq_missing(UNFINISHED).to_numpy()
    notices.count("unfinished-gold", unfinished, lambda row: f"{name}, {corpus.describe(row)}")
    marks = review_marks.marks_of(corpus) if review_marks.has_marks(corpus) else []
    corpus = corpus.abstaining(unfinished)
    if marks:
        corpus = corpus.abstaining(_unchecked(corpus, marks, notices))
        corpus = _with_hard_ones_marked(
            review_marks.with_marks(corpus, [None] * len(corpus)), marks
        )

    names = set(corpus.attribute_uses.select(full_name(pl.col("kind"), pl.col("name"))).to_series())
    names |= {name for mark in marks if mark for name in mark.attributes}
    is_related = bool(len(corpus.relations) or marks) or len(corpus.entities) < _FEW_ENTITIES
    is_partial = pl.col("covers").is_not_null()
    documents = corpus.documents.with_columns(
        pl.col("covers_relations").fill_null(
            pl.when(is_partial).then(len(corpus.relations) > 0).otherwise(is_related)
        ),
        pl.col("covers_attributes").fill_null(pl.lit(sorted(names), pl.List(pl.String))),
        source="author",
    )
    corpus = corpus.with_documents(documents.drop("author"))
    return corpus.with_origin(notices=tuple(notices), is_gold=True)


def _with_hard_ones_marked(corpus: Corpus, marks: list[review_marks.Mark | None]) -> Corpus:
    """Like decisions, the hardest documents teach a merge but cannot measure it."""
    is_hard = pl.Series([bool(mark and mark.is_hardest) for mark in marks])
    value = pl.when(is_hard).then(pl.lit("true")).otherwise(value_of("metadata", decisions.KEY))
    return corpus.with_documents(
        corpus.documents.with_columns(with_value("metadata", decisions.KEY, value))
    )


def _without_predictions(corpus: Corpus) -> Corpus:
    """An annotation tool keeps them beside people's answers."""
    models, name = corpus.origin.predictions, corpus.origin.name
    if not models:
        return corpus
    if models >= set(corpus.sources):
        raise InputError(
            f"{name} has only predictions, and no task that somebody submitted. To take them for "
            f"gold all the same, give {name}#{min(models)}."
        )
    return corpus.take(np.flatnonzero(~corpus.documents["source"].is_in(models)))


def _one_answer_each(corpus: Corpus) -> Corpus:
    """People may have shared the work. If they overlap, the tool must say who is right."""
    if len(corpus.sources) < 2:
        return corpus
    answers, name = corpus.take(np.flatnonzero(corpus.documents["answered"])), corpus.origin.name
    people = pl.col("source").n_unique().over("id", "text")
    is_shared = not answers.documents.select((people > 1).any()).item()
    if is_shared and follows_text(answers.documents):
        return answers
    if (truth := marked_true(corpus)) is None:
        raise InputError(
            f"{name}: gold holds several annotators: {some_of(corpus.sources)}. "
            f"Pick one, as in {name}#{corpus.sources[0]}."
        )
    truth = truth.with_documents(truth.documents.with_columns(author=authors(truth, truth)))
    return truth.with_origin(files=corpus.origin.files)


def _unchecked(corpus: Corpus, marks: list[review_marks.Mark | None], notices: Notices) -> Bools:
    """The documents of a review that nobody has checked, as far as its file does not show that."""
    documents, name, choice = corpus.documents, corpus.origin.name, corpus.origin.checked
    is_open = (documents["answered"] & documents["status"].ne_missing(SUBMITTED)).to_numpy()
    is_open = is_open & np.array([mark is not None for mark in marks])
    same, flagged = review_marks.unchanged(corpus, marks) & is_open, documents["gold"].to_numpy()

    def place(row: int) -> str:
        return f"{name}, {corpus.describe(row)}"

    if choice == ALL_CHECKED or not is_open.any():
        return np.zeros(len(corpus), bool)
    if choice == ONLY_CHANGED or (flagged & is_open).any():
        notices.count("review-unchanged", same & ~flagged, place)
        return same & ~flagged
    errors = np.array([mark.expected_errors if mark else 0.0 for mark in marks]).clip(0)
    is_changed, chance = ~same[is_open], -np.expm1(-errors[is_open])
    if _looks_unfinished(is_changed, chance):
        changed, expected = int(is_changed.sum()), chance.sum()
        raise InputError(
            f"{name}: {changed:,} of {counted(int(is_open.sum()), 'document')} changed since "
            f"spanvote review wrote them, and the scores expect about {expected:,.0f} to need it. "
            f"Which did a person check? Give {name}#{ALL_CHECKED} if all, or "
            f"{name}#{ONLY_CHANGED} if only the changed ones. For others, remove the unchecked "
            f"documents and give {name}#{ALL_CHECKED}."
        )
    notices.count("review-taken-as-checked", same, place)
    return np.zeros(len(corpus), bool)


def _looks_unfinished(is_changed: Bools, chance: Floats) -> bool:
    """chance: for each document, that it needed a change."""
    expected, deviation = chance.sum(), np.sqrt(chance @ (1 - chance))
    if is_changed.sum() < int(max(1, _FAR_FEWER * expected, _FEWER * expected - deviation)):
        return True
    return bool(chance[np.flatnonzero(is_changed)[-1] + 1 :].sum() >= _SKIPPED)


def is_annotated(corpus: Corpus, empty_gold: EmptyGold | None) -> Bools:
    skipped = np.zeros(len(corpus), bool)
    if empty_gold != "keep":
        skipped = ~corpus.annotated if empty_gold else untouched_lines(corpus, _LONG_GAP)
    is_whole = corpus.documents["covers"].is_null().to_numpy()
    return corpus.documents["answered"].to_numpy() & ~(skipped & is_whole)


def untouched_lines(corpus: Corpus, factor: int) -> Bools:
    """The empty lines in a run that is `factor` times the usual distance between annotated ones.

    A file with a document on each line has no other way to show where nobody worked.
    """
    annotated = corpus.annotated
    if corpus.origin.layout != "lines":
        return np.zeros(len(corpus), bool)
    if corpus.origin.format == "ehealthkd" or not annotated.any():  # that is the challenge's rule
        return ~annotated
    distances, run = np.diff(np.flatnonzero(annotated)), np.cumsum(annotated)
    usual = np.median(distances) if len(distances) else 1
    return ~annotated & (np.bincount(run)[run] > factor * usual)


def with_marked_truth(
    source_set: SourceSet, gold: Corpus | None, empty_gold: EmptyGold | None
) -> tuple[Corpus | None, EmptyGold | None]:
    """The gold after what the sources' own files mark as true, and how to treat its empty ones."""
    if not source_set.truth:
        return gold, empty_gold
    truth = [_starred_once(corpus) for corpus in source_set.truth]
    whole = join_gold([*truth, *([] if gold is None else [gold])], empty_gold)
    # The tool shows that a person confirmed these, also where nothing is marked.
    return whole, empty_gold or ("keep" if gold is None else None)


def _starred_once(corpus: Corpus) -> Corpus:
    first = corpus.documents.select(pl.struct("id", "text").is_first_distinct()).to_series()
    notices, name = Notices(), corpus.origin.name
    notices.count("starred-as-gold", first, lambda row: f"{name}, {corpus.describe(row)}")
    notices.count("second-starred", ~first, lambda row: f"{name}, {corpus.describe(row)}")
    return corpus.take(np.flatnonzero(first)).with_origin(notices=tuple(notices))


def join_gold(corpora: Sequence[Corpus], empty_gold: EmptyGold | None) -> Corpus:
    """Where several hold a document, the last one counts, as far as it covers the text."""
    parts = list(map(as_gold, corpora))
    if len(parts) == 1:
        return parts[0]
    parts = [part.take(np.flatnonzero(is_annotated(part, empty_gold))) for part in parts]
    whole = concatenate(parts)
    table = whole.documents.with_columns(
        key=text_keys(whole.documents["text"]),
        file=np.repeat(np.arange(len(parts)), list(map(len, parts))),
    )
    # A tool may give a document a new id, so ids count only where one file repeats a text.
    is_repeated = (pl.len().over("key", "file") > 1).any().over("key")
    same = "key", pl.when(is_repeated).then("id")
    is_earlier = pl.col("file") < pl.col("file").filter(pl.col("covers").is_null()).max().over(
        *same
    )
    replaced = table.select(is_earlier.fill_null(False)).to_series().to_numpy()
    notices = Notices(whole.notices)
    notices.count("gold-replaced", replaced, whole.describe)
    return whole.take(np.flatnonzero(~replaced)).with_origin(notices=tuple(notices), is_gold=True)
