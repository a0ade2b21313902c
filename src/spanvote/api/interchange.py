"""Corpora from and to spaCy's `Doc`s and data frames."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from spanvote.corpus import Corpus
from spanvote.errors import check_choice, import_extra
from spanvote.io.base import ReadOptions
from spanvote.io.formats import docbin, frames
from spanvote.io.in_memory import read_frame
from spanvote.io.sources import Input, Loader
from spanvote.notices import Notices


def from_spacy(docs: Iterable[Any]) -> Corpus:
    """`ents` and the span group `sc` are one source. Any other group is a source of its own.

    docs: spaCy `Doc` objects.

    Returns: a `Corpus`.
    Raises: `InputError` for a stored relation whose end is no entity any more.

    Example:
        import spacy

        print(spanvote.from_spacy([spacy.blank("en")("Bo ran")]))
    """
    options, name = ReadOptions(), "the spaCy documents"
    is_one = isinstance(docs, import_extra("spacy", "spacy").tokens.Doc)
    draft = docbin.collect([docs] if is_one else docs, name, options)
    return Corpus.from_draft(draft, name, None, options.recent)


def to_spacy(corpus: Input, nlp: Any = None) -> list[Any]:
    """A `Doc` for each document, made with the tokenizer of `nlp`, or one for any language.

    All entities are in `spans["sc"]`, and those that do not overlap are in `ents` too. Ids and
    relations are in `user_data["spanvote"]`. A warning counts the entities that are not in
    `ents`, and those with gaps, which are left out.

    corpus: a path or a corpus.

    Returns: the `Doc` objects.
    Raises: `UsageError` without the extra `spacy`.

    Example:
        document = spanvote.Document("Bo ran", [spanvote.Entity(0, 2, "PER")])
        print([own.ents for own in spanvote.to_spacy([document])])
    """
    notices = Notices()
    docs = list(docbin.to_docs(Loader().corpus(corpus), nlp, notices))
    _warn(notices)
    return docs


def _warn(notices: Notices) -> None:
    for notice in notices:
        warnings.warn(str(notice), stacklevel=3)


def from_frame(
    frame: Any, *, tag_names: Sequence[str] = (), fields: Mapping[str, str] | None = None
) -> Corpus:
    """Read a pandas or Polars frame.

    With the columns `text`, `start`, `end` and `label`, each row is an entity. It may also be a
    token, or a document with the keys of any JSON format as columns, as in a CSV file.

    tag_names: what the numbers in a column `ner_tags` stand for.
    fields: columns that are not recognised, as for `read`.

    Returns: a `Corpus`.
    Raises: `InputError` for rows that cannot be read, and `UsageError` if it is no frame.

    Example:
        import polars as pl

        frame = pl.DataFrame({"text": ["Bo ran"], "start": [0], "end": [2], "label": ["PER"]})
        print(spanvote.from_frame(frame)[0].entities)
    """
    return read_frame(frame, ReadOptions(fields=fields), tag_names)


def to_frame(corpus: Input, *, rows: str = "entities", pandas: bool = False) -> Any:
    """A Polars frame, or a pandas one, with a row for each of the `"entities"` or `"documents"`.

    Rows of entities have their document's `id`, `source` and `text`. A warning counts the
    relations, which they cannot hold. A document with nothing in it has one row with no label.
    Rows of documents are as in JSON Lines.

    corpus: a path or a corpus.

    Returns: the frame.
    Raises: `InputError` for a file or corpus that cannot be used, and `UsageError` for a wrong
        option.

    Example:
        print(spanvote.to_frame("examples/clinic/gold.jsonl", rows="documents").columns)
    """
    check_choice("rows", rows, ("entities", "documents"))
    corpus = Loader().corpus(corpus)
    if rows == "entities":
        table, notices, docs = frames.entity_rows(corpus), Notices(), corpus.relations["doc"]
        notices.count(
            "relation-not-in-rows", docs.is_not_null(), lambda row: corpus.describe(docs[row])
        )
        _warn(notices)
    else:
        table = frames.with_number_ids(frames.document_rows(corpus))
    if not pandas:
        return table
    # Polars' own conversion would need PyArrow.
    return import_extra("pandas", "pandas").DataFrame(table.to_dict(as_series=False))
