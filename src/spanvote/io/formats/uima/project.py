"""Finds the texts and annotators in one file, a folder of them, or an INCEpTION project."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

import msgspec

from spanvote.corpus import Document
from spanvote.corpus.draft import Draft
from spanvote.corpus.schema import SUBMITTED, UNFINISHED
from spanvote.errors import InputError
from spanvote.io.archive import Member, Unpacker, is_archive
from spanvote.io.base import Format, ReadOptions
from spanvote.io.files import decode_text, head_of
from spanvote.io.formats.collector import Collector
from spanvote.io.formats.uima import serialised, webanno, writing
from spanvote.io.formats.uima.cas import Cas, Labelling
from spanvote.io.json_records import parse_records
from spanvote.notices import Notices

_CURATOR, _BLANK_COPY = "CURATION_USER", "INITIAL_CAS"
_CURATION = ("curation", _CURATOR)
_HALF_CURATED = "in curation"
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


class _Source(msgspec.Struct):
    name: str
    state: str | None = None


class _Project(msgspec.Struct):
    source_documents: list[_Source] | None = None
    annotation_documents: list[_State] | None = None


@dataclass(frozen=True)
class _Copy:
    """One annotator's copy of one text. `state` is as INCEpTION names it, in lower case, and
    `None` outside a project.
    """

    where: str
    cas: Cas
    id: str
    source: str | None
    state: str | None = None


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
        head = decode_text(first.content()[: 1 << 16], "", errors="replace") if first else ""
        return _kind(head) == kind

    return recognises


def _is_project(path: Path) -> bool:
    """An export of the curated documents has a project's folders, but no description."""
    if path.is_dir():
        return any(path.glob("exportedproject*.json")) or (path / "curation_ser").is_dir()
    members = Unpacker().members(path) if is_archive(path) else []
    return _description(members) is not None or any(
        own.name.match("curation/*/*") for own in members
    )


def _description(members: list[Member]) -> Member | None:
    return next((own for own in members if own.name.match("exportedproject*.json")), None)


def _loose_copies(path: Path, members: list[Member], kind: str, notices: Notices) -> list[_Copy]:
    """Equal texts belong to different annotators if only their files, or their folders, differ."""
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
    files_are_sources = min(by_file.values()) > 1
    folders_are_sources = max(by_folder.values()) > 1 and all(len(own.parts) > 1 for own in names)
    copies = []
    for member, name, cas in zip(members, names, texts, strict=True):
        own, source = name, None
        if files_are_sources:
            own, source = (
                name.parent if name.parent.name else PurePosixPath(path.resolve().stem),
                name.name,
            )
        elif folders_are_sources:
            own, source = name.relative_to(name.parts[0]), name.parts[0]
        copies.append(_Copy(member.where, cas, _as_id(cas.title or own.as_posix()), source))
    return copies


def _as_id(name: str) -> str:
    return name.removesuffix(".txt")


def _project_copies(
    members: list[Member], unpacker: Unpacker, notices: Notices
) -> tuple[list[_Copy], list[_Copy]]:
    """The annotators' copies, and the curator's."""
    project = _Project()
    if description := _description(members):
        records = parse_records(description.text(), description.where)
        project = records[0].typed(_Project) if records else project
    states = {
        (own.name, own.user): "ignore" if own.annotator_state == "IGNORE" else (own.state or "")
        for own in project.annotation_documents or ()
    }
    for source in project.source_documents or ():
        if source.state:
            is_done = source.state.upper() == "CURATION_FINISHED"
            states[source.name, _CURATOR] = "finished" if is_done else _HALF_CURATED
    copies: dict[str, list[_Copy]] = {"annotation": [], "curation": []}
    for member in members:
        document, folder = member.name.parent.name, member.name.parent.parent.name
        for file in _annotation_files(member, unpacker) if folder in copies else ():
            user = _CURATOR if folder == "curation" else file.name.stem
            if folder == "curation" or user != _CURATOR:
                cas = _READERS[_SUFFIXES[file.suffix]](file, notices)
                state = "new" if user == _BLANK_COPY else states.get((document, user), "open")
                name = None if user in (_CURATOR, _BLANK_COPY) else user
                copies[folder].append(_Copy(file.where, cas, _as_id(document), name, state.lower()))
    held = {copy.id for copy in copies["annotation"] if copy.source is not None}
    answers = [own for own in copies["annotation"] if own.source is not None or own.id not in held]
    return answers, copies["curation"]


