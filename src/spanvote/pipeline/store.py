"""The temporary files of one large dataset. Tables are Arrow files, which need no encoding."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from spanvote.corpus import Corpus, Origin
from spanvote.corpus.schema import DOCUMENTS, ENTITIES, RELATIONS, conform

TABLES = {"documents": DOCUMENTS, "entities": ENTITIES, "relations": RELATIONS}


@dataclass(frozen=True)
class Store:
    """Each file appears whole or not at all, so a task may be killed and run again."""

    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / name

    def write(self, name: str, content: bytes) -> None:
        with self._writing(name) as file:
            file.write(content)

    def put(self, name: str, table: pl.DataFrame) -> None:
        with self._writing(name) as file:
            table.write_ipc(file)

    def get(self, name: str, columns: list[str] | None = None) -> pl.DataFrame:
        with self.path(name).open("rb") as file:
            return pl.read_ipc(file, columns=columns)

    def put_corpus(self, name: str, corpus: Corpus) -> None:
        for table in TABLES:
            self.put(f"{name}.{table}", without_empty_columns(getattr(corpus, table)))

    def get_corpus(self, name: str, origin: Origin) -> Corpus:
        documents, entities, relations = (
            conform(self.get(f"{name}.{table}"), schema) for table, schema in TABLES.items()
        )
        return Corpus.from_tables(documents, entities, relations, origin)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self.path(name).unlink(missing_ok=True)

    @contextmanager
    def _writing(self, name: str) -> Iterator[IO[bytes]]:
        unfinished = self.path(f"{name}.{uuid.uuid4().hex}")
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(self.path(name))


def without_empty_columns(table: pl.DataFrame) -> pl.DataFrame:
    """Most columns of a corpus are all null, and `conform` brings them back."""
    return table.drop(own.name for own in table if 0 < own.null_count() == len(table))
