"""Gathers documents one by one, for the formats that are read as records."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from spanvote.corpus import Document
from spanvote.corpus.draft import Draft
from spanvote.corpus.properties import as_metadata, is_provenance
from spanvote.corpus.records import draft_from_records
from spanvote.io.base import ReadOptions
from spanvote.notices import Notices

Id = str | int | None


class Collector:
    def __init__(self, options: ReadOptions) -> None:
        self.options, self.notices = options, Notices()
        self._documents: list[Document] = []
        self._places: list[str] = []
        self._statuses: list[str | None] = []
        self._maybe_seen: list[bool] = []

    def add(
        self, where: str, document: Document, status: str | None = None, maybe_seen: bool = False
    ) -> None:
        self._maybe_seen.append(maybe_seen)
        self._documents.append(document)
        self._places.append(where)
        self._statuses.append(status)

    def texts(self, found: Sequence[tuple[str, Id, str | None]]) -> list[str]:
        """Each record's text, from its place, id and own text. `--text` fills in missing ones."""
        columns = {
            "id": [None if name is None else str(name) for _, name, _ in found],
            "text": [text for _, _, text in found],
        }
        table = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
        return self.options.complete_texts(table, lambda row: found[row][0])["text"].to_list()

    def label(self, given: object, where: str, stand_in: str) -> str:
        if given is None or not str(given).strip():
            self.notices.add("no-label", where, what=stand_in)
            return stand_in
        return str(given)

    def draft(self) -> Draft:
        """Where annotators are named, the first of them abstains on what nobody annotated."""
        first = next((own.source for own in self._documents if own.source is not None), None)
        documents = [
            replace(own, source=first) if own.source is None and own.entities is None else own
            for own in self._documents
        ]
        draft = draft_from_records(documents, self._places.__getitem__)
        draft.documents = draft.documents.with_columns(
            status=pl.Series(self._statuses, dtype=pl.String),
            maybe_seen=pl.Series(self._maybe_seen, dtype=pl.Boolean),
        )
        draft.notices.extend(self.notices)
        return draft


def pass_on_provenance(draft: Draft) -> Draft:
    """For a format with a key `source`, which need not name an annotator."""
    if is_provenance(draft.documents):
        draft.documents = as_metadata(draft.documents)
    return draft
