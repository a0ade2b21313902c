"""The corpus: three tables inside, documents outside."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, overload

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, mask_of, matches, new_positions
from spanvote.corpus import bounds
from spanvote.corpus.display import corpus_html
from spanvote.corpus.draft import Draft, Layout
from spanvote.corpus.objects import Document
from spanvote.corpus.records import build_documents, draft_from_records
from spanvote.corpus.repair import repair
from spanvote.corpus.schema import SUBMITTED, describe_document, edit_labels
from spanvote.errors import InputError
from spanvote.notices import Notice, Notices
from spanvote.text.texts import RecentTexts
from spanvote.wording import contents


@dataclass(frozen=True)
class Origin:
    """Where a corpus came from, and what was mended on the way. See `Draft` for most fields.

    picked: one annotator was chosen with `#`. checked: `#checked` or `#changed` for a review.
    is_gold: it has passed the checks for gold.
    expected_errors: for each document of a review. is_hardest: it is no fair sample.
    """

    name: str = "the corpus"
    format: str | None = None
    layout: Layout = "documents"
    files: tuple[Path, ...] = ()
    notices: tuple[Notice, ...] = ()
    merged: bool = False
    predictions: frozenset[str] = frozenset()
    layer: str | None = None
    curation: "Corpus | None" = None
    document_labels: frozenset[str] = frozenset()
    setups: tuple[Any, ...] = ()
    picked: bool = False
    checked: str | None = None
    is_gold: bool = False
    expected_errors: tuple[float, ...] | None = None
    is_hardest: bool = False


class Corpus:
    """Annotated documents. Iterate it for `Document` objects, or use its Polars tables.

    Spans are canonical: no blank at an edge, and no gap that holds only blanks. Entities and
    relations are ordered by document, and keep their file's order within one.

    documents: `Document` objects, which are checked and repaired as those of a file are. Index it
        by position, by a slice, or by an id that is a string. `get` takes any id.

    Raises: `InputError` for a span outside its text, or a field of the wrong type.

    Example:
        corpus = spanvote.Corpus([spanvote.Document("Bo ran", id="a")])
        print(corpus["a"], corpus.to_dicts())
    """

    documents: pl.DataFrame
    entities: pl.DataFrame
    relations: pl.DataFrame
    origin: Origin

    def __init__(self, documents: Iterable[Document] = ()) -> None:
        try:
            draft = draft_from_records(list(documents), "document {}".format)
            if draft.documents["text"].has_nulls():
                raise TypeError("text is None")
        except (AttributeError, TypeError, ValueError, OverflowError, RecursionError) as error:
            raise InputError(
                "A corpus is made of Document, Entity and Relation objects with fields of the "
                f"documented types: {str(error).splitlines()[0]}"
            ) from error
        self.documents, self.entities, self.relations = repair(draft, Origin.name, RecentTexts())
        self.origin = Origin(notices=tuple(draft.notices))

    @classmethod
    def from_tables(
        cls,
        documents: pl.DataFrame,
        entities: pl.DataFrame,
        relations: pl.DataFrame,
        origin: Origin,
    ) -> Self:
        """Wrap tables that are already in order and conform to `schema`."""
        corpus = cls.__new__(cls)
        corpus.documents, corpus.entities, corpus.relations = documents, entities, relations
        corpus.origin = origin
        return corpus

    @classmethod
    def from_draft(cls, draft: Draft, name: str, format: str | None, recent: RecentTexts) -> Self:
        tables = repair(draft, name, recent)
        curation = (
            Corpus.from_draft(draft.curation, name, format, recent) if draft.curation else None
        )
        origin = Origin(
            name,
            format,
            draft.layout,
            draft.files,
            tuple(draft.notices),
            predictions=draft.predictions,
            layer=draft.layer,
            curation=curation,
            document_labels=draft.document_labels,
            setups=draft.setups,
        )
        return cls.from_tables(*tables, origin)

    def __len__(self) -> int:
        return len(self.documents)

    def __iter__(self) -> Iterator[Document]:
        return build_documents(self.documents, self.entities, self.relations)

    @overload
    def __getitem__(self, index: int | str) -> Document: ...

    @overload
    def __getitem__(self, index: slice) -> "Corpus": ...

    def __getitem__(self, index: int | str | slice) -> "Document | Corpus":
        if isinstance(index, str):
            if (found := self.get(index)) is None:
                raise KeyError(index)
            return found
        rows = range(len(self))[index]
        part = self.take(np.array(rows, int, ndmin=1))
        return part if isinstance(rows, range) else next(iter(part))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Corpus) and list(self) == list(other)

    def __repr__(self) -> str:
        sizes = contents(len(self), len(self.entities), len(self.relations))
        return f"<{type(self).__name__}: {sizes}>"

    def _repr_html_(self) -> str:
        return corpus_html(repr(self).strip("<>"), self[:10])

    def get(self, id: str | int) -> Document | None:
        """The first document with this id, or `None`."""
        rows = self.documents["id"].eq_missing(str(id)).arg_true()
        return self[rows[0]] if len(rows) else None

    def to_dicts(self) -> list[dict[str, Any]]:
        """Each document as a record of our JSON Lines."""
        return [own.to_dict() for own in self]

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was repaired or skipped to make this corpus."""
        return self.origin.notices

    @property
    def sources(self) -> list[str]:
        """The annotators that the documents name, in order of appearance."""
        return self.documents["source"].drop_nulls().unique(maintain_order=True).to_list()

    @property
    def annotated(self) -> Bools:
        """Which documents have at least one entity."""
        return np.bincount(self.entities["doc"].to_numpy(), minlength=len(self)) > 0

    @property
    def is_silver(self) -> Bools:
        """Which documents' annotations come from a merge or a model, as far as that shows."""
        has_scores = self.entities["score"].is_not_null().any()
        made = self.documents["agreement"].is_not_null() | has_scores
        return (made & ~self.is_checked).to_numpy()

    @property
    def is_checked(self) -> pl.Series:
        """Which documents are marked as gold, or were handed in by a person."""
        return self.documents["gold"] | self.documents["status"].eq_missing(SUBMITTED)

    @property
    def is_merged(self) -> Bools:
        """Which documents have what only a merge adds: an agreement, or a list of voters."""
        voted = self.entities["doc"].filter(self.entities["sources"].list.len() > 0).to_numpy()
        return self.documents["agreement"].is_not_null().to_numpy() | mask_of(voted, len(self))

    @property
    def mean_agreement(self) -> float | None:
        agreement = self.documents["agreement"].drop_nulls().to_numpy()
        return float(agreement.mean()) if len(agreement) else None

    @property
    def attribute_uses(self) -> pl.DataFrame:
        """Each `source` with each `kind` of annotation and `name` of an attribute that it gives."""
        tables = {"entities": self.entities, "relations": self.relations}
        described = pl.concat(
            table.select("doc", "attributes", kind=pl.lit(kind)).drop_nulls()
            for kind, table in tables.items()
        )
        uses = described.with_columns(self.documents["source"].gather(described["doc"]))
        name = pl.col("attributes").struct.field("name")
        is_given = pl.col("attributes").struct.field("value") != "null"
        return uses.explode("attributes").filter(is_given).select("source", "kind", name).unique()

    def relations_by_document(self) -> pl.DataFrame:
        """The relations, with `head` and `tail` counted from their document's first entity."""
        first = self.entities["doc"].to_numpy().searchsorted(self.relations["doc"].to_numpy())
        return self.relations.with_columns(pl.col("head", "tail") - pl.Series(first))

    def describe(self, doc: int) -> str:
        """Name a document in a message."""
        return describe_document(self.documents, doc)

    def check_lengths(self) -> None:
        """Reading spares texts that nobody annotated, since they may be lists of documents."""
        lengths = self.documents["text"].str.len_chars().to_numpy()
        bounds.check_lengths(lengths, lambda row: f"{self.origin.name}, {self.describe(row)}")

    def with_documents(self, documents: pl.DataFrame) -> "Corpus":
        return Corpus.from_tables(documents, self.entities, self.relations, self.origin)

    def with_origin(self, **changes: Any) -> "Corpus":
        origin = replace(self.origin, **changes)
        return Corpus.from_tables(self.documents, self.entities, self.relations, origin)

    def abstaining(self, documents: Bools) -> "Corpus":
        """The corpus with no answer on these documents."""
        if not documents.any():
            return self
        rest = self.with_entities(~documents[self.entities["doc"].to_numpy()])[0]
        answered = self.documents["answered"] & pl.Series(~documents)
        return rest.with_documents(self.documents.with_columns(answered))

    def take(self, rows: Ints) -> "Corpus":
        """The documents at these distinct places, in the order given."""
        entity_doc, entities = matches(rows, self.entities["doc"].to_numpy())
        relation_doc, relations = matches(rows, self.relations["doc"].to_numpy())
        new_row = pl.lit(pl.Series(new_positions(entities, len(self.entities))))
        return Corpus.from_tables(
            self.documents[rows],
            self.entities[entities].with_columns(doc=entity_doc.astype(np.int32)),
            self.relations[relations].with_columns(
                doc=relation_doc.astype(np.int32),
                head=new_row.gather(pl.col("head")),
                tail=new_row.gather(pl.col("tail")),
            ),
            replace(self.origin, expected_errors=None),
        )

    def between(self, first: int, end: int) -> "Corpus":
        """A stretch of the documents. Unlike `take`, it costs nothing for the others."""
        (start, stop), (low, high) = (
            table["doc"].search_sorted(pl.Series([first, end]))
            for table in (self.entities, self.relations)
        )
        doc = pl.col("doc") - first
        return Corpus.from_tables(
            self.documents[first:end],
            self.entities[start:stop].with_columns(doc),
            self.relations[low:high].with_columns(doc, pl.col("head", "tail") - start),
            replace(self.origin, expected_errors=None),
        )

    def with_entities(self, kept: Bools) -> tuple["Corpus", Bools]:
        """The corpus with only these entities, and which relations lose an end and so go too."""
        new_row = new_positions(np.flatnonzero(kept), len(kept))
        head, tail = (new_row[self.relations[end].to_numpy()] for end in ("head", "tail"))
        lost = (head < 0) | (tail < 0)
        relations = self.relations.with_columns(head=head, tail=tail).filter(~lost)
        entities = self.entities.filter(kept)
        return Corpus.from_tables(self.documents, entities, relations, self.origin), lost

    def relabel(self, mapping: Mapping[str, str | None]) -> "Corpus":
        """Rename labels, whatever their letter case. An empty or `None` new name drops one."""
        if not mapping:
            return self
        renames = {old.lower(): new or None for old, new in mapping.items()}
        entities, relations = (
            edit_labels(table["label"], lambda old: renames.get(old.lower(), old))
            for table in (self.entities, self.relations)
        )
        notices = Notices(self.notices)
        return self.with_labels(entities, relations, notices).with_origin(notices=tuple(notices))

    def with_labels(self, entities: pl.Series, relations: pl.Series, notices: Notices) -> "Corpus":
        """The corpus with these labels. An annotation whose label is null goes."""
        links = self.relations.with_columns(label=relations).drop_nulls("label")
        renamed = Corpus.from_tables(
            self.documents, self.entities.with_columns(label=entities), links, self.origin
        )
        result, lost = renamed.with_entities(entities.is_not_null().to_numpy())
        notices.count(
            "relation-of-dropped-label",
            lost,
            lambda row: f"{self.origin.name}, {self.describe(links['doc'][row])}",
        )
        link = ["head", "tail", "label"]
        result.relations = result.relations.unique(link, keep="first", maintain_order=True)
        return result
