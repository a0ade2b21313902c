"""Writes outputs whole or not at all, each with its manifest."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from spanvote.errors import InputError
from spanvote.io.base import Content, Rendered
from spanvote.io.manifest import (
    NAME,
    Manifest,
    digest,
    forget_removed,
    is_stamped,
    key_of,
    load_manifest,
    path_beside,
    path_in_state,
    stamp,
)
from spanvote.io.renaming import Move, exchange, link, moved, one_writer
from spanvote.io.replacing import FORCE, check_files, is_setting, protect_work, refuse_overwriting
from spanvote.io.scratch import scratch_folder


def save(
    rendered: Rendered,
    inputs: Iterable[Path],
    also: Mapping[Path, Content] | None = None,
    force: bool = False,
) -> None:
    """also: single files to write together with it. force: replace a person's work too."""
    inputs, also, folder = list(inputs), dict(also or {}), rendered.folder
    if clashes := {path.resolve() for path in also} & {
        path.resolve() for path in rendered.files if also
    }:
        raise InputError(f"{clashes.pop()} would be written twice. Choose another name.")
    check_files({**rendered.files, **also}, inputs)
    for path in list(also):
        if folder and path.resolve().is_relative_to(folder.resolve()):
            inside = folder / path.resolve().relative_to(folder.resolve())
            rendered = replace(rendered, files={**rendered.files, inside: also.pop(path)})
    try:
        with ExitStack() as cleanup:
            main = _Staged(rendered, cleanup)
            singles = (Rendered({path: own}, frozenset()) for path, own in also.items())
            others = [_Staged(single, cleanup) for single in singles]
            cleanup.enter_context(one_writer(main.target.parent))
            for staged in (main, *others):
                staged.check(inputs, force)
            with moved([move for staged in others for move in staged.moves()], main.scratch):
                main.commit()
    except OSError as error:
        names = " and ".join(map(str, [rendered.path, *also]))
        raise InputError(f"{names}: cannot write: {error.strerror}.") from error


