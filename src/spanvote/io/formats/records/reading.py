"""The formats `records`, `llm` and `inline`."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spanvote.corpus import Corpus, Document, Entity
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError
from spanvote.io.base import NO_LABEL, Format, ReadOptions
from spanvote.io.fields import OFFSETS, Fields, advice, plain
from spanvote.io.files import head_of, read_text
from spanvote.io.formats.collector import Collector, pass_on_provenance
from spanvote.io.formats.locate import Finder
from spanvote.io.formats.records.envelopes import Reply, is_envelope, replies_in
from spanvote.io.formats.records.inline import without_tags
from spanvote.io.formats.records.items import Answer, Lister, as_score
from spanvote.io.formats.records.lines import (
    HEAD,
    Line,
    answers_of,
    entities_key,
    placed_items,
    taken_apart,
)
from spanvote.io.formats.records.offsets import Text, choose_reading
from spanvote.io.formats.records.placing import Placer
from spanvote.io.formats.records.recognising import claims, claims_reply
from spanvote.io.formats.records.replies import answer_in
from spanvote.io.formats.records.rows import Rows, with_relations
from spanvote.io.formats.records.shapes import (
    as_documents,
    in_order,
)
from spanvote.io.json_records import BROKEN, Offset, Record, read_records
from spanvote.notices import Notices

_FEW = 10
_INLINE = re.compile(
    r"<([A-Z][A-Z_-]+|\w+(?= [^<>]{0,99}(?i:type|label)=))[^<>]{0,200}>[^<>]+</\1>"
)


def parse(records: list[Record], options: ReadOptions, is_reply: bool = False) -> Draft:
    """is_reply: a model wrote all of it, so that its offsets may be made up."""
    fields, notices = Fields(options.fields), Notices()
    if records and records[-1].value is BROKEN:
        notices.add("last-line-broken", records.pop().where)
    values = [own.value for own in records]
    rows = Rows(values, fields, options.text is not None or is_reply)
    if rows.are_entities and not is_envelope(values[0]):
        draft = parse_rows(records, (), options, is_reply)
    else:
        records = as_documents(records, fields)
        draft = _draft(
            records if options.text is None else in_order(records), fields, options, is_reply
        )
    draft.notices.extend(notices)
    return draft


def parse_rows(
    rows: Sequence[Record], links: Sequence[Record], options: ReadOptions, is_reply: bool = False
) -> Draft:
    """From a row for each entity, and one for each relation."""
    fields, has_texts = Fields(options.fields), options.text is not None or is_reply
    table = Rows([own.value for own in rows], fields, has_texts)
    documents = with_relations(table.documents(rows), links, fields)
    fields.paths = {role: own for role, own in fields.paths.items() if role not in dict(HEAD)}
    return _draft(documents, fields, options, is_reply, table)


def _draft(
    records: list[Record],
    fields: Fields,
    options: ReadOptions,
    is_reply: bool,
    rows: Rows | None = None,
) -> Draft:
    collector, are_rows = Collector(options), rows is not None
    key, has_texts = entities_key([own.value for own in records], fields), options.text is not None
    lines = _with_texts(
        [taken_apart(own, fields, key, has_texts) for own in records], records, collector
    )
    listed = []
    for line, text in lines:
        finder = Finder(text.text)
        answers = [*answers_of(line, text.text, fields, finder)]
        for sample, (source, answer) in enumerate(answers):
            keys = {"sample": sample} if len(answers) > 1 and source == line.source else {}
            if answer:
                answer.is_reply |= is_reply
                keys = answer.other_keys | keys
            listed.append(
                (line, text, finder, source, answer, line.rest | keys if keys else line.rest)
            )
    reading = fields.offsets or choose_reading(
        [own[1] for own in listed], [placed_items(own[4]) for own in listed]
    )
    if reading != OFFSETS[0] and not (fields.offsets or reading.startswith("tokens")):
        collector.notices.add(
            "offsets-read-as", records[0].where, what=reading.replace("-", ", end ")
        )
    missing = _missing_rows(
        [(own[0], own[1].text, own[4]) for own in listed if are_rows], options.text
    )
    for line, text, finder, source, answer, metadata in listed:
        for unmarked in missing.pop((source, None), ()) if missing else ():
            collector.add(line.where, unmarked, maybe_seen=True)
        placer = Placer(text, finder, line.where, collector)
        if answer or "reply" in line.body or is_reply:
            placer.place(answer, reading)
        own = {
            key: metadata.pop(key)
            for key in ("agreement", "gold", "covers")
            if are_rows and key in metadata
        }
        document = Document(
            text.text,
            placer.entities,
            placer.relations,
            id=line.id,
            source=None if source is None else str(source),
            metadata=metadata,
            covers=placer.covers,
        )
        collector.add(line.where, _with_own_keys(document, own, line.where) if own else document)
        for unmarked in missing.pop((source, line.key), ()) if missing else ():
            collector.add(line.where, unmarked, maybe_seen=True)
    draft = collector.draft()
    draft = (
        draft if rows and plain(rows.source or "source") != "source" else pass_on_provenance(draft)
    )
    if not len(draft.relations):
        draft.abstain_on_relations()
    return draft


def _with_own_keys(document: Document, keys: dict[str, Any], where: str) -> Document:
    """`agreement`, `gold` and `covers`, from the cells of one of our own tables."""
    kinds: dict[str, Any] = {
        "agreement": float,
        "gold": bool,
        "covers": list[tuple[Offset, Offset]],
    }
    given = {key: as_score(own) if key == "agreement" else own for key, own in keys.items()}
    try:
        return replace(
            document, **{key: Record(where, own).typed(kinds[key]) for key, own in given.items()}
        )
    except InputError:
        return replace(document, metadata={**document.metadata, **keys})


def _with_texts(
    lines: list[Line], records: Sequence[Record], collector: Collector
) -> list[tuple[Line, Text]]:
    given = collector.options.text
    missing = next((own for own in lines if own.text is None and not own.tokens), None)
    if missing and given is None:
        keys = next(own.value for own in records if own.where == missing.where)
        raise InputError(
            f"{missing.where}: the text is missing. {advice('text', keys)}, or supply it with "
            "--text."
        )
    if missing and given and "custom_id" in records[0].value and in_order(list(records)) == records:
        is_numbered = in_order(list(records[::-1])) == records
        if not (is_numbered or given.documents["id"].is_in([str(own.id) for own in lines]).any()):
            raise InputError(
                f"{missing.where}: {given.origin.name} has no text with the id {missing.id}. A "
                "batch's results come in any order, so give each text its custom_id as its id."
            )
    own = [
        " ".join(line.tokens) if line.text is None and line.tokens else line.text for line in lines
    ]
    texts = collector.texts(
        [(line.where, line.id, text) for line, text in zip(lines, own, strict=True)]
    )
    return [
        (line, Text(text, line.tokens, line.text is None and bool(line.tokens)))
        for line, text in zip(lines, texts, strict=True)
    ]


def _missing_rows(
    listed: list[tuple[Line, str, Answer | None]], given: Corpus | None
) -> dict[tuple[Any, Any], list[Document]]:
    """A table of entities has no row where a source found nothing, so it may have seen those.

    They are listed under the source and the id or text that they follow, or `None` at the start.
    """
    missing = defaultdict[tuple[Any, Any], list[Document]](list)
    if not all(answer and answer.items for *_, answer in listed):
        return missing
    texts = {line.key: (line.id, text) for line, text, _ in listed}
    if given is not None and all(line.text is None and line.id is not None for line, *_ in listed):
        rows = given.documents["id", "text"].iter_rows()
        texts = {id: texts.get(id, (id, text)) for id, text in rows if id} | texts
    held = dict.fromkeys((line.source, line.key) for line, *_ in listed)
    for source, count in Counter(source for source, _ in held).items():
        last, name = None, None if source is None else str(source)
        for key, (id, text) in texts.items() if 2 * count >= len(texts) > _FEW else ():
            if (source, key) in held:
                last = key
            else:
                missing[source, last].append(Document(text, None, id=id, source=name))
    return missing


def read_reply(text: str, reply: Any, where: str, notices: Notices) -> Document:
    """One reply, as the model or its API gave it."""
    collector, finder = Collector(ReadOptions()), Finder(text)
    first, *_ = [Reply(reply)] if isinstance(reply, str) else replies_in(reply)
    answer = answer_in(first, text, Lister(Fields(), finder.has), finder.has)
    placer = Placer(Text(text), finder, where, collector)
    placer.place(answer, choose_reading([Text(text)], [placed_items(answer)]))
    notices.extend(collector.notices)
    entities = placer.entities and [
        Entity(own.start, own.end, own.label, score=own.score, attributes=own.attributes or {})
        for own in placer.entities
    ]
    metadata = answer.other_keys if answer else {}
    return Document(text, entities, placer.relations, metadata=metadata, covers=placer.covers)


def _read(path: Path, options: ReadOptions, is_reply: bool = False) -> Draft:
    if is_reply and not re.match(r"\s*(?:```\w*\s*)?[{\[]|\s*$", head_of(path).lstrip("\ufeff")):
        records = [Record(f"{path}:1", {"response": read_text(path)})]
    else:
        records = read_records(path, is_log=is_reply)
    draft = parse(records, options, is_reply)
    draft.files = (path,)
    return draft


def _is_inline(path: Path) -> bool:
    is_alone = path.is_file() and not path.with_suffix(".ann").exists()
    return is_alone and bool(_INLINE.search(head_of(path)))


def _read_inline(path: Path, options: ReadOptions) -> Draft:
    collector, (text, items) = Collector(options), without_tags(read_text(path))
    entities = [
        Entity(own.start or 0, own.end or 0, collector.label(own.label, str(path), NO_LABEL))
        for own in items
    ]
    collector.add(str(path), Document(text, entities, id=path.stem))
    draft = collector.draft()
    draft.files = (path,)
    draft.abstain_on_relations()
    return draft


FORMAT = Format("records", (), lambda _: False, _read, None, claims, parse)
LLM = Format(
    "llm",
    (),
    lambda _: False,
    partial(_read, is_reply=True),
    None,
    claims_reply,
    partial(parse, is_reply=True),
)
INLINE = Format("inline", (), _is_inline, _read_inline)
