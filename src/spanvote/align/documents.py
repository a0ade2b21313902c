"""Decides which documents are the same across inputs.

The functions pass along one table, `copies`, with a row for each document of each input:
`input` (a source or gold; 0 is the one with the most documents), `file`, `tokenised`, `id`, `text`,
and `key`, a number for the text with blanks and composition set aside. An input's rows are
together and in file order. Finding that two texts are versions of one gives them one `key`.
"""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from spanvote.align.similarity import are_versions
from spanvote.arrays import Ints, number_rows
from spanvote.corpus.text import text_key


def text_keys(texts: pl.Series) -> pl.Series:
    """Number the texts so that equal ones share a number, whatever their order."""
    distinct = (
        texts.unique().to_frame("text").with_columns(key=text_key(pl.col("text")).rank("dense"))
    )
    return texts.to_frame("text").join(distinct, on="text", maintain_order="left")["key"]


def match_documents(copies: pl.DataFrame) -> pl.DataFrame:
    """Add `doc`, which copies of one document share, and `by_word`, which tells how to align."""
    copies = copies.with_row_index("row").with_columns(own_key="key", by_word=False)
    copies = _with_id_spaces(copies)
    copies = _join_versions_by_place(copies)
    copies = _join_versions_by_id(copies)
    # Within a space, ids keep equal texts apart. Across spaces, repeats of a text match in order.
    repeat = pl.int_range(pl.len()).over("input", "name", "key")
    copies = copies.with_columns(repeat=repeat)
    space, name, key, repeats = (
        copies[column].to_numpy() for column in ("space", "name", "key", "repeat")
    )
    member, first = number_rows(space, name, key, repeats)
    members = pl.DataFrame({"row": first, "space": space[first], "key": key[first]})
    turn = members.select(pl.col("row").rank("ordinal").over("space", "key")).to_series().to_numpy()
    return copies.with_columns(doc=number_rows(key[first], turn)[0][member])


def _with_id_spaces(copies: pl.DataFrame) -> pl.DataFrame:
    """Add `space`, which inputs with shared ids have in common, and `name`, a number for the id.

    An input's ids are not shared if one of them stands for a text that the other input has under
    another id. That happens where each file numbers its own documents.
    """
    copies = copies.with_columns(name=pl.col("id").rank("dense").fill_null(0))
    named = copies.filter(pl.col("name") > 0).select("input", "file", "name", "key")
    leaders = named.group_by("name").agg(pl.col("input", "key").first().name.prefix("lead_"))
    met = named.join(leaders, on="name").filter(pl.col("input") != pl.col("lead_input"))
    differing = met.join(
        named, left_on=["lead_input", "name", "key"], right_on=["input", "name", "key"], how="anti"
    )
    clashes = [
        differing.join(named, left_on=held, right_on=["input", "key"], how="semi").join(
            named, left_on=[*held, "name"], right_on=["input", "key", "name"], how="anti"
        )["input"]
        for held in (["lead_input", "key"], ["input", "lead_key"])
    ]
    renumbered = pl.concat(clashes).implode()
    met = met.filter(~pl.col("input").is_in(renumbered) & ~pl.col("lead_input").is_in(renumbered))
    links = met.select("input", "lead_input").unique()
    # A worker whose documents nobody else saw still has the ids of the file that holds them all.
    in_file = named.select("input", "file").unique().filter(~pl.col("input").is_in(renumbered))
    sharing = links.join(in_file, on="input").join(
        in_file, left_on=["lead_input", "file"], right_on=["input", "file"]
    )
    fellows = in_file.join(sharing.group_by("file").agg(pl.col("lead_input").min()), on="file")
    ends = pl.concat([links, fellows.select("input", "lead_input")]).to_numpy().T
    size = int(copies["input"].to_numpy().max(initial=0)) + 1
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(size, size))
    space = connected_components(graph, directed=False)[1][copies["input"].to_numpy()]
    without_id = size + pl.col("input")
    return copies.with_columns(
        space=pl.when(pl.col("name") > 0).then(pl.Series(space)).otherwise(without_id)
    )


