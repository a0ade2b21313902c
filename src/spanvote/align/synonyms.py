"""Finds labels that different sources give to the same things, such as PER and PERSON."""

import shlex
from typing import Any

import numpy as np
from scipy import sparse

from spanvote.align.alignment import Alignment
from spanvote.arrays import Ints, mask_of, number_rows
from spanvote.notices import Notices

_MOST = 0.6
_FEWEST = 3
_MOST_LABELS = 2000


def remark_on_synonyms(alignment: Alignment, notices: Notices) -> None:
    """Two labels are taken for one if no source uses both, and each mostly meets the other."""
    names, both = alignment.labels.names, (alignment.marks, alignment.gold)
    if len(names) > _MOST_LABELS:
        return
    options, sources = [], len(alignment.sources) + 1
    for of_relations in (False, True):
        label = np.concatenate([own.relation_label if of_relations else own.label for own in both])
        source = np.concatenate(
            [own.source[own.head] if of_relations else own.source for own in both]
        )
        cells = mask_of(source.astype(np.int64) * len(names) + label, sources * len(names))
        users = sparse.csr_array(cells.reshape(sources, len(names)), dtype=np.int32)
        used = users.sum(axis=0)
        apart = ((users.T @ users).toarray() == 0) & np.outer(used > 0, used > 0)
        if not apart.any():
            continue
        thing = np.concatenate([own.span for own in both])
        if of_relations:
            head = np.concatenate([own.span[own.head] for own in both])
            thing = number_rows(head, np.concatenate([own.span[own.tail] for own in both]))[0]
        marked = _table(thing, label, (int(thing.max()) + 1, len(names)))
        in_gold = users[[-1]].toarray()[0]
        ranks = [(-in_gold[own], -used[own], len(name), name) for own, name in enumerate(names)]
        for old, new in _renames((marked.T @ marked).toarray() * apart, users, names, ranks):
            options.append(f"--map {shlex.quote(f'{names[old]}={names[new]}')}")
    if options:
        notices.add("label-synonyms", " ".join(options))


def _table(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape).astype(np.int32)


def _renames(
    met: Ints, users: sparse.csr_array, names: tuple[str, ...], ranks: list[Any]
) -> list[tuple[int, int]]:
    """`met` counts the things that have both labels. The better ranked of two gives the name."""
    together = (users.T @ users).toarray() > 0
    renamed: dict[int, int] = {}
    pairs = sorted(np.argwhere(met).tolist(), key=lambda pair: ranks[pair[1]])
    for old, new in pairs:
        if old in renamed or new in renamed or ranks[new] >= ranks[old]:
            continue
        # Each is compared with the other's own label set, since there may be more than two sets.
        rivals = met[old, together[new]].sum(), met[new, together[old]].sum()
        short, long = sorted((names[old].lower(), names[new].lower()), key=len)
        is_plain = met[old, new] >= _FEWEST or long.startswith(short)
        if is_plain and met[old, new] >= _MOST * max(rivals):
            renamed[old] = new
    return sorted(renamed.items())
