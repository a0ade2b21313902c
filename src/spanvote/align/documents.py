"""Decides which documents are the same across inputs.

The functions pass along one table, `copies`, with a row for each document of each input:
`part` (0, or a number that tells apart the partial records for one document),
`input` (a source or gold; 0 is the one with the most documents), `file`, `tokenised`,
`id` (a number from 1, or null), and `key`, a number for the text with blanks and composition set
aside. The inputs are in order, and so are the rows of each. The table may have tens of millions of
rows, so each step first picks out the few that are in doubt, and `fetch` supplies their texts.
Finding that two texts are versions of one gives them one `key`.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from spanvote.align.versions import are_versions
from spanvote.arrays import (
    Bools,
    Ints,
    bound_of,
    components,
    highest,
    lowest,
    mask_of,
    number_rows,
    occurrence,
    offsets,
    repeated_rows,
    run_starts,
    varying,
)
from spanvote.text.texts import text_key

Fetch = Callable[[pl.DataFrame], pl.DataFrame]
"""Gives the `id`, `text` and `metadata` of some rows of the copies."""
NAME = pl.col("id").fill_null(0)


def own_columns(copies: pl.DataFrame) -> pl.DataFrame:
    return copies


def match_documents(copies: pl.DataFrame, fetch: Fetch = own_columns) -> pl.DataFrame:
    """Add `doc`, which copies of one document share, and `by_word`, which tells how to align."""
    copies = copies.with_row_index("row").with_columns(own_key="key", by_word=False)
    copies = with_id_spaces(copies)
    copies = _join_versions_by_place(copies, fetch)
    copies = _join_versions_by_id(copies, fetch)
    key = copies["key"].to_numpy()
    rows = np.flatnonzero(_keys_of_several_documents(copies)[key])
    turn = _turns(copies.select("input", "space", "name", "key", "part")[rows])
    counts = highest(key[rows], turn, bound_of(key)) + mask_of(key, bound_of(key))
    doc = offsets(counts).astype(np.int32)[key]
    doc[rows] += turn
    return copies.with_columns(doc=doc)


def _keys_of_several_documents(copies: pl.DataFrame) -> Bools:
    """They are among those that an input repeats, or that have several ids."""
    input, name, key = (copies[column].to_numpy() for column in ("input", "name", "key"))
    repeated = mask_of(key[repeated_rows(input, key)], bound_of(key))
    return repeated | varying(key[name > 0], name[name > 0], len(repeated))


def _turns(copies: pl.DataFrame) -> Ints:
    """Which of the documents with its key each copy is.

    Within a space, ids keep equal texts apart. Across spaces, repeats of a text match in order.
    """
    input, space, name, key, part = (column.to_numpy() for column in copies)
    member, first = number_rows(space, name, key, occurrence(input, name, key, part))
    first, turn = np.sort(first), np.empty(len(first), np.int32)
    turn[member[first]] = occurrence(space[first], key[first])
    return turn[member]


def _join_versions_by_place(copies: pl.DataFrame, fetch: Fetch) -> pl.DataFrame:
    """Without shared ids, give a changed text the key that the largest input has in its place."""
    input, key = copies["input"].to_numpy(), copies["key"].to_numpy()
    lead = copies.head(int(input.searchsorted(0, "right")))
    if not len(lead):
        return copies
    strange = ~mask_of(key[: len(lead)], bound_of(key))[key]
    strange &= (copies["tokenised"] | (copies["space"] != lead["space"][0])).to_numpy()
    if not strange.any():
        return copies
    key, by_word, numbers = key.copy(), np.zeros(len(copies), bool), np.unique(input[strange])
    starts, ends = input.searchsorted(numbers), input.searchsorted(numbers, "right")
    for start, end in zip(starts, ends, strict=True):
        other = copies[start:end].with_columns(strange=strange[start:end])
        rows = other["row"].to_numpy()
        strangers: Ints = np.flatnonzero(other["strange"])
        if _same_tokens(other, lead, fetch):
            places = strangers
            by_word[rows[strangers]] = by_word[places] = True
        elif other["space"][0] != lead["space"][0] or other["name"].min() == 0:
            strangers, places = _between_same_neighbours(other, lead, fetch)
        else:
            continue
        key[rows[strangers]] = lead["key"].to_numpy()[places]
    return copies.with_columns(key=key, by_word=by_word)


def _same_tokens(other: pl.DataFrame, lead: pl.DataFrame, fetch: Fetch) -> bool:
    """Whether two token files agree in every sentence's length, and in half of the tokens."""
    if len(other) != len(lead) or not (other["tokenised"][0] and lead["tokenised"][0]):
        return False
    own, leading = (
        fetch(table)["text"].str.to_lowercase().str.split(" ") for table in (other, lead)
    )
    if not own.list.len().equals(leading.list.len()):
        return False
    equal = own.explode() == leading.explode()
    return 2 * equal.sum() >= len(equal)