def _join_versions_by_place(copies: pl.DataFrame) -> pl.DataFrame:
    """Without shared ids, give a changed text the key that the largest input has in its place."""
    lead = copies.filter(pl.col("input") == 0)
    if not len(lead):
        return copies
    strange = ~pl.col("key").is_in(lead["key"].implode()) & (pl.col("space") != lead["space"][0])
    inputs = copies.with_columns(strange=strange).filter(pl.col("strange").any().over("input"))
    key, by_word = copies["key"].to_numpy().copy(), np.zeros(len(copies), bool)
    for other in inputs.partition_by("input"):
        rows = other["row"].to_numpy()
        if _same_tokens(other, lead):
            strangers = places = np.flatnonzero(other["strange"])
            by_word[rows[strangers]] = by_word[places] = True
        else:
            strangers, places = _between_same_neighbours(other, lead)
        key[rows[strangers]] = lead["key"].to_numpy()[places]
    return copies.with_columns(key=key, by_word=by_word)


def _same_tokens(other: pl.DataFrame, lead: pl.DataFrame) -> bool:
    """Whether two token files agree in every sentence's length, and in half of the tokens."""
    if len(other) != len(lead) or not (other["tokenised"][0] and lead["tokenised"][0]):
        return False
    own, leading = (table["text"].str.to_lowercase().str.split(" ") for table in (other, lead))
    if not own.list.len().equals(leading.list.len()):
        return False
    equal = own.explode() == leading.explode()
    return 2 * equal.sum() >= len(equal)


def _between_same_neighbours(other: pl.DataFrame, lead: pl.DataFrame) -> tuple[Ints, Ints]:
    """Pair up nearly equal texts that fill the same gap between documents that both inputs hold."""
    if 2 * other["strange"].sum() > len(other):
        return np.empty(0, int), np.empty(0, int)
    place = pl.int_range(pl.len())
    places = lead.select("key", turn=place.over("key"), place=place)
    table = other.with_columns(own=place, turn=place.over("key"))
    table = table.join(places, on=["key", "turn"], how="left", maintain_order="left")
    shift = pl.col("place") - pl.col("own")
    table = table.with_columns(
        before=shift.forward_fill().fill_null(0),
        after=shift.backward_fill().fill_null(len(lead) - len(other)),
    )
    table = table.filter(pl.col("strange") & (pl.col("before") == pl.col("after")))
    rows, targets = table["own"].to_numpy(), (table["own"] + table["before"]).to_numpy()
    pairs = zip(table["text"], lead["text"].gather(targets), strict=True)
    alike = np.array([are_versions(*pair) for pair in pairs], bool)
    # A text that the input also holds unchanged, and as often as the lead does, is taken.
    keys, own_keys = lead["key"].to_numpy(), other["key"].to_numpy()
    size = int(max(keys.max(), own_keys.max())) + 1
    alike &= (np.bincount(own_keys, minlength=size) < np.bincount(keys, minlength=size))[
        keys[targets]
    ]
    return rows[alike], targets[alike]


def _join_versions_by_id(copies: pl.DataFrame) -> pl.DataFrame:
    """Give nearly equal texts with one id the key of the commonest of them."""
    named = copies.filter(pl.col("name") > 0)
    named = named.filter(pl.col("key").n_unique().over("space", "name") > 1)
    named = named.filter(pl.len().over("input", "name") == 1)
    versions = (
        named.group_by("space", "name", "key")
        .agg(pl.col("text").min(), pl.len())
        .sort("len", "key", descending=[True, False])
        .with_columns(pl.col("key", "text").first().over("space", "name").name.prefix("usual_"))
        .filter(pl.col("key") != pl.col("usual_key"))
    )
    if not len(versions):
        return copies
    alike = [are_versions(*pair) for pair in versions.select("text", "usual_text").iter_rows()]
    versions = versions.filter(pl.Series(alike)).select("space", "name", "key", "usual_key")
    copies = copies.join(versions, on=["space", "name", "key"], how="left", maintain_order="left")
    # An input outside the space may hold the rarer version, and must follow it to its new key.
    moved = copies.group_by("key").agg(
        pl.col("usual_key").min().alias("new_key"),
        pl.col("space").filter(pl.col("usual_key").is_not_null()).min().alias("moved_in"),
    )
    stays = copies.filter(pl.col("usual_key").is_null()).select("key", moved_in="space").unique()
    moved = moved.drop_nulls().join(stays, on=["key", "moved_in"], how="anti")
    copies = copies.join(moved, on="key", how="left", maintain_order="left")
    return copies.with_columns(key=pl.coalesce("usual_key", "new_key", "key"))
