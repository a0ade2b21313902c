"""`tag`: a tagger and text in, a corpus out."""

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from spanvote.corpus import Corpus, Document, Origin
from spanvote.corpus.joining import join_batches
from spanvote.corpus.schema import DOCUMENTS, conform
from spanvote.errors import InputError, UsageError, some_of
from spanvote.io import StrPath
from spanvote.io.files import head_of
from spanvote.io.formats.terms import Term, read_terms
from spanvote.io.in_memory import is_frame
from spanvote.io.sources import Input, Loader
from spanvote.learn.encoder import Encoder, installed_encoder
from spanvote.models.tagger import Tagger, TaggerParameters, load_tagger
from spanvote.notices import Notices
from spanvote.progress import Progress, quiet
from spanvote.tagger.dictionary import Dictionary
from spanvote.tagger.pipeline import Pipeline
from spanvote.tagger.vectors import with_vectors
from spanvote.text.tokens import tokenise

_BATCH_CHARACTERS = 500_000


def tag(
    tagger: Tagger | StrPath | Mapping[str, Iterable[str]],
    text: Input | Iterable[str],
    *,
    keep_entities: bool = False,
    spacy: StrPath | None = None,
    encoder: StrPath | None = None,
    ignore_case: bool = False,
    progress: Progress = quiet,
) -> Corpus:
    """Annotate text. The result can be a source for `merge`.

    tagger: what `train` gave, or its file; or terms to mark, as a file or as a list for each label.
    text: a path, a corpus, or a list of documents or strings. Its annotations are set aside.
    keep_entities: keep the text's entities, and add only relations.
    spacy: the folder of the spaCy pipeline that the tagger was trained with, if not installed.
    encoder: the name or folder of the encoder that it was trained with, if not on this machine.
    ignore_case: whether terms match in any letter case.

    Returns: a `Corpus`.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        tagged = spanvote.tag({"Drug": ["aspirin"]}, ["He took aspirin."])
        print(tagged[0].entities)
    """
    loaded = load_any(tagger, ignore_case)
    given: Any = text
    if not (isinstance(text, Corpus | str | PathLike) or is_frame(text)):
        given = [Document(item, None) if isinstance(item, str) else item for item in given]
    return join_batches(
        [*tag_batches(loaded, Loader().batches(given), keep_entities, spacy, encoder, progress)]
    )


def load_any(
    given: Tagger | StrPath | Mapping[str, Iterable[str]], ignore_case: bool
) -> Tagger | Dictionary:
    notices = Notices()
    if isinstance(given, Mapping):
        listed = ((label, [own] if isinstance(own, str) else own) for label, own in given.items())
        terms = [Term(term, label) for label, own in listed for term in own if term.strip()]
        return Dictionary(terms, ignore_case, notices)
    if not isinstance(given, Tagger) and not re.search(
        r'"format"\s*:\s*"spanvote', head_of(Path(given))
    ):
        return Dictionary(
            read_terms(Path(given), notices), ignore_case, notices, (Path(given).absolute(),)
        )
    if ignore_case:
        raise UsageError("--ignore-case applies only to a list of terms")
    return given if isinstance(given, Tagger) else load_tagger(given)


def _mark_terms(
    dictionary: Dictionary, batches: Iterable[Corpus], progress: Progress
) -> Iterator[Corpus]:
    remarks = dictionary.notices
    for corpus in _each_document_once(batches):
        corpus.check_lengths()
        progress("Tagging", 0, len(corpus))
        marked = Corpus(Document(text, dictionary.find(text)) for text in corpus.documents["text"])
        progress("Tagging", len(corpus), len(corpus))
        yield _tagged(corpus, (marked.entities, marked.relations), False, dictionary.files, remarks)
        remarks = Notices()


def _tagged(
    corpus: Corpus,
    tables: tuple[pl.DataFrame, pl.DataFrame],
    keep_entities: bool,
    files: tuple[Path, ...],
    remarks: Notices,
) -> Corpus:
    notices = Notices([*corpus.notices, *remarks])
    replaced = [corpus.relations] if keep_entities else [corpus.entities, corpus.relations]
    if len(docs := pl.concat(table["doc"] for table in replaced)):
        notices.add("annotation-replaced", corpus.describe(docs[0]), len(docs))
    kept = ["id", "id_is_number", "text", "metadata", *["answered"] * keep_entities]
    origin = Origin("the tagged corpus", files=corpus.origin.files + files, notices=tuple(notices))
    return Corpus.from_tables(conform(corpus.documents[kept], DOCUMENTS), *tables, origin)