def _between_same_neighbours(
    other: pl.DataFrame, lead: pl.DataFrame, fetch: Fetch
) -> tuple[Ints, Ints]:
    """Pair up nearly equal texts that fill the same gap between documents that both inputs hold."""
    if 2 * other["strange"].sum() > len(other):
        return np.empty(0, int), np.empty(0, int)
    place = pl.int_range(pl.len())
    places = lead.select("key", turn=occurrence(lead["key"].to_numpy()), leading=place)
    table = other.with_columns(own=place, turn=occurrence(other["key"].to_numpy()))
    table = table.join(places, on=["key", "turn"], how="left", maintain_order="left")
    shift = pl.col("leading") - pl.col("own")
    table = table.with_columns(
        before=shift.forward_fill().fill_null(0),
        after=shift.backward_fill().fill_null(len(lead) - len(other)),
    )
    table = table.filter(pl.col("strange") & (pl.col("before") == pl.col("after")))
    rows, targets = table["own"].to_numpy(), (table["own"] + table["before"]).to_numpy()
    pairs = zip(fetch(table)["text"], fetch(lead[targets])["text"], strict=True)
    alike = np.array([are_versions(*pair) for pair in pairs], bool)
    # A text that the input also holds unchanged, and as often as the lead does, is taken.
    keys, own_keys = lead["key"].to_numpy(), other["key"].to_numpy()
    size = int(max(keys.max(), own_keys.max())) + 1
    is_free = np.bincount(own_keys, minlength=size) < np.bincount(keys, minlength=size)
    alike &= is_free[keys[targets]]
    return rows[alike], targets[alike]


def with_several_texts(copies: pl.DataFrame) -> Bools:
    """Nearly every id has one text. This quickly finds the copies whose id has more."""
    name = copies["name"].to_numpy()
    return varying(name, copies["key"].to_numpy(), bound_of(name))[name] & (name > 0)


def _join_versions_by_id(copies: pl.DataFrame, fetch: Fetch) -> pl.DataFrame:
    """Give nearly equal texts with one id the key of the commonest of them."""
    named = copies.filter(with_several_texts(copies))
    if not len(named):
        return copies
    name = copies["name"].to_numpy()
    ids = mask_of(name, bound_of(name))[1:].sum()
    named = named.filter(pl.col("key").n_unique().over("space", "name") > 1)
    named = named.filter(pl.len().over("input", "name") == 1)
    versions = (
        named.with_columns(fetch(named)["text"])
        .group_by("space", "name", "key")
        .agg(pl.col("text").min(), pl.len())
        .sort("len", text_key(pl.col("text")), descending=[True, False])
        .with_columns(pl.col("key", "text").first().over("space", "name").name.prefix("usual_"))
        .filter(pl.col("key") != pl.col("usual_key"))
    )
    if not len(versions):
        return copies
    # Where most ids have one text, a single other word does not make another document.
    slips = int(2 * versions["name"].n_unique() <= ids or ids == 1)
    alike = [
        are_versions(own, usual, slips)
        for own, usual in versions.select("text", "usual_text").iter_rows()
    ]
    versions = versions.filter(pl.Series(alike)).select("space", "name", "key", "usual_key")
    rows = copies["key"].is_in(versions["key"].implode()).arg_true()
    own = copies.select("space", "name", "key")[rows]
    own = own.join(versions, on=["space", "name", "key"], how="left", maintain_order="left")
    # An input outside the space may hold the rarer version, and must follow it to its new key.
    moved = own.group_by("key").agg(
        pl.col("usual_key").min().alias("new_key"),
        pl.col("space").filter(pl.col("usual_key").is_not_null()).min().alias("moved_in"),
    )
    stays = own.filter(pl.col("usual_key").is_null()).select("key", moved_in="space").unique()
    moved = moved.drop_nulls().join(stays, on=["key", "moved_in"], how="anti")
    own = own.join(moved, on="key", how="left", maintain_order="left")
    keys = own.select(pl.coalesce("usual_key", "new_key", "key")).to_series()
    return copies.with_columns(copies["key"].clone().scatter(rows, keys))


