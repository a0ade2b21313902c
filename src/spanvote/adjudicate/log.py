"""The file of decisions. Each is on disk before anybody is told that it counts."""

import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from spanvote.errors import InputError, UsageError
from spanvote.io.decisions import KEY, as_corpus


class DecisionLog:
    """`records` are its lines. Those that one key press made share the value of their mark."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() != ".jsonl":
            raise UsageError(f"--decisions needs a file that ends in .jsonl; got {path}")
        self.path = path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout as error:
            raise InputError(f"{path} is in use by another spanvote adjudicate.") from error
        try:
            self.records = self._read()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._lock.release()

    def add(self, records: list[dict[str, Any]]) -> None:
        with self.path.open("ab", buffering=0) as file:
            size, content = file.tell(), _lines(records)
            try:
                if file.write(content) < len(content):
                    raise OSError(0, "the disk is full")
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        self.records = [*self.records, *records]

    def remove(self, step: str | None) -> list[dict[str, Any]]:
        """The records of one step, or of the last that was made here."""
        records = self._read()
        steps = (own.get(KEY) for own in reversed(records))
        step = step or next((own for own in steps if isinstance(own, str)), "")
        if removed := [own for own in records if own.get(KEY) == step]:
            self.records = [own for own in records if own.get(KEY) != step]
            self._replace(self.records)
        return removed

    def _read(self) -> list[dict[str, Any]]:
        content = self.path.read_bytes() if self.path.exists() else b""
        lines = content.removeprefix(BOM_UTF8).splitlines()
        records: list[Any] = []
        for number, line in enumerate(lines, 1):
            try:
                records += [msgspec.json.decode(line)] if line.strip() else []
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                # Where a kill cut the last line off, the page never moved on from it.
                if number < len(lines) or content.endswith(b"\n") or not line.startswith(b"{"):
                    raise InputError(f"{self.path}:{number}: {error}.") from error
        if not all(
            isinstance(own, dict) and "text" in own and "source" not in own for own in records
        ):
            raise InputError(f"{self.path} holds something other than decisions. Name a new file.")
        as_corpus(records, str(self.path))
        if content and not content.endswith(b"\n"):
            self._replace(records)
        return records

    def _replace(self, records: list[dict[str, Any]]) -> None:
        new = self.path.with_name(f".{self.path.name}.new")
        with new.open("wb") as file:
            os.chmod(new, self.path.stat().st_mode)
            file.write(_lines(records))
            file.flush()
            os.fsync(file.fileno())
        new.replace(self.path)


def _lines(records: list[dict[str, Any]]) -> bytes:
    return b"".join(msgspec.json.encode(own) + b"\n" for own in records)