def tag_batches(
    tagger: Tagger | Dictionary,
    batches: Iterable[Corpus],
    keep_entities: bool,
    spacy: StrPath | None,
    encoder: StrPath | None,
    progress: Progress,
) -> Iterator[Corpus]:
    if isinstance(tagger, Dictionary):
        if keep_entities or spacy or encoder:
            raise UsageError(
                "--keep-entities, --spacy and --encoder do not apply to a list of terms"
            )
        yield from _mark_terms(tagger, batches, progress)
        return
    if keep_entities and tagger.learned.relations is None:
        raise UsageError("--keep-entities adds only relations, and this tagger has learned none")
    remarks = Notices()
    pipeline, loaded = _pipeline(tagger, spacy, remarks), _encoder(tagger, encoder)
    for corpus in (
        _with_entities(batches, tagger.learned) if keep_entities else _each_document_once(batches)
    ):
        corpus.check_lengths()
        tables = _annotate(tagger.learned, pipeline, loaded, corpus, keep_entities, progress)
        yield _tagged(corpus, tables, keep_entities, tagger.files, remarks)
        remarks = Notices()


def _annotate(
    learned: TaggerParameters,
    pipeline: Pipeline | None,
    encoder: Encoder | None,
    corpus: Corpus,
    keep_entities: bool,
    progress: Progress,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    batch = corpus.documents["text"].str.len_chars().to_numpy().cumsum(dtype=np.int64)
    starts = np.unique(batch // _BATCH_CHARACTERS, return_index=True)[1].tolist()
    entities, relations, count = [corpus.entities.clear()], [corpus.relations.clear()], 0
    for start, end in zip(starts, [*starts[1:], len(corpus)], strict=False):
        progress("Tagging", start, len(corpus))
        tokens = tokenise(corpus.documents["text"][start:end])
        tokens = pipeline.parse(tokens) if pipeline else tokens
        tokens = with_vectors(tokens, corpus.documents["text"][start:end], encoder)
        if keep_entities:
            first, last = corpus.entities["doc"].search_sorted(np.array([start, end]), "left")
            own = corpus.entities[first:last].with_columns(pl.col("doc") - start)
        else:
            own = learned.entities.find(tokens)
        links = learned.relate(tokens, own, keep_entities)
        entities.append(own.with_columns(pl.col("doc") + start))
        relations.append(links.with_columns(pl.col("doc") + start, pl.col("head", "tail") + count))
        count += len(own)
    progress("Tagging", len(corpus), len(corpus))
    return pl.concat(entities, rechunk=True), pl.concat(relations, rechunk=True)


def _encoder(tagger: Tagger, given: StrPath | None) -> Encoder | None:
    if (wanted := tagger.learned.encoder) is None:
        if given is not None:
            raise UsageError("this tagger was trained without --encoder, so it cannot use one")
        return None
    if given is not None:
        return Encoder(fspath(given), wanted=wanted)
    return tagger.encoder or installed_encoder(wanted)


def _pipeline(tagger: Tagger, given: StrPath | None, notices: Notices) -> Pipeline | None:
    wanted = tagger.learned.pipeline
    if wanted is None:
        if given is not None:
            raise UsageError("this tagger was trained without --spacy, so it cannot use a pipeline")
        return None
    pipeline = Pipeline(fspath(given)) if given else tagger.pipeline
    pipeline = pipeline or Pipeline.installed(wanted.name)
    found = pipeline.identity
    if found.name != wanted.name:
        raise InputError(f"the tagger needs the spaCy pipeline {wanted.name}, not {found.name}.")
    if found.version != wanted.version:
        notices.add("spacy-version", f"{found.name} {found.version}, not {wanted.version}")
    return pipeline


def _with_entities(batches: Iterable[Corpus], learned: TaggerParameters) -> Iterator[Corpus]:
    """Checks that they are one annotator's."""
    known = [label.lower() for label in learned.entities.labels]
    sources, name, count = dict[str, None](), "", 0
    for corpus in batches:
        sources |= dict.fromkeys(corpus.sources)
        name, count = corpus.origin.name, count + len(corpus.entities)
        if len(sources) > 1:
            raise InputError(
                f"{name} holds several annotators: {some_of(sources)}. Pick the one whose "
                f"entities to keep, as in {name}#{next(iter(sources))}."
            )
        labels, notices = corpus.entities["label"].cast(pl.String), Notices(corpus.notices)
        notices.count(
            "label-not-in-training", ~labels.str.to_lowercase().is_in(known), labels.__getitem__
        )
        yield corpus.with_origin(notices=tuple(notices))
    if not count:
        raise InputError(f"{name} has no entities to keep.")


def _each_document_once(batches: Iterable[Corpus]) -> Iterator[Corpus]:
    """A file of several annotators repeats each document."""
    seen, turn = list[pl.DataFrame](), pl.int_range(pl.len()).over("source", "key")
    for corpus in batches:
        seen.append(
            corpus.documents.select(pl.col("source").hash(), key=pl.struct("id", "text").hash())
        )
        if (table := pl.concat(seen))["source"].n_unique() > 1:
            table = table.filter(pl.col("key").is_in(seen[-1]["key"].implode()))
            first = table.select(pl.struct("key", turn=turn).is_first_distinct()).to_series()
            corpus = corpus.take(np.flatnonzero(first.tail(len(corpus))))
        yield corpus