def with_id_spaces(copies: pl.DataFrame) -> pl.DataFrame:
    """Add `space`, which inputs with shared ids have in common, and `name`, a number for the id.

    Copies without an id have the name 0, and a space for their input alone.
    """
    copies = copies.with_columns(name=NAME)
    input, file, name, key = (copies[own].to_numpy() for own in ("input", "file", "name", "key"))
    # Each copy is compared with the largest input that has its id, not with all of them.
    first = lowest(name, copies["row"].to_numpy(), bound_of(name))[name]
    lead_input, lead_key = input[first], key[first]
    del first
    meets = (name > 0) & (input != lead_input)
    rows = np.flatnonzero(meets & (key != lead_key))
    columns = copies.select("input", "name", "key")
    differing = columns[rows].with_columns(lead_input=lead_input[rows], lead_key=lead_key[rows])
    trusted = ~pl.col("input", "lead_input").is_in(_renumbered(differing, columns).implode())
    links = _distinct(meets, input=input, lead_input=lead_input).filter(pl.all_horizontal(trusted))
    within = _within_files(links, _distinct(name > 0, input=input, file=file))
    links, size = pl.concat([links, within.filter(pl.all_horizontal(trusted))]), bound_of(input)
    spaces = components(links["input"].to_numpy(), links["lead_input"].to_numpy(), size)
    shared, alone = np.array([spaces, size + np.arange(size)], np.min_scalar_type(2 * size))
    return copies.with_columns(space=np.where(name > 0, shared[input], alone[input]))


def _distinct(among: Bools, **columns: Ints) -> pl.DataFrame:
    """Neighbours are mostly equal, and leaving them out first saves hashing them."""
    changes = np.logical_or.reduce([run_starts(own) for own in (among, *columns.values())])
    return pl.DataFrame({name: own[changes & among] for name, own in columns.items()}).unique()


def _renumbered(met: pl.DataFrame, copies: pl.DataFrame) -> pl.Series:
    """The inputs that use an id for another text than its leader does, while one of the two texts
    turns up under a different id. That happens where each file numbers its own documents.

    met: the copies whose text differs from their leader's.
    """
    if not len(met):
        return met["input"]
    disputed = pl.concat([met["key"], met["lead_key"]]).implode()
    held = copies.filter(pl.col("key").is_in(disputed), pl.col("name") > 0)
    held = held.select("name", "key", holder="input").unique()
    differing = met.join(
        held, left_on=["lead_input", "name", "key"], right_on=["holder", "name", "key"], how="anti"
    )
    return pl.concat(
        differing.select("input", holder=holder, other=other, key=key)
        .unique()
        .join(held, on=["holder", "key"])
        .join(
            held, left_on=["other", "name", "key"], right_on=["holder", "name", "key"], how="anti"
        )
        .get_column("input")
        for holder, other, key in (
            ("lead_input", "input", "key"),
            ("input", "lead_input", "lead_key"),
        )
    )


def _within_files(links: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    """Where two sources of a file share ids, so does a worker whose documents only they saw."""
    inner = links.join(members, on="input").join(
        members, left_on=["lead_input", "file"], right_on=["input", "file"]
    )
    leaders = inner.group_by("file").agg(pl.col("lead_input").min())
    return members.join(leaders, on="file").select("input", "lead_input")
