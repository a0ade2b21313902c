"""What a reader hands over: annotations as the file gave them, before any check."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import polars as pl

from spanvote.notices import Notices, Place
from spanvote.text.fragments import Fragments

Layout = Literal["documents", "lines", "tokens"]
"""How the file cut its text: into free documents, one a line, or sentences of tokens."""


@dataclass
class Draft:
    """Tables in file order. Any further column of `schema` may be given too.

    documents: `text`.
    entities: `doc`, `label` and, where the file repeats the entity's text, `mention`.
    fragments: at least one for each entity, as offsets into its document.
    relations: `head`, `tail` (rows of `entities`) and `label`.
    """

    documents: pl.DataFrame
    entities: pl.DataFrame
    fragments: Fragments
    relations: pl.DataFrame
    entity_place: Place
    relation_place: Place
    layout: Layout = "documents"
    unit_is_certain: bool = False
    """Whether the format rules out offsets that count anything but the text's code points."""
    line_agreement: pl.Series | None = None
    """One value for each line of the text that is not blank."""
    predictions: frozenset[str] = frozenset()
    """The sources that the file marks as models."""
    layer: str | None = None
    """The name after `#`, if the reader took it for a part of the file."""
    curation: "Draft | None" = None
    """The finished curation that a project keeps beside its annotators' work."""
    document_labels: frozenset[str] = frozenset()
    """The keys of the metadata that annotators gave."""
    setups: tuple[Any, ...] = ()
    """The names that Label Studio projects use, for its writer."""
    files: tuple[Path, ...] = ()
    notices: Notices = field(default_factory=Notices)

    def abstain_on_relations(self) -> None:
        """For a file that has no way to hold any."""
        self.documents = self.documents.with_columns(covers_relations=pl.lit(False))
