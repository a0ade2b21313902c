"""The CHEMDNER tasks' two files: one with titles and abstracts, and one with their annotations."""

import re
from collections import defaultdict
from pathlib import Path

from spanvote.corpus import Document, Entity
from spanvote.corpus.draft import Draft
from spanvote.errors import InputError, excerpt, some_of
from spanvote.io.base import Format, ReadOptions
from spanvote.io.files import first_line, read_rows
from spanvote.io.formats.collector import Collector

_MENTION = re.compile(r"([^\t]+)\t([TAta])\t([0-9]{1,9})\t([0-9]{1,9})\t([^\t]*)\t([^\t]+)\s*")
_ARTICLE = re.compile(r"([^\t]+)\t([^\t]*)\t(.*)", re.DOTALL)


def _tables(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's files of texts, and those of annotations."""
    paths = [own for own in sorted(folder.iterdir()) if own.suffix.lower() in (".txt", ".tsv")]
    paths = [own for own in paths if own.is_file()]
    texts = [own for own in paths if _holds_texts(own)]
    return texts, [own for own in paths if _holds_annotations(own)] if texts else []


def _holds_annotations(path: Path) -> bool:
    return bool(_MENTION.fullmatch(first_line(path)))


def _holds_texts(path: Path) -> bool:
    is_named = re.search("abstracts|_text", path.stem.lower())
    return bool(is_named) and first_line(path).count("\t") == 2


def recognises(path: Path) -> bool:
    return (
        bool(_tables(path)[1]) if path.is_dir() else _holds_annotations(path) or _holds_texts(path)
    )


def _ids(path: Path) -> set[str]:
    return set(read_rows([path])["row"].str.extract(r"^([^\t]*)").str.strip_chars())


def _pair(path: Path) -> tuple[Path, Path | None]:
    """Either file, or their folder, leads to both."""
    texts, marks = _tables(path if path.is_dir() else path.parent)
    if not path.is_dir():
        texts, marks = (texts, [path]) if _holds_annotations(path) else ([path], marks)
    pairs = [(text, own) for text in texts for own in marks if _ids(own) & _ids(text)]
    if len(pairs) > 1:
        names = some_of(dict.fromkeys(own.name for _, own in pairs))
        raise InputError(f"{path}: there are several pairs of files. Give one of {names}.")
    if not pairs and texts != [path]:
        raise InputError(
            f"{path}: found no CHEMDNER texts for it. Put them beside the annotations, in a .txt "
            "or .tsv file with 'abstracts' in its name."
        )
    return pairs[0] if pairs else (path, None)


def _matches(path: Path, pattern: re.Pattern[str], columns: str) -> list[tuple[str, re.Match[str]]]:
    found = []
    for line, row in read_rows([path]).select("line", "row").iter_rows():
        if not (match := pattern.fullmatch(row)):
            raise InputError(f"{path}:{line}: expected {columns}, split by tabs: {excerpt(row)}")
        found.append((f"{path}:{line}", match))
    return found


def read(path: Path, options: ReadOptions) -> Draft:
    texts, marks = _pair(path)
    articles = _matches(texts, _ARTICLE, "an id, a title and an abstract")
    titles = {article[1].strip(): article[2] for _, article in articles}
    entities = defaultdict(list)
    columns = "an id, T or A, start, end, text and label"
    for where, row in _matches(marks, _MENTION, columns) if marks else ():
        if (name := row[1].strip()) not in titles:
            raise InputError(f"{where}: {texts} has no text with the id {name}.")
        shift = 0 if row[2].upper() == "T" else len(titles[name]) + 1
        entities[name].append(Entity(int(row[3]) + shift, int(row[4]) + shift, row[6], text=row[5]))
    collector = Collector(options)
    for where, article in articles:
        name, text = article[1].strip(), f"{article[2]}\n{article[3]}"
        collector.add(where, Document(text, entities[name] if marks else None, id=name))
    draft = collector.draft()
    draft.abstain_on_relations()
    draft.files = (texts, marks) if marks else (texts,)
    return draft


FORMAT = Format("chemdner", (), recognises, read)
