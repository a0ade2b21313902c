"""The Parquet files of one large dataset."""

import io
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from spanvote.corpus import Corpus, Origin
from spanvote.corpus.schema import DOCUMENTS, ENTITIES, RELATIONS

TABLES = {"documents": DOCUMENTS, "entities": ENTITIES, "relations": RELATIONS}


@dataclass(frozen=True)
class Store:
    """Each file appears whole or not at all, so a task may be killed and run again."""

    folder: Path

    def path(self, name: str) -> Path:
        return self.folder / name

    def write(self, name: str, content: bytes) -> None:
        unfinished = self.path(f"{name}.{uuid.uuid4().hex}")
        unfinished.write_bytes(content)
        unfinished.replace(self.path(name))

    def put(self, name: str, table: pl.DataFrame) -> None:
        table.write_parquet(content := io.BytesIO(), compression="lz4", statistics=False)
        self.write(name, content.getvalue())

    def scan(self, names: Sequence[str]) -> pl.LazyFrame:
        return pl.scan_parquet([self.path(name) for name in names], glob=False)

    def get(self, names: Sequence[str], columns: Sequence[str] | None = None) -> pl.DataFrame:
        return self.scan(names).select(columns or pl.all()).collect()

    def put_corpus(self, name: str, corpus: Corpus) -> None:
        for table in TABLES:
            self.put(f"{name}.{table}", getattr(corpus, table))

    def get_corpus(self, name: str, origin: Origin) -> Corpus:
        documents, entities, relations = (self.get([f"{name}.{table}"]) for table in TABLES)
        return Corpus.from_tables(documents, entities, relations, origin)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            self.path(name).unlink(missing_ok=True)
