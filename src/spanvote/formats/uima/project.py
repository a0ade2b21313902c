"""Finds the texts and annotators in one file, a folder of them, or an INCEpTION project."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import msgspec

from spanvote.corpus import Document
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.formats.archive import Member, Unpacker, is_archive
from spanvote.formats.base import Format, ReadOptions
from spanvote.formats.collector import Collector
from spanvote.formats.files import head_of
from spanvote.formats.json_records import parse_records
from spanvote.formats.uima import serialised, webanno, writing
from spanvote.formats.uima.cas import Cas, Labelling
from spanvote.notices import Notices

_CURATOR, _BLANK_COPY = "CURATION_USER", "INITIAL_CAS"
_CURATION = ("curation", _CURATOR)
_XMI, _JSON, _TSV = "xmi", "cas-json", "webanno"
_READERS: dict[str, Callable[[Member, Notices], Cas]] = {
    _XMI: serialised.read_xmi,
    _JSON: serialised.read_json,
    _TSV: webanno.read_tsv,
}
_SUFFIXES = {".xmi": _XMI, ".json": _JSON, ".tsv": _TSV}


class _State(msgspec.Struct):
    name: str
    user: str
    state: str | None = None
    annotator_state: str | None = msgspec.field(default=None, name="annotatorState")


class _Project(msgspec.Struct):
    annotation_documents: list[_State] | None = None


@dataclass(frozen=True)
class _Copy:
    """One annotator's copy of one text. `state` is as INCEpTION names it, in lower case."""

    where: str
    cas: Cas
    id: str
    source: str | None
    state: str = "finished"


def _kind(head: str) -> str | None:
    head = head.lstrip()
    if head.startswith("<") and "uima/cas.ecore" in head:
        return _XMI
    if head.startswith("{") and any(
        key in head[:99] for key in ('"%TYPES"', '"%FEAT', '"%HEADER"', '"_context"')
    ):
        return _JSON
    return _TSV if head.startswith("#FORMAT=WebAnno") else None


def _recognises(kind: str) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        if not (path.is_dir() or is_archive(path)):
            return _kind(head_of(path)) == kind
        files = (own for own in Unpacker().members(path) if _SUFFIXES.get(own.suffix) == kind)
        first = next(files, None)
        head = first.content()[: 1 << 16].decode("utf-8-sig", "replace") if first else ""
        return _kind(head) == kind

    return recognises


def _is_project(path: Path) -> bool:
    if path.is_dir():
        return any(path.glob("exportedproject*.json"))
    return is_archive(path) and _description(Unpacker().members(path)) is not None


def _description(members: list[Member]) -> Member | None:
    return next((own for own in members if own.name.match("exportedproject*.json")), None)


def _loose_copies(path: Path, kind: str, notices: Notices) -> list[_Copy]:
    """Equal texts belong to different annotators if only their files, or their folders, differ."""
    members = Unpacker().members(path)
    if path.is_dir() or is_archive(path):
        members = [own for own in members if _SUFFIXES.get(own.suffix) == kind]
    if not members:
        raise InputError(f"{path}: found no {kind} file in it.")
    names = [own.name.with_suffix("") for own in members]
    texts = [_READERS[kind](own, notices) for own in members]
    by_file = Counter(
        (name.parent, cas.title, cas.text) for name, cas in zip(names, texts, strict=True)
    )
    by_folder = Counter((name.name, cas.text) for name, cas in zip(names, texts, strict=True))
    copies = []
    for member, name, cas in zip(members, names, texts, strict=True):
        own, source = name, None
        if min(by_file.values()) > 1:
            own, source = (
                name.parent if name.parent.name else PurePosixPath(path.resolve().stem),
                name.name,
            )
        elif max(by_folder.values()) > 1 and all(len(other.parts) > 1 for other in names):
            own, source = name.relative_to(name.parts[0]), name.parts[0]
        copies.append(_Copy(member.where, cas, _as_id(cas.title or own.as_posix()), source))
    return copies


def _as_id(name: str) -> str:
    return name.removesuffix(".txt")


def _project_copies(path: Path, curated: bool, notices: Notices) -> list[_Copy]:
    unpacker = Unpacker()
    members = unpacker.members(path)
    if (description := _description(members)) is None:
        raise InputError(f"{path}: found no exportedproject.json in it.")
    states = {
        (own.name, own.user): "ignore"
        if own.annotator_state == "IGNORE"
        else (own.state or "").lower()
        for record in parse_records(description.text(), description.where)
        for own in record.typed(_Project).annotation_documents or ()
    }
    folder = description.name.parent / ("curation" if curated else "annotation")
    copies = []
    for member in members:
        if member.name.parent.parent == folder:
            document = member.name.parent.name
            for file in _annotation_files(member, unpacker):
                user = file.name.stem
                if curated or user != _CURATOR:
                    cas = _READERS[_SUFFIXES[file.suffix]](file, notices)
                    state = "new" if user == _BLANK_COPY else states.get((document, user), "open")
                    source = None if curated or user == _BLANK_COPY else user
                    copies.append(_Copy(file.where, cas, _as_id(document), source, state))
    if not copies:
        raise InputError(
            f"{path}: it has no {folder.name} that can be read. Export the project with UIMA CAS "
            "XMI, UIMA CAS JSON or WebAnno TSV 3 as its secondary format."
        )
    if not curated and any(own.name.parent.parent.name == "curation" for own in members):
        notices.remark("project's curation, which has no vote; add #curation to read it", str(path))
    held = {copy.id for copy in copies if copy.source is not None}
    return [copy for copy in copies if copy.source is not None or copy.id not in held]


def _annotation_files(member: Member, unpacker: Unpacker) -> Iterator[Member]:
    """An XMI file comes in a zip of its own, which may have a random name."""
    for file in unpacker.unzip(member) if member.suffix == ".zip" else [member]:
        if file.suffix in _SUFFIXES:
            yield file


def _reader(kind: str | None) -> Callable[[Path, ReadOptions], Draft]:
    def read(path: Path, options: ReadOptions) -> Draft:
        collector = Collector(options)
        notices = collector.notices
        if kind is None:
            copies = _project_copies(path, options.pick in _CURATION, notices)
        else:
            copies = _loose_copies(path, kind, notices)
        labelling = Labelling((copy.cas for copy in copies), notices)
        for copy in copies:
            document = Document(copy.cas.text, None, id=copy.id, source=copy.source)
            if copy.state == "finished" or (copy.cas.marks and copy.state not in ("new", "ignore")):
                entities, relations = labelling.annotations(copy.cas)
                document = replace(document, entities=entities, relations=relations)
                if "progress" in copy.state:
                    notices.remark("unfinished document with annotations, which vote", copy.where)
            elif copy.source is not None:
                kind_of_gap = "unopened, locked or empty unfinished document, which abstains"
                notices.remark(kind_of_gap, copy.where)
            collector.add(copy.where, document)
        draft = collector.draft()
        members = Unpacker().members(path) if path.is_dir() else []
        draft.files = (path, *(Path(member.where) for member in members))
        return draft

    return read


FORMATS = (
    Format("inception", (), _is_project, _reader(None), layers=_CURATION),
    Format(
        _XMI, (".xmi",), _recognises(_XMI), _reader(_XMI), writing.render, needs=("cassis", "uima")
    ),
    Format(_JSON, (), _recognises(_JSON), _reader(_JSON)),
    Format(_TSV, (), _recognises(_TSV), _reader(_TSV)),
)