def _annotation_files(member: Member, unpacker: Unpacker) -> Iterator[Member]:
    """An XMI file comes in a zip of its own, which may have a random name."""
    for file in unpacker.unzip(member) if member.suffix == ".zip" else [member]:
        if file.suffix in _SUFFIXES:
            yield file


def _read_project(path: Path, options: ReadOptions) -> Draft:
    notices, unpacker = Notices(), Unpacker()
    members = unpacker.members(path)
    files = _files(path, members)
    answers, curated = _project_copies(members, unpacker, notices)
    labelling = Labelling((copy.cas for copy in (*answers, *curated)), notices)
    wants_curation = options.pick in _CURATION or not (answers or options.pick)
    if not (copies := curated if wants_curation else answers):
        raise InputError(
            f"{path}: it has no {'curation' if options.pick in _CURATION else 'annotation'} that "
            "can be read. Export the project with UIMA CAS XMI, UIMA CAS JSON or WebAnno TSV 3 as "
            "its secondary format."
        )
    draft = _draft(files, copies, labelling, options, notices)
    if wants_curation:
        draft.layer = options.pick
    elif curated:
        draft.notices.add("curation-not-read", str(path))
        if finished := [copy for copy in curated if copy.state == "finished"]:
            draft.curation = _draft(files, finished, labelling, options, Notices())
    return draft


def _read_loose(kind: str, path: Path, options: ReadOptions) -> Draft:
    notices, members = Notices(), Unpacker().members(path)
    copies = _loose_copies(path, members, kind, notices)
    labelling = Labelling((own.cas for own in copies), notices)
    return _draft(_files(path, members), copies, labelling, options, notices)


def _files(path: Path, members: list[Member]) -> tuple[Path, ...]:
    return (path, *(Path(own.where) for own in members)) if path.is_dir() else (path,)


def _draft(
    files: tuple[Path, ...],
    copies: list[_Copy],
    labelling: Labelling,
    options: ReadOptions,
    notices: Notices,
) -> Draft:
    collector = Collector(options)
    for copy in copies:
        document, state = Document(copy.cas.text, None, id=copy.id, source=copy.source), copy.state
        status = SUBMITTED if state == "finished" else None
        if state == _HALF_CURATED:
            notices.add("curation-unfinished", copy.where)
        elif state in (None, "finished") or (copy.cas.marks and state not in ("new", "ignore")):
            entities, relations = labelling.annotations(copy.cas)
            document = replace(document, entities=entities, relations=relations)
            if "progress" in str(state):
                status = UNFINISHED
                notices.add("unfinished-votes", copy.where)
        elif copy.source is not None:
            notices.add("unopened-document", copy.where, is_loss=bool(copy.cas.marks))
        collector.add(copy.where, document, status)
    draft = collector.draft()
    draft.notices.extend(notices)
    draft.files = files
    return draft


FORMATS = (
    Format("inception", (), _is_project, _read_project),
    Format(
        _XMI,
        (".xmi",),
        _recognises(_XMI),
        partial(_read_loose, _XMI),
        writing.render,
        is_folder=True,
        needs=("cassis", "uima"),
    ),
    Format(_JSON, (), _recognises(_JSON), partial(_read_loose, _JSON)),
    Format(_TSV, (), _recognises(_TSV), partial(_read_loose, _TSV)),
)
