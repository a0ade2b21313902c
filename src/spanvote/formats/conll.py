"""CoNLL columns: one token a line with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, expand, mask_of, offsets, run_starts
from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.corpus.fragments import Fragments
from spanvote.corpus.schema import PROPERTIES
from spanvote.corpus.text import BLANKS, Texts
from spanvote.formats.base import Format, ReadOptions, Rendered, Target
from spanvote.formats.files import join_lines, place_of, read_rows, refuse_rows
from spanvote.notices import Notices, Place

# The prefixes of an entity's first, middle, last and only token. Lower case marks a prefix that
# is written only where it separates neighbours with the same label.
SCHEMES = {
    "iob2": "BIIB",
    "bio": "BIIB",
    "iob1": "bIIb",
    "ioe2": "IIEE",
    "ioe1": "IIee",
    "bioes": "BIES",
    "iobes": "BIES",
    "bilou": "BILU",
    "bmes": "BMES",
    "io": "IIII",
}
_TAG = r"(?i)^(?:O|[BIELSUMW](?:[-_].+)?)$"
_MARKER = "-DOCSTART-"
_UNTYPED_LABEL = "ENTITY"


def recognises(path: Path) -> bool:
    if not path.is_file() or path.with_suffix(".ann").exists():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        rows = [row.split() for row in islice(file, 200) if row.strip() and row[0] != "#"]
    # Prose has a word like "o" or "I" here and there, but no tag in the same place on every line.
    tags = Counter(
        (len(row), column)
        for row in rows
        for column, cell in enumerate(row)
        if column and re.match(_TAG, cell)
    )
    has_tag = any(re.fullmatch(r"O|(?i:[BISU]-.+)", cell) for row in rows for cell in row[1:])
    return has_tag and 2 * max(tags.values(), default=0) > len(rows)


def _split(rows: pl.DataFrame) -> pl.DataFrame:
    row = pl.col("row").str.strip_chars_end(" \t").str.strip_chars_start("\ufeff")
    tabbed = row.str.split("\t").list.eval(pl.element().str.strip_chars(" "))
    cells = pl.when(row.str.contains("\t")).then(tabbed).otherwise(row.str.extract_all("[^ ]+"))
    return rows.with_columns(cells=cells, row=row)


def _tag_column(tokens: pl.DataFrame, path: Path, notices: Notices) -> tuple[int, bool]:
    """The last column of tags, and whether they are bare labels with no prefix."""
    width = tokens["cells"].list.len().mode().max()
    assert isinstance(width, int)
    wrong = pl.col("cells").list.len() != max(width, 2)
    problem = f"expected {max(width, 2)} columns with a token and its tag, split by tabs or spaces"
    refuse_rows(tokens, wrong, [path], problem)
    columns = {column: tokens["cells"].list.get(column) for column in range(1, width)}
    tags = {column: int(cells.str.contains(_TAG).sum()) for column, cells in columns.items()}
    last = columns[width - 1]
    if (
        tags[width - 1] < len(last)
        and (last == "O").any()
        and not last.str.contains("^.[-_]").any()
    ):
        return width - 1, True
    likely = [column for column, count in tags.items() if 2 * count > len(tokens)] or [width - 1]
    column = likely[-1]
    wrong = ~pl.col("cells").list.get(column).str.contains(_TAG)
    refuse_rows(tokens, wrong, [path], f"expected a tag like O or B-PER in column {column + 1}")
    if any(tags[other] == len(tokens) and (columns[other] != "O").any() for other in likely[:-1]):
        notices.remark("file with several columns of tags, the last one read", str(path))
    return column, False


def _entities(tokens: pl.DataFrame, notices: Notices, place: Place) -> tuple[Ints, Ints]:
    """The first and last token of each entity. One rule reads every scheme."""
    prefix, label = pl.col("prefix"), pl.col("label")
    follows = (label == label.shift()) & (pl.col("doc") == pl.col("doc").shift())
    follows = (follows & prefix.shift().is_in(["B", "I", "M"])).fill_null(False)
    opens = (prefix != "O") & (prefix.is_in(["B", "S", "U", "W"]) | ~follows)
    flags = tokens.select(opens=opens, inside=prefix != "O", follows=follows, begins=prefix == "B")
    opened, inside, followed, begins = (column.to_numpy() for column in flags)
    if (begins & ~followed).any():  # so this is neither IOB1 nor a scheme without B
        stray = opened & tokens["prefix"].is_in(["I", "M", "E", "L"]).to_numpy()
        notices.count("tag that continues nothing, read as the start of an entity", stray, place)
    closed = inside & np.append(opened[1:] | ~inside[1:], True)[: len(inside)]
    return np.flatnonzero(opened), np.flatnonzero(closed)


def _rows_with_context(path: Path) -> pl.DataFrame:
    """The rows that hold tokens, each with its `sentence`, and the `id` and `document` it has."""
    rows = _split(read_rows([path]))
    row, cells = pl.col("row"), pl.col("cells")
    width = rows.filter(~row.str.starts_with("#"))["cells"].list.len().mode().max()
    # `#` is also a token, so a comment is a row that does not look like the others.
    like_token = cells.list.slice(1).list.eval(pl.element().str.contains(_TAG)).list.any()
    like_token |= row.str.contains("\t")
    like_token &= cells.list.len() == (width or cells.list.len())
    comment = row.str.starts_with("#") & (row.str.contains(r"^# *\w[\w. ]* = ") | ~like_token)
    marker = (cells.list.first() == _MARKER) | comment & row.str.contains(r"^# *newdoc\b")
    sentence_id = row.str.extract(r"^# *sent_id *= *(.+)$")
    opens = (pl.col("line").diff() != 1) | marker.shift() | sentence_id.is_not_null()
    name = row.str.extract(r"^# *newdoc +id *= *(.+)$").fill_null(marker.cum_sum().cast(pl.String))
    return (
        rows.with_columns(
            sentence=opens.fill_null(True).cum_sum(),
            id=sentence_id,
            document=pl.when(marker).then(name).forward_fill(),
        )
        .with_columns(pl.col("id").forward_fill().over("sentence"))
        .filter(~comment & ~marker)
    )


def _tokens(path: Path, notices: Notices) -> pl.DataFrame:
    rows = _rows_with_context(path)
    column, bare = _tag_column(rows, path, notices) if len(rows) else (1, False)
    cell = pl.col("cells").list.get
    ordinal = (pl.int_range(pl.len()).over("sentence") + 1).cast(pl.String)
    numbered = column > 1 and rows.select((cell(0) == ordinal).mean() > 0.9).item()
    tag = cell(column)
    rows = rows.with_columns(
        token=cell(int(numbered)),
        prefix=pl.when(tag == "O").then(tag).otherwise(pl.lit("I"))
        if bare
        else tag.str.head(1).str.to_uppercase(),
        label=tag if bare else tag.str.slice(2).replace("", _UNTYPED_LABEL),
    )
    blank = rows["token"].str.strip_chars(BLANKS) == ""
    notices.count("row with a blank token, skipped", blank, place_of(rows, [path]))
    return rows.filter(~blank).with_columns(doc=pl.col("sentence").rle_id())


def read(path: Path, options: ReadOptions) -> Draft:
    notices = Notices()
    tokens = _tokens(path, notices)
    first, last = _entities(tokens, notices, place_of(tokens, [path]))
    doc = tokens["doc"].to_numpy()
    sizes = tokens["token"].str.len_chars().to_numpy().astype(np.int64)
    start = offsets(sizes + 1)[:-1]
    start -= start[run_starts(doc)][doc]
    documents = tokens.group_by("doc", maintain_order=True).agg(
        pl.col("id", "document").first(), text=pl.col("token").str.join(" ")
    )
    metadata = [
        name and [{"name": "document", "value": msgspec.json.encode(name).decode()}]
        for name in documents["document"]
    ]
    return Draft(
        documents.with_columns(metadata=pl.Series(metadata, dtype=PROPERTIES)),
        tokens[first].select("doc", "label"),
        Fragments(np.arange(len(first)), start[first], start[last] + sizes[last]),
        pl.DataFrame(schema={"head": pl.Int32, "tail": pl.Int32, "label": pl.String}),
        place_of(tokens[first], [path]),
        str,
        layout="tokens",
        files=(path,),
        notices=notices,
    )


def _flat_entities(corpus: Corpus, texts: Texts, notices: Notices) -> pl.DataFrame:
    """The entities that tags can hold, with positions. Of two that overlap, the outer one stays."""
    origin = pl.Series(texts.starts[corpus.entities["doc"].to_numpy()])
    table = corpus.entities.with_columns(pl.col("start", "end") + origin)

    def drop(lost: pl.Series, kind: str) -> pl.DataFrame:
        notices.count(kind, lost, lambda row: corpus.describe(table["doc"][row]))
        return table.filter(~lost)

    table = drop(table["fragments"].is_not_null(), "entity with gaps, not written")
    table = table.sort("start", "end", "score", "label", descending=[False, True, True, False])
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    lost = np.zeros(len(table), bool)
    lost[1:] = start[1:] < np.maximum.accumulate(end)[:-1]
    # An entity may overlap only ones that were dropped themselves.
    reach = 0
    for row in np.flatnonzero(lost | np.roll(lost, -1)):
        lost[row] = start[row] < reach
        reach = reach if lost[row] else end[row]
    return drop(pl.Series(lost), "entity that overlaps another, not written")


def _tags(entities: pl.DataFrame, tokens: Fragments, scheme: str) -> tuple[Ints, pl.Series, Bools]:
    """The tokens inside entities with their tags, and which entities touch one of their label."""
    first = tokens.start.searchsorted(entities["start"].to_numpy())
    after = tokens.start.searchsorted(entities["end"].to_numpy())
    label = entities["label"].cast(pl.String)
    alike = entities.select((pl.col("doc").diff() == 0) & (label == label.shift())).to_series()
    joins_previous = alike.fill_null(False).to_numpy() & (first == np.roll(after, 1))
    entity, token = expand(first, after)
    is_first, is_last = token == first[entity], token == after[entity] - 1
    position = np.select([is_first & is_last, is_first, is_last], [3, 0, 2], 1)
    prefix = np.array(list(SCHEMES[scheme]))[position]
    needless = (prefix == "b") & ~joins_previous[entity]
    needless |= (prefix == "e") & ~np.roll(joins_previous, -1)[entity]
    prefixes = pl.Series(np.where(needless, "I", prefix), dtype=pl.String).str.to_uppercase()
    return token, prefixes + "-" + label.gather(entity), joins_previous


def _cut_tokens(
    texts: Texts, entities: pl.DataFrame, corpus: Corpus, notices: Notices
) -> Fragments:
    """The words, cut further at the edges of entities. Each is owned by its document."""
    whole = Fragments(np.arange(len(corpus)), texts.starts, texts.starts + texts.lengths)
    words = whole.cut_at(~texts.visible)
    markers = words.start[(texts.slices(words.start, words.end) == _MARKER).to_numpy()]
    cuts = np.union1d(np.union1d(entities["start"], entities["end"]), markers + 1).astype(np.int64)
    cuts = cuts[texts.visible[cuts] & texts.visible[cuts - 1]]
    notices.count(
        "word cut in two at the edge of an entity",
        np.ones(len(cuts), bool),
        lambda row: corpus.describe(int(texts.text_at(cuts)[row])),
    )
    start = np.union1d(words.start, cuts)
    return Fragments(texts.text_at(start), start, np.union1d(words.end, cuts))


def render(corpus: Corpus, target: Target) -> Rendered:
    notices = target.notices
    by_suffix = target.path.suffix.lower().removeprefix(".")
    scheme = (target.scheme or (by_suffix if by_suffix in SCHEMES else "iob2")).lower()
    answered = corpus.documents["answered"].to_numpy()
    notices.count("document that nobody annotated, not written", ~answered, corpus.describe)
    corpus = corpus.take(np.flatnonzero(answered))
    texts = Texts(corpus.documents["text"])
    entities = _flat_entities(corpus, texts, notices)
    tokens = _cut_tokens(texts, entities, corpus, notices)
    empty = ~mask_of(tokens.owner, len(corpus))
    notices.count("document with no text, not written", empty, corpus.describe)
    respaced = corpus.documents["text"].str.contains(rf"[{BLANKS}&&[^ ]]|^ | $|  ")
    notices.count("document whose spacing is lost", respaced & ~pl.Series(empty), corpus.describe)

    tagged, tags, joined = _tags(entities, tokens, scheme)
    if scheme == "io":
        kind = "entity that IO tags cannot part from the one before it"
        notices.count(kind, joined, lambda row: corpus.describe(entities["doc"][row]))
    tags = pl.repeat("O", len(tokens.owner), eager=True).scatter(tagged, tags)
    sentences = tokens.join_by_owner(texts.slices(tokens.start, tokens.end) + "\t" + tags, "\n")
    markers = _markers(corpus.take(np.flatnonzero(~empty)), notices)
    content = join_lines(markers + sentences + "\n")
    return Rendered({target.path: content}, frozenset({"metadata"}))


def _markers(corpus: Corpus, notices: Notices) -> pl.Series:
    """What goes before each sentence: a marker where the key `document` changes."""
    is_document = pl.element().struct.field("name") == "document"
    document = pl.col("metadata").list.filter(is_document).list.first().struct.field("value")
    starts = document.ne_missing(document.shift())
    # Markers have no names, so only a running number survives.
    survives = document.eq_missing(pl.format('"{}"', starts.cum_sum()))
    table = corpus.documents.select(
        marker=pl.when(starts).then(pl.lit(f"{_MARKER}\tO\n\n")).otherwise(pl.lit("")),
        lost=pl.col("metadata").list.len().fill_null(0) > survives,
    )
    notices.count("set of a document's other keys, not written", table["lost"], corpus.describe)
    return table["marker"]


FORMAT = Format(
    "conll", (".conll", ".iob", *(f".{name}" for name in SCHEMES)), recognises, read, render
)
