"""Entities as one tag for each token, in any scheme, for the formats that store tokens."""

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, expand, mask_of, offsets
from spanvote.corpus import Corpus
from spanvote.corpus.draft import Draft
from spanvote.io.base import NO_LABEL, Target
from spanvote.io.formats.tokenising import cut_tokens, fit_tokens
from spanvote.notices import Notices, Place
from spanvote.text.fragments import Fragments
from spanvote.text.texts import BLANKS, Texts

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
TAG = r"(?i)^(?:O|[BIELSUMW](?:[-_].+)?)$"
_SUFFIXED = r"(?i)^(.+)[-_]([BIELSUM])$"
_NUMBER = r"^[-+]?[0-9.]+$"
MARKER = "-DOCSTART-"


def usual_spelling(tags: pl.Series) -> pl.Series:
    """With `O` for a zero among names, and `B-PER` for `PER-B`."""
    if (is_zero := tags == "0").any() and not tags.filter(~is_zero).str.contains(_NUMBER).any():
        tags = tags.replace("0", "O")
    inside = tags.filter(tags.str.to_uppercase() != "O")
    is_suffixed = inside.str.contains(_SUFFIXED).all() and not inside.str.contains(TAG).all()
    return tags.str.replace(_SUFFIXED, "${2}-${1}") if is_suffixed else tags


def are_bare(tags: pl.Series) -> bool:
    """Whether they are labels with no prefix."""
    return not tags.str.contains(TAG).all() and not tags.str.contains("^.[-_]").any()


def tagged_entities(
    doc: pl.Series, tags: pl.Series, place: Place, notices: Notices
) -> pl.DataFrame:
    """The `first` token, `last` token and `label` of each entity."""
    tag, bare = pl.col("tag"), are_bare(tags)
    tokens = pl.DataFrame({"doc": doc, "tag": tags}).with_columns(
        prefix=pl.when(tag == "O").then(tag).otherwise(pl.lit("I"))
        if bare
        else tag.str.head(1).str.to_uppercase(),
        label=tag if bare else tag.str.slice(2).replace("", NO_LABEL),
    )
    first, last = _entities(tokens, notices, place)
    return pl.DataFrame({"first": first, "last": last, "label": tokens["label"].gather(first)})


def tagged_draft(
    documents: pl.DataFrame,
    tokens: pl.DataFrame,
    entities: pl.DataFrame,
    place: Place,
    notices: Notices,
) -> Draft:
    """tokens: `doc`, `token`, and whether a `space` follows in the text, as it does by default."""
    doc, first, last = (
        own.to_numpy() for own in (tokens["doc"], entities["first"], entities["last"])
    )
    sizes = tokens["token"].str.len_chars().to_numpy().astype(np.int64)
    start = offsets(sizes + (tokens["space"].to_numpy() if "space" in tokens else 1))[:-1]
    start -= start[doc.searchsorted(doc)]
    draft = Draft(
        documents,
        entities.select("label", doc=doc[first]),
        Fragments(np.arange(len(first)), start[first], start[last] + sizes[last]),
        pl.DataFrame(schema={"head": pl.Int32, "tail": pl.Int32, "label": pl.String}),
        lambda row: place(int(first[row])),
        str,
        layout="tokens",
        notices=notices,
    )
    draft.abstain_on_relations()
    return draft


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
        notices.count("tag-without-start", stray, place)
    closed = inside & np.append(opened[1:] | ~inside[1:], True)[: len(inside)]
    return np.flatnonzero(opened), np.flatnonzero(closed)


def tokens_and_entities(
    corpus: Corpus, target: Target, nests: bool = False
) -> tuple[Texts, Fragments, pl.DataFrame]:
    """With positions. The entities that do not fit, and whatever else is lost, are counted."""
    texts, notices = Texts(corpus.documents["text"]), target.notices
    tokens = _without_markers(cut_tokens(corpus, texts, target.tokenizer), texts, corpus, notices)
    entities = _fitting_entities(corpus, texts, tokens, nests, notices)
    respaced = corpus.documents["text"].str.contains(rf"[{BLANKS}&&[^ ]]|^ | $|  ").to_numpy()
    touching = tokens.owner[1:][tokens.start[1:] == tokens.end[:-1]]
    notices.count("spacing-lost", respaced | mask_of(touching, len(corpus)), corpus.describe)
    return texts, tokens, entities


def tag_tokens(corpus: Corpus, scheme: str, target: Target) -> pl.DataFrame:
    """Each token's `doc`, `token` and `tag`."""
    scheme, notices = scheme.lower(), target.notices
    texts, tokens, entities = tokens_and_entities(corpus, target)
    tagged, tags, joined = _tags(entities, tokens, scheme)
    if scheme == "io":
        notices.count("entities-joined", joined, lambda row: corpus.describe(entities["doc"][row]))
    tags = pl.repeat("O", len(tokens.owner), eager=True).scatter(tagged, tags)
    words = texts.slices(tokens.start, tokens.end)
    return pl.DataFrame({"doc": tokens.owner, "token": words, "tag": tags})


def _fitting_entities(
    corpus: Corpus, texts: Texts, tokens: Fragments, nests: bool, notices: Notices
) -> pl.DataFrame:
    """Of two that overlap, the outer one stays unless the format `nests` them."""
    origin = pl.Series(texts.starts[corpus.entities["doc"].to_numpy()])
    table = corpus.entities.with_columns(pl.col("start", "end") + origin)

    def drop(lost: pl.Series, code: str) -> pl.DataFrame:
        notices.count(code, lost, lambda row: corpus.describe(table["doc"][row]))
        return table.filter(~lost)

    table = drop(table["fragments"].is_not_null(), "gaps-not-written")
    table = drop(pl.Series(~fit_tokens(table, tokens)), "misfit-not-written")
    if nests:
        return table
    table = table.sort("start", "end", "score", "label", descending=[False, True, True, False])
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    lost = np.zeros(len(table), bool)
    lost[1:] = start[1:] < np.maximum.accumulate(end)[:-1]
    # An entity may overlap only ones that were dropped themselves.
    reach = 0
    for row in np.flatnonzero(lost | np.roll(lost, -1)):
        lost[row] = start[row] < reach
        reach = reach if lost[row] else end[row]
    return drop(pl.Series(lost), "overlap-not-written")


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


def _without_markers(
    tokens: Fragments, texts: Texts, corpus: Corpus, notices: Notices
) -> Fragments:
    """A reader would take such a token for the start of a document."""
    long = np.flatnonzero(tokens.end - tokens.start == len(MARKER))
    rows = long[(texts.slices(tokens.start[long], tokens.end[long]) == MARKER).to_numpy()]
    notices.count(
        "marker-cut", rows >= 0, lambda row: corpus.describe(int(tokens.owner[rows[row]]))
    )
    cuts = tokens.start[rows] + 1
    owner, start = (
        np.insert(tokens.owner, rows, tokens.owner[rows]),
        np.insert(tokens.start, rows + 1, cuts),
    )
    return Fragments(owner, start, np.insert(tokens.end, rows, cuts))
