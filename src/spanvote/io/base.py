"""What a format provides, and the options that it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import polars as pl

from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.io.fields import Fields
from spanvote.io.files import check_encoding
from spanvote.io.json_records import Record, read_records
from spanvote.io.texts_by_id import follow_order, texts_by_id
from spanvote.notices import Notices, Place
from spanvote.text.texts import LINE, RecentTexts

Feature = Literal[
    "relations",
    "score",
    "sources",
    "attributes",
    "relation attributes",
    "id",
    "source",
    "agreement",
    "gold",
    "metadata",
    "covers",
]
Content = str | bytes | Path
"""What a file is to hold. A path is a finished file on the same file system, to be moved."""

NO_LABEL, NO_RELATION_LABEL = "ENTITY", "RELATION"


@dataclass(frozen=True)
class ReadOptions:
    """See `read` for the options. Files read with one instance share work on equal texts.

    pick: the name after `#`, which a reader may take for a layer of its file.
    """

    format: str | None = None
    lines: bool = False
    text: Corpus | None = None
    encoding: str | None = None
    names: Mapping[str, str] | None = None
    fields: Mapping[str, str] | None = None
    recent: RecentTexts = field(default_factory=RecentTexts)
    pick: str | None = None

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        Fields(self.fields)

    def complete_texts(self, documents: pl.DataFrame, place: Place) -> pl.DataFrame:
        """Fill in null texts from `text`: by id where it knows any of the ids, else by order."""
        missing = documents["text"].is_null()
        if not missing.any():
            return documents
        where = place(missing.arg_true()[0])
        if self.text is None:
            raise InputError(f"{where}: the text is missing. Add it, or supply it with --text.")
        known, name = self.text.documents, self.text.origin.name
        if (by_id := texts_by_id(documents["id"].cast(pl.String), known)) is not None:
            supplied = by_id
        elif len(documents) == len(self.text):
            ids = documents["id"].cast(pl.String)
            if self.text.origin.layout != "lines" and not follow_order(ids, known["id"]):
                raise InputError(
                    f"{where}: cannot take the text from {name}. Both have ids, such as "
                    f"{ids.drop_nulls()[0]} and {known['id'].drop_nulls()[0]}, but share none. "
                    "Make the ids the same, or to join them by order, remove those of the texts."
                )
            supplied = known["text"]
        elif len(self.text) == 1 and len(documents) == len(lines := _lines(self.text)):
            supplied = lines
        else:
            raise InputError(
                f"{where}: cannot take the text from {name}. The two share no id, and hold "
                f"{len(documents):,} and {len(self.text):,} documents."
            )
        texts = documents["text"].fill_null(supplied)
        if texts.null_count():
            row = texts.is_null().arg_true()[0]
            raise InputError(
                f"{place(row)}: {name} has no text with the id {documents['id'][row]}."
            )
        return documents.with_columns(texts)


def _lines(corpus: Corpus) -> pl.Series:
    return corpus.documents["text"].str.extract_all(LINE).explode()


@dataclass(frozen=True)
class Target:
    """Where and how to write."""

    path: Path
    lines: bool
    scheme: str | None
    force: bool = False
    tokenizer: str | None = None
    sentences: bool = False
    notices: Notices = field(default_factory=Notices)


@dataclass(frozen=True)
class Rendered:
    """A corpus as the contents of files, the main one first, and what those can hold."""

    files: Mapping[Path, Content]
    holds: frozenset[Feature]
    leftovers: tuple[Path, ...] = ()
    """Existing files that would be read together with `files` unless those replace them."""
    folder: Path | None = None
    """The folder that holds all of `files`, if the output is a folder."""
    is_review: bool = False
    review: Mapping[str, Any] = field(default_factory=dict)
    """As in a manifest."""
    merged: bool = False
    """As in a manifest."""

    @property
    def path(self) -> Path:
        return self.folder or next(iter(self.files))


@dataclass(frozen=True)
class Format:
    name: str
    extensions: tuple[str, ...]
    recognises: Callable[[Path], bool]
    """Whether a file or folder with none of the known extensions is in this format."""
    read: Callable[[Path, ReadOptions], Draft]
    render: Callable[[Corpus, Target], Rendered] | None = None
    claims: Callable[[Any], bool] | None = None
    """For a JSON format: whether a record is plainly one of its own."""
    parse: Callable[[list[Record], ReadOptions], Draft] | None = None
    """For a JSON format: `read`, from records."""
    is_folder: bool = False
    """Whether it is written as a folder, unless the name has one of its extensions."""
    needs: tuple[str, str] | None = None
    """The module that writing needs, and the extra that installs it."""


def json_format(
    name: str,
    claims: Callable[[Any], bool],
    parse: Callable[[list[Record], ReadOptions], Draft],
    render: Callable[[Corpus, Target], Rendered] | None = None,
) -> Format:
    """A format that is one file of JSON records."""

    def read(path: Path, options: ReadOptions) -> Draft:
        draft = parse(read_records(path), options)
        draft.files = (path,)
        return draft

    return Format(name, (), lambda _: False, read, render, claims, parse)
