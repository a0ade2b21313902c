"""PubTator: a title line, an abstract line, and a row for each mention and relation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from spanvote.corpus import Corpus, Document, Entity, Relation
from spanvote.corpus.draft import Draft
from spanvote.corpus.properties import IDENTIFIER, identifier_name
from spanvote.errors import InputError, excerpt
from spanvote.io.base import Feature, Format, ReadOptions, Rendered, Target
from spanvote.io.files import first_line, read_rows
from spanvote.io.formats import concepts, losses
from spanvote.io.formats.collector import Collector
from spanvote.notices import Notices

_PASSAGE = re.compile(r"([^|\t]+)\|([taTA])\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"[0-9]{1,9}")
_MENTION_COLUMNS = (IDENTIFIER, "parts")
_NOVEL = "novel"
_CONCEPTS = ("head_identifier", "tail_identifier")
"""The concepts that a relation names, where they are only part of its ends' ids."""
_CELL = re.compile(r"\S+(?: \S+)*")
_BREAKS = re.compile("[\r\n]")


@dataclass
class _Article:
    where: str
    id: str
    passages: list[str] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    links: list[tuple[str, list[str]]] = field(default_factory=list)


def recognises(path: Path) -> bool:
    return path.is_file() and bool(_PASSAGE.match(first_line(path)))


def read(path: Path, options: ReadOptions) -> Draft:
    collector, articles = Collector(options), list[_Article]()
    latest: dict[str, _Article] = {}
    for line, row in read_rows([path]).select("line", "row").iter_rows():
        where, row = f"{path}:{line}", row.lstrip("\ufeff")
        if passage := _PASSAGE.fullmatch(row):
            name = passage[1].strip()
            if passage[2].lower() == "t" or name not in latest:
                articles.append(_Article(where, name))
                latest[name] = articles[-1]
            latest[name].passages.append(passage[3])
            continue
        name, *cells = (cell.strip() for cell in row.rstrip().split("\t"))
        is_mention = len(cells) >= 4 and all(map(_OFFSET.fullmatch, cells[:2]))
        if not (is_mention or (len(cells) >= 3 and not _OFFSET.fullmatch(cells[0]))):
            raise InputError(
                f"{where}: expected ID|t|title, ID|a|abstract, or ID, start, end, text and label "
                f"split by tabs: {excerpt(row)}"
            )
        if name not in latest:
            raise InputError(f"{where}: no line before this one has the title of {name}.")
        if is_mention:
            start, end, mention, label, *more = cells
            known = _attributes(more, _MENTION_COLUMNS, where, collector.notices)
            entity = Entity(int(start), int(end), label, text=mention, attributes=known)
            latest[name].entities.append(entity)
        else:
            latest[name].links.append((where, cells))
    for article in articles:
        text = "\n".join(article.passages if article.passages[-1] else article.passages[:-1])
        relations = list(_relations(article, collector.notices))
        collector.add(article.where, Document(text, article.entities, relations, id=article.id))
    draft = collector.draft()
    draft.files = (path,)
    if not len(draft.relations):
        draft.abstain_on_relations()
    return draft


def _attributes(
    cells: list[str], names: tuple[str, ...], where: str, notices: Notices
) -> dict[str, str]:
    if any(cells[len(names) :]):
        notices.add("columns-not-read", where)
    return {name: cell for name, cell in zip(names, cells, strict=False) if cell}


def _relations(article: _Article, notices: Notices) -> Iterator[Relation]:
    first = concepts.FirstMentions(article.entities)
    for where, (label, head, tail, *more) in article.links:
        match first.find(head), first.find(tail):
            case int(head_row), int(tail_row):
                notices.add("concept-relation", where)
                attributes = _attributes(more, (_NOVEL,), where, notices)
                for name, concept, row in zip(
                    _CONCEPTS, (head, tail), (head_row, tail_row), strict=True
                ):
                    if concept != concepts.identifier_of(article.entities[row]):
                        attributes[name] = concept
                is_score = re.fullmatch(r"[0-9]*\.[0-9]+", attributes.get(_NOVEL, ""))
                score = float(attributes.pop(_NOVEL)) if is_score else None
                yield Relation(head_row, tail_row, label, score=score, attributes=attributes)
            case _:
                notices.add("concept-without-mention", where)


def render(corpus: Corpus, target: Target) -> Rendered:
    corpus = losses.without_gaps(corpus, target.notices)
    losses.count_unanswered(corpus, target.notices)
    blocks = (
        "".join(f"{row}\n" for row in _rows(document, number, corpus, target.notices))
        for number, document in enumerate(corpus)
    )
    holds: frozenset[Feature] = frozenset({"relations", "attributes", "relation attributes", "id"})
    return Rendered({target.path: "".join(f"{block}\n" for block in blocks)}, holds)


def _rows(document: Document, number: int, corpus: Corpus, notices: Notices) -> Iterator[str]:
    def lose(code: str, lost: bool) -> None:
        if lost:
            notices.add(code, corpus.describe(number))

    given = str(number + 1 if document.id is None else document.id)
    name = re.sub(r"[|\s\ufeff]", "_", given) or "_"
    lose("id-changed", name != given)
    title, _, abstract = document.text.partition("\n")
    title, abstract = _BREAKS.sub(" ", title), _BREAKS.sub(" ", abstract)
    is_whole = document.text == (f"{title}\n{abstract}" if abstract else title)
    lose("abstract-line-ends", not is_whole)
    yield f"{name}|t|{title}"
    yield f"{name}|a|{abstract}"

    def cells(annotation: Entity | Relation, names: tuple[str, ...]) -> list[str]:
        given = [annotation.attributes.get(name) for name in names]
        kept = [own if isinstance(own, str) and _CELL.fullmatch(own) else "" for own in given]
        lose("attributes-without-column", len(annotation.attributes) > sum(map(bool, kept)))
        return kept

    entities = []
    for entity in document.entities or ():
        key = identifier_name(entity.attributes) or IDENTIFIER
        lose("identifier-renamed", key != IDENTIFIER)
        concept, parts = cells(entity, (key, *_MENTION_COLUMNS[1:]))
        mention = re.sub(r"\s", " ", entity.text or "")
        row = name, entity.start, entity.end, mention, entity.label, concept, *[parts] * bool(parts)
        yield "\t".join(map(str, row))
        entities.append(Entity(entity.start, entity.end, "", attributes={IDENTIFIER: concept}))
    first = concepts.FirstMentions(entities)
    for link in document.relations:
        *named, novel = cells(link, (*_CONCEPTS, _NOVEL))
        head, tail = (
            own if first.find(own) is not None else concepts.identifier_of(entities[end])
            for own, end in zip(named, (link.head, link.tail), strict=True)
        )
        if head and tail and not _OFFSET.fullmatch(link.label):
            moves = (first.find(head), first.find(tail)) != (link.head, link.tail)
            lose("relation-moved", moves)
            yield "\t".join([name, link.label, head, tail, *[novel] * bool(novel)])
        else:
            lose("relation-without-identifier", True)


FORMAT = Format("pubtator", (".pubtator",), recognises, read, render)
