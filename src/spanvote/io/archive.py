"""Reads the files of a zip archive or a folder. Archives are unpacked in memory, within a limit."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from spanvote.errors import InputError
from spanvote.io.filenames import natural_order
from spanvote.io.files import check_unpacked, decode_text, read_bytes

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Member:
    """A file at `name` within its archive or folder. `where` names it in messages."""

    name: PurePosixPath
    where: str
    content: Callable[[], bytes]

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    def text(self) -> str:
        return decode_text(self.content(), self.where)


class Unpacker:
    """Counts all that it unpacks, also from archives within archives, against one limit."""

    def __init__(self) -> None:
        self._spent = 0

    def members(self, path: Path) -> list[Member]:
        """The files of a folder or an archive, or a plain file by itself."""
        if path.is_dir():
            files = (file for file in path.rglob("*") if file.is_file())
            return _in_order(_on_disk(file, file.relative_to(path)) for file in files)
        own = _on_disk(path, Path(path.name))
        if not is_archive(path):
            return [own]
        check_unpacked(path.stat().st_size, own.where)
        return self.unzip(own)

    def unzip(self, archive: Member) -> list[Member]:
        content = archive.content()
        try:
            opened = zipfile.ZipFile(io.BytesIO(content))
        except _DAMAGE as error:
            raise InputError(f"{archive.where}: the zip archive is damaged: {error}.") from error
        self._spend(sum(entry.file_size for entry in opened.infolist()), archive.where)
        places = ((entry, f"{archive.where}/{entry.filename}") for entry in opened.infolist())
        return _in_order(
            Member(
                PurePosixPath(entry.filename.replace("\\", "/")),
                where,
                partial(self._unpack, opened, entry, where),
            )
            for entry, where in places
            if entry.filename and not entry.is_dir()
        )

    def inflate(self, content: bytes, where: str) -> None:
        """Refuse a zlib stream that would unpack to more than the limit."""
        stream = zlib.decompressobj()
        while part := stream.decompress(content, 1 << 24):
            self._spend(len(part), where)
            content = stream.unconsumed_tail

    def _unpack(self, opened: zipfile.ZipFile, entry: zipfile.ZipInfo, where: str) -> bytes:
        # Only with these does `zipfile` stop at the size that the archive declares.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{where}: the archive has an unusual compression. Zip it again.")
        try:
            with opened.open(entry) as file:
                return file.read(entry.file_size + 1)
        except _DAMAGE as error:
            raise InputError(f"{where}: cannot unpack it: {error}.") from error

    def _spend(self, size: int, where: str) -> None:
        self._spent += size
        check_unpacked(self._spent, where)


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def _on_disk(path: Path, name: Path) -> Member:
    return Member(PurePosixPath(name.as_posix()), str(path), partial(read_bytes, path))


def _in_order(members: Iterator[Member]) -> list[Member]:
    shown = (
        member
        for member in members
        if not any(part.startswith((".", "__MACOSX")) for part in member.name.parts)
    )
    return sorted(shown, key=lambda member: natural_order(str(member.name)))
