"""Generates large sources with known error rates, as JSON Lines. They are the same each time.

A document is groups of five made-up words; four groups by default. Half of the groups start with an
entity of one or two words. A source misses 15% of those, gives 5% another label, makes 8% a word
longer, and marks a false one in 5% of the groups. Neighbouring entities are linked.
"""

import numpy as np
import polars as pl

GROUPS, GROUP, WORD = 4, 5, 6
LABELS = pl.Series(["A", "B", "C"])
BLOCK = 50_000


def make_block(number, groups=GROUPS, size=BLOCK):
    """Documents, and for each group its entity's label (or -1) and length."""
    random = np.random.default_rng([0, number])
    label = np.where(
        random.random((size, groups)) < 0.5, random.integers(3, size=(size, groups)), -1
    )
    length = random.integers(1, 3, (size, groups))
    digits = (9999 ** random.random((size, groups, GROUP))).astype(int)
    letters = np.full((size, groups, GROUP, WORD), ord(" "), np.uint8)
    is_telling = (np.arange(GROUP) < length[..., None]) & (label[..., None] >= 0)
    is_telling &= random.random((size, groups, 1)) < 0.7
    letters[..., 0] = np.where(is_telling, ord("a") + label[..., None], ord("w"))
    for place in range(4):
        letters[..., 4 - place] = ord("0") + digits // 10**place % 10
    texts = pl.Series(letters.reshape(size, -1).view(f"S{groups * GROUP * WORD}").ravel())
    ids = pl.Series(np.arange(size) + number * size).cast(pl.String)
    return pl.DataFrame({"id": "d" + ids, "text": texts.cast(pl.String)}), label, length


def annotated(documents, label, length, random=None):
    """The documents with the truth, or with one source's errors."""
    offset = np.zeros_like(label)
    if random is not None:
        draws = random.random((4, *label.shape))
        label = np.where((draws[0] < 0.05) & (label >= 0), (label + 1) % 3, label)
        label, length = np.where(draws[1] < 0.15, -1, label), length + (draws[2] < 0.08)
        is_false = (draws[3] < 0.05) & (label < 0)
        label = np.where(is_false, random.integers(3, size=label.shape), label)
        offset = is_false * random.integers(3, size=label.shape)
    doc, group = np.nonzero(label >= 0)
    start = (group * GROUP + offset[doc, group]) * WORD
    columns = {
        "doc": doc,
        "group": group,
        "start": start,
        "end": start + length[doc, group] * WORD - 1,
    }
    marks = pl.DataFrame(columns).with_columns(label=LABELS.gather(label[doc, group]))
    place = pl.int_range(pl.len())
    link = pl.struct(head=place, tail=place + 1, label=pl.lit("next"))
    lists = marks.group_by("doc").agg(
        entities=pl.struct("start", "end", "label"),
        relations=link.filter(pl.col("group").diff(-1) == -1),
    )
    table = documents.with_columns(doc=place).join(lists, "doc", "left", maintain_order="left")
    return table.drop("doc").with_columns(pl.col("entities", "relations").fill_null([]))


def write_systems(folder, size, count=5, groups=GROUPS):
    """Each source is one file. Every other one has its documents in another order."""
    folder.mkdir()
    paths = [folder / f"system{number}.jsonl" for number in range(count)]
    blocks = range(max(size // BLOCK, 1))
    for number, path in enumerate(paths):
        with path.open("wb") as file:
            for block in blocks[:: -1 if number % 2 else 1]:
                table = annotated(
                    *make_block(block, groups, min(size, BLOCK)),
                    np.random.default_rng([1 + number, block]),
                )
                table.sample(fraction=1, shuffle=number % 2 == 1, seed=number).write_ndjson(file)
    return paths


def write_crowd(folder, size, workers, each=5):
    path = folder / "crowd.jsonl"
    with path.open("wb") as file:
        for block in range(size // BLOCK):
            truth, random = make_block(block), np.random.default_rng([1, block])
            steps = random.integers(1, workers // each, (each, BLOCK))
            for worker in (random.integers(workers, size=BLOCK) + steps.cumsum(axis=0)) % workers:
                name = "w" + pl.Series(worker).cast(pl.String)
                annotated(*truth, random).with_columns(source=name).write_ndjson(file)
    return path


def write_truth(path, size, groups=GROUPS, among=BLOCK):
    """That of the first documents `among` so many."""
    annotated(*make_block(0, groups, min(among, BLOCK))).head(size).write_ndjson(path)
    return path