class _Staged:
    """An output's files in a temporary folder on its file system, so that renames finish it."""

    def __init__(self, rendered: Rendered, cleanup: ExitStack) -> None:
        self._rendered, self._is_folder = rendered, rendered.folder is not None
        self.target = rendered.path.resolve()
        self._base = self.target if self._is_folder else self.target.parent
        self._stays = self._is_folder and not _can_be_renamed(self.target)
        self.scratch = cleanup.enter_context(
            scratch_folder(self.target if self._stays else self.target.parent)
        )
        self._new = self.scratch / "new"
        self._new.mkdir()
        self._files: dict[str, tuple[Path, Path]] = {}
        """By its name in the manifest: where each file is, and where it goes."""
        self._digests: dict[str, list[str]] = {}
        for path, content in rendered.files.items():
            self._put(path, content.encode() if isinstance(content, str) else content)
        self._earlier = Manifest({})
        self._removed: set[Path] = set()
        self._manifest_path = path_beside(self.target, self._is_folder)
        self._manifest_scratch, self._output = self.scratch, b""
        if not (self._is_folder or rendered.is_review or self._manifest_path.exists()):
            with suppress(OSError):  # without a state folder, it goes beside the file
                path = path_in_state(self.target)
                self._manifest_scratch = cleanup.enter_context(scratch_folder(path.parent))
                self._manifest_path, self._output = path, os.fsencode(self.target)
                forget_removed(path.parent)

    def _put(self, path: Path, content: bytes | Path) -> None:
        if self._rendered.folder:
            relative = path.relative_to(self._rendered.folder)
        else:
            relative = Path((self.target if path == self._rendered.path else path).name)
        name, staged = key_of(relative), self._new / relative
        self._files[name], self._digests[name] = (staged, self._base / relative), [digest(content)]
        if len(relative.parts) > 1:
            staged.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            content.replace(staged)
        else:
            staged.write_bytes(content)
        if not self._is_folder:
            stamp(staged, self._digests[name][0])

    def check(self, inputs: list[Path], force: bool) -> None:
        """Refuse what is in the way, and note which earlier files go."""
        rendered, earlier = self._rendered, load_manifest(self.target) or Manifest({})
        ours = {self._base / name for name in earlier.files}
        for name in filter(is_setting, {*self._files, *earlier.files}):
            path = self._base / name
            if path.is_file() and not earlier.is_intact(name, path):
                ours.discard(path)
                if self._digests.pop(name, None):
                    self._files.pop(name)[0].unlink()
        places = {place for _, place in self._files.values()}
        given = rendered.folder or rendered.path.parent
        leftovers = {self._base / path.relative_to(given) for path in rendered.leftovers}
        self._removed = {path for path in (ours | leftovers) - places if self._is_inside(path)}
        refuse_overwriting(self._removed, inputs)
        if not force:
            protect_work(rendered.path)
            others = filter(os.path.lexists, (places | self._removed) - ours - {self.target})
            if first := min((own for own in others if not is_stamped(own)), default=None):
                fate = "be overwritten" if first in places else "get mixed in with it"
                raise InputError(f"{given / first.relative_to(self._base)} would {fate}. {FORCE}")
        self._earlier = earlier
        for staged, place in self._files.values():
            _take_permissions(place, staged)

    def _is_inside(self, path: Path) -> bool:
        """A link to a folder elsewhere must not get files there deleted."""
        return path.is_file() and path.parent.resolve().is_relative_to(self._base)

    def _manifest(self, name: str, files: dict[str, list[str]], unfinished: bool = False) -> Path:
        review, merged = dict(self._rendered.review), self._rendered.merged
        manifest = Manifest(files, unfinished, review, self._output, merged)
        (self._manifest_scratch / name).write_bytes(msgspec.json.encode(manifest))
        return self._manifest_scratch / name

    def moves(self) -> list[Move]:
        """One file at a time. The manifest goes first, and vouches for the old and the new."""
        path, old, new = self._manifest_path, self._earlier, self._digests
        both = old.files | {name: own + old.files.get(name, []) for name, own in new.items()}
        files: list[Move] = [*self._files.values()]
        files += [(None, own) for own in self._removed]
        first, last = self._manifest("first", both, len(files) > 1), self._manifest("last", new)
        return [(first, path), *files, (last, path)]

    def commit(self) -> None:
        if self._is_folder and not self._stays:
            self._manifest(f"new/{NAME}", self._digests)
            if not self.target.exists():
                self._new.replace(self.target)
                return
            self._take_other_files()
            if exchange(self._new, self.target):
                return
        with moved(self.moves(), self.scratch):
            pass

    def _take_other_files(self) -> None:
        """What else the folder holds goes into the new one."""
        for folder, subfolders, files in os.walk(self.target):
            here, there = Path(folder), self._new / Path(folder).relative_to(self.target)
            names = [*files, *(own for own in subfolders if (here / own).is_symlink())]
            kept = [own for own in names if here / own not in self._removed]
            if kept or not (files or subfolders):
                there.mkdir(parents=True, exist_ok=True)
            for name in kept:
                if not os.path.lexists(there / name):
                    link(here / name, there / name)
        for folder, _, _ in os.walk(self._new):
            _take_permissions(self._base / Path(folder).relative_to(self._new), Path(folder))


def _can_be_renamed(folder: Path) -> bool:
    if not folder.exists():
        return True
    is_fixed = os.path.ismount(folder) or Path.cwd().is_relative_to(folder)
    return not is_fixed and os.access(folder.parent, os.W_OK)


def _take_permissions(old: Path, new: Path) -> None:
    """A tool's server may need them to save corrections."""
    if old.exists():
        with suppress(OSError, AttributeError):
            os.chown(new, old.stat().st_uid, old.stat().st_gid)
        shutil.copymode(old, new)
