"""Finds the documents that are only passages of a longer one, and their places in it.

Passages are sentences, windows, chunks and cut-off texts. Offsets count the characters of a text's
key, so that blanks and letter case make no difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from spanvote.align.chaining import find_chains, is_windowed
from spanvote.align.documents import Fetch
from spanvote.align.neighbours import Neighbours
from spanvote.align.parents import NAMED, PARENT, TURN
from spanvote.arrays import (
    Bools,
    Ints,
    find_sorted,
    incidence,
    mask_of,
    row_numbers,
    run_starts,
)
from spanvote.text.search import Strings
from spanvote.text.texts import folded_key

_SLICE = 200_000
_DISTINCTIVE, _SHORTEST_ALONE = 20, 10
"""From so many letters and digits, a text that occurs once is placed at once, and last of all."""
_MOST_CHAINED_INPUTS = 3
_TILED, _TRUSTED = 0.8, 0.8


def place_passages(copies: pl.DataFrame, fetch: Fetch) -> pl.DataFrame:
    """Give each passage the `doc` and `key` of its document, and its `offset` and `extent` there.

    Also adds `leads`, for the copies that may supply the document's text, and `is_ambiguous`.
    `copies` are matched, and have `length`, `votes` (a source's) and `is_text` (from `--text`).
    """
    none = pl.lit(None, pl.Int32)
    copies = copies.with_columns(offset=none, extent=none, leads=True, is_ambiguous=False)
    holders = _holders(copies)
    is_open = _may_be_passage_or_host(copies, holders, fetch)
    if not is_open.any():
        return copies
    search = _Search(copies, is_open, holders, fetch)
    places = search.place()
    for _ in range(_MOST_CHAINED_INPUTS):
        if not search.chain(places):
            break
        places = search.place()
    return search.applied(copies, places)


def _holders(copies: pl.DataFrame) -> sparse.csr_array:
    """Documents × inputs: the sources that hold each, or else the other inputs that do."""
    doc, input, votes = (copies[name].to_numpy() for name in ("doc", "input", "votes"))
    size = int(doc.max(initial=-1)) + 1
    counts = votes | ~mask_of(doc[votes], size)[doc]
    return incidence(doc[counts], input[counts], (size, int(input.max(initial=0)) + 1))


def _may_be_passage_or_host(copies: pl.DataFrame, holders: sparse.csr_array, fetch: Fetch) -> Bools:
    """The two have no holder in common, which rules out most documents without reading them."""
    is_lead = np.arange(holders.shape[1]) == np.argmax(holders.sum(axis=0))
    leading = copies["input"].to_numpy().searchsorted(np.argmax(is_lead) + np.arange(2))
    if is_windowed(fetch, copies[slice(*leading)]):
        return np.ones(holders.shape[0], bool)
    outside = ~(holders @ is_lead)
    elsewhere = outside @ holders
    return outside | (holders @ elsewhere.astype(np.int32) < elsewhere.sum())


@dataclass(frozen=True)
class _Places:
    """For each copy: the row of its host among the texts, or -1, and where it lies in it."""

    host: Ints
    start: Ints
    end: Ints
    is_ambiguous: Bools

    def copy(self) -> "_Places":
        return _Places(*(own.copy() for own in vars(self).values()))


class _Search:
    """Works on the open documents. Each is a row of `keys`, and so is each chain that it makes."""

    def __init__(
        self, copies: pl.DataFrame, is_open: Bools, holders: sparse.csr_array, fetch: Fetch
    ) -> None:
        self._docs, self._all_holders = np.flatnonzero(is_open), holders
        self._sizes = np.zeros(len(is_open))
        self._sizes[copies["doc"]] = copies["length"]
        columns = "place", "input", "space", "doc", "own_key", "is_gold", "is_text"
        own = copies.select(columns).with_row_index().filter(is_open[copies["doc"].to_numpy()])
        own = own.with_columns(row=self._docs.searchsorted(own["doc"]))
        ranked = own.sort(
            "row", ~pl.col("is_gold"), -pl.len().over("row", "own_key").cast(pl.Int32), "own_key"
        )
        usual = ranked["index"].filter(run_starts(ranked["row"].to_numpy()))
        own = own.with_columns(is_usual=pl.col("index").is_in(usual.implode()))
        own = pl.concat(_described(part, fetch) for part in own.iter_slices(_SLICE))
        self._usual = own.filter("is_usual").sort("row").select("key", "index", "space", "parent")
        self._keys = self._usual.drop_in_place("key")
        self._copies, self._holders = own.drop("key"), holders[self._docs]
        self._row = own["row"].to_numpy()
        self._strings = Strings(self._keys)
        self._found = self._strings.find(self._keys)
        none = np.zeros(len(own), np.int64)
        self._chained = _Places(none - 1, none, none, none > 0).copy()

    def place(self) -> _Places:
        """The inputs with the longest texts go first, so that no passage becomes a host."""
        places, lengths = self._chained.copy(), self._keys.str.len_chars().to_numpy()
        is_host = ~mask_of(self._row[places.host >= 0], len(lengths))
        string, host, offset = self._occurrences(lengths, is_host)
        first = find_sorted(self._strings.first, string[run_starts(string)])
        is_host[first[0][self._apart(first[0], host[run_starts(string)][first[1]])]] = False
        named = self._named_hosts(lengths, is_host)
        is_text = mask_of(self._row[self._copies["is_text"].to_numpy()], len(lengths))
        may_move = mask_of(string, len(lengths))[self._strings.first[self._row]] | (named >= 0)
        found = string, host, offset
        for rows in self._inputs(lengths, may_move):
            is_needed = mask_of(places.host[places.host >= 0], len(lengths)) | is_text
            rows = rows[(places.host[rows] < 0) & ~is_needed[self._row[rows]]]
            found = (*(own[is_host[found[1]]] for own in found),)  # type: ignore[assignment]
            self._place_input(rows, found, np.where(is_host[named], named, -1)[rows], places)
            is_host[self._row[rows[places.host[rows] >= 0]]] = False
        return places

    def chain(self, places: _Places) -> bool:
        """Join the passages of one input where nobody holds the whole, if any can be joined."""
        is_left = (places.host < 0) & ~self._copies["is_text"].to_numpy()
        lengths = self._keys.str.len_chars().to_numpy()
        for _, rows in zip(
            range(_MOST_CHAINED_INPUTS), self._inputs(lengths, is_left), strict=False
        ):
            rows = rows[self._chained.host[rows] < 0]
            others = mask_of(self._row[is_left], len(lengths))
            others[self._row[rows]] = False
            own = self._copies[rows].with_columns(
                key=self._keys.gather(self._row[rows]),
                is_left=is_left[rows],
                is_host=mask_of(places.host[places.host >= 0], len(lengths))[self._row[rows]],
            )
            chains = find_chains(own, self._keys.filter(others))
            if len(chains.keys):
                self._add_chains(
                    self._row[rows[chains.member]], chains.chain, chains.offset, chains.keys
                )
                return True
        return False

    def applied(self, copies: pl.DataFrame, places: _Places) -> pl.DataFrame:
        own, is_passage = self._copies, places.host >= 0
        index, count = own["index"].to_numpy(), len(self._docs)
        is_usual, own_key = own["is_usual"].to_numpy(), own["own_key"].to_numpy()
        doc, key = (copies[name].to_numpy().copy() for name in ("doc", "key"))
        docs = np.append(self._docs, len(self._sizes) + np.arange(len(self._keys) - count))
        keys, versions = np.zeros((2, len(docs)), key.dtype)
        keys[self._row], versions[self._row[is_usual]] = key[index], own_key[is_usual]
        opens = (self._chained.host >= 0) & (places.start == 0)
        keys[places.host[opens]] = key[index[opens]]
        moved, host = index[is_passage], places.host[is_passage]
        doc[moved], key[moved] = docs[host], keys[host]
        leads = np.ones(len(copies), bool)
        leads[index] = np.where(
            is_passage,
            is_usual & (self._chained.host >= 0),
            ~mask_of(host, len(docs))[self._row] | (own_key == versions[self._row]),
        )
        return copies.with_columns(
            copies["offset"].clone().scatter(moved, places.start[is_passage]),
            copies["extent"].clone().scatter(moved, places.end[is_passage]),
            doc=(np.cumsum(mask_of(doc, int(docs.max()) + len(self._sizes))) - 1)[doc].astype(
                np.int32
            ),
            key=key,
            leads=leads,
            is_ambiguous=mask_of(index[places.is_ambiguous], len(copies)),
        )

    def _add_chains(self, rows: Ints, chain: Ints, offset: Ints, keys: pl.Series) -> None:
        size, (member, copy) = len(self._keys), find_sorted(rows, np.sort(self._row))
        copy = np.argsort(self._row, kind="stable")[copy]
        self._chained.host[copy], self._chained.start[copy] = size + chain[member], offset[member]
        self._chained.end[copy] = (offset + self._keys.gather(rows).str.len_chars().to_numpy())[
            member
        ]
        held = incidence(chain, rows, (len(keys), size)).astype(np.int32) @ self._holders
        held.data = held.data == np.bincount(chain)[row_numbers(held)]
        held.eliminate_zeros()
        self._holders = sparse.vstack([self._holders, held], "csr")
        string, text, start = self._strings.find(keys)
        self._found = (*map(np.append, self._found, (string, text + size, start)),)  # type: ignore[assignment]
        self._keys = pl.concat([self._keys, keys])

    def _apart(self, first: Ints, second: Ints) -> Bools:
        """Whether two rows have no holder in common."""
        return np.diff(self._holders[first].multiply(self._holders[second]).indptr) == 0

    def _occurrences(self, lengths: Ints, is_host: Bools) -> tuple[Ints, Ints, Ints]:
        """Those of each string in a text that it could be a passage of, in order."""
        string, host, offset = self._found
        order = np.argsort(-np.diff(self._holders.indptr)[: len(self._docs)], kind="stable")
        least_held = np.zeros(len(self._docs), np.int64)
        least_held[self._strings.first[order]] = order
        rows = np.flatnonzero(
            is_host[host] & (lengths[string] < lengths[host] + (host >= len(order)))
        )
        turn = np.append(self._usual["index"], len(self._copies) + np.arange(len(lengths)))
        rows = rows[self._apart(least_held[string[rows]], host[rows])]
        rows = rows[np.lexsort((offset[rows], turn[host[rows]], string[rows]))]
        return string[rows], host[rows], offset[rows]

    def _named_hosts(self, lengths: Ints, is_host: Bools) -> Ints:
        """For each copy, the longest text that has its id or that of its parent, or -1."""
        own = self._copies.select("id", "parent", "row", length=lengths[self._row])
        hosts = own.filter(is_host[self._row]).drop_nulls("id").sort("length", "row")
        hosts = hosts.unique("id", keep="last")
        by_parent, by_id = (
            pl.col(name).replace_strict(hosts["id"], hosts["row"], default=None)
            for name in ("parent", "id")
        )
        host = own.select(pl.coalesce(by_parent, by_id, "row")).to_series().to_numpy().astype(int)
        fits = lengths[host] > lengths[self._row]
        fits[fits] = self._apart(self._row[fits], host[fits])
        return np.where(fits, host, -1)

    def _inputs(self, lengths: Ints, among: Bools) -> Iterator[Ints]:
        """The copies of each input that has any of these, in the order of their text."""
        own = self._copies.select("input", "parent", "turn", length=lengths[self._row], among=among)
        own = own.with_row_index().filter(pl.col("among").any().over("input"))
        parts = own.partition_by("input")
        for part in sorted(parts, key=lambda part: -part["length"].to_numpy().mean()):
            is_numbered = part["parent"].count() == part["turn"].count() == len(part)
            order = part.sort("parent", "turn", maintain_order=True) if is_numbered else part
            yield order["index"].to_numpy().astype(np.int64)

    def _place_input(
        self, rows: Ints, found: tuple[Ints, Ints, Ints], named: Ints, places: _Places
    ) -> None:
        row, (strings, hosts, offsets) = self._row[rows], found
        string, keys = self._strings.first[row], self._keys.gather(row)
        first, length = strings.searchsorted(string), keys.str.count_matches(r"\w").to_numpy()
        count = strings.searchsorted(string, "right") - first
        own = Neighbours(keys, self._keys, named)

        is_sure = (count == 1) & (length >= _DISTINCTIVE)
        own.put(np.flatnonzero(is_sure), hosts[first[is_sure]], offsets[first[is_sure]])
        own.follow_names()
        own.fill_in_order(np.where(length >= _SHORTEST_ALONE, string, -1), found)
        placed = np.flatnonzero(own.host >= 0)
        placed = placed[self._apart(row[placed], own.host[placed])]
        placed = placed[
            self._is_no_chance(
                rows[placed], own.host[placed], named[placed], (own.end - own.start)[placed]
            )
        ]
        for mine, theirs in zip(
            vars(places).values(), (own.host, own.start, own.end), strict=False
        ):
            mine[rows[placed]] = theirs[placed]
        is_cut = len(placed) > 0 or count.all()
        places.is_ambiguous[rows] = (
            (own.host < 0) & (count > 1) & (length >= _SHORTEST_ALONE) & is_cut
        )

    def _is_no_chance(self, rows: Ints, host: Ints, named: Ints, length: Ints) -> Bools:
        """Which of one input's placed copies lie there because it cut the text in another way."""
        if not len(rows):
            return np.zeros(0, bool)
        agrees = host == named
        has_no_parent = self._copies["parent"].gather(rows).is_null().to_numpy()
        if agrees.mean() >= _TRUSTED:
            return agrees | has_no_parent
        # Where both number their parts in one scheme, another parent means another document.
        mine_ids, host_ids = self._copies[rows], self._usual[host.clip(0, len(self._usual) - 1)]
        differs = (mine_ids["space"] == host_ids["space"]) & (
            mine_ids["parent"] != host_ids["parent"]
        )
        is_other = differs.fill_null(False).to_numpy() & ~agrees & (host < len(self._usual))
        holders, number = self._all_holders, np.arange(self._all_holders.shape[1])
        other = np.argmax(self._holders[host].sum(axis=0))
        mine, theirs = (
            holders @ (number == own) for own in (self._copies["input"][int(rows[0])], other)
        )
        size = self._sizes[self._docs[self._row[rows]]].sum()
        if 2 * size >= min(self._sizes[mine & ~theirs].sum(), self._sizes[theirs & ~mine].sum()):
            return ~is_other
        whole = self._keys.gather(host).str.len_chars().to_numpy()
        is_tiled = np.bincount(host, length)[host] >= _TILED * whole
        return agrees | has_no_parent & is_tiled & (np.bincount(host)[host] > 1)


def _described(copies: pl.DataFrame, fetch: Fetch) -> pl.DataFrame:
    text = pl.when(copies["is_usual"]).then("text")
    return copies.hstack(
        fetch(copies).select(
            "id", key=folded_key(text), parent=PARENT, stated=pl.coalesce(NAMED, "id"), turn=TURN
        )
    )
