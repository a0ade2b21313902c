"""What single decisions are worth, with gold standing in for the person.

decisions.py           on the fitting parts, of which half is decided and half is scored
decisions.py --test    decides the fitting parts and scores the test parts, with the targets
decisions.py --gold    finds entities of the fitting parts that were changed on purpose
decisions.py --speed   the time from a decision to the next place, on 10,000 documents
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from data import SETS, WIDE
from targets import check, finish
from trial import corpora, read

import spanvote
from spanvote.adjudicate.log import DecisionLog
from spanvote.adjudicate.session import Queue, Session
from spanvote.adjudicate.snapshot import Snapshot
from spanvote.io.decisions import ChosenEntity, Decision
from spanvote.io.sources import Loader
from spanvote.pipeline.options import Options

DECISIONS, ROUNDS = 100, 4
CHANGED = 0.05


def marks(document):
    return {(own.start, own.end, own.label) for own in document.entities or ()}


def f1(snapshot, truth):
    (part,) = snapshot.parts
    ids, names = part.batch.alignment.documents["id"].to_list(), part.votes.labels.names
    rows = np.flatnonzero(part.chosen[: part.size])
    columns = (own[rows].tolist() for own in (part.doc, part.start, part.end, part.marks.label))
    found = {
        (ids[d], a, b, names[n]) for d, a, b, n in zip(*columns, strict=True) if ids[d] in truth
    }
    true = {(name, *own) for name, document in truth.items() for own in marks(document)}
    return 2 * len(found & true) / (len(found) + len(true))


def queue(snapshot, truth):
    """The open places of entities in these documents."""
    ids = snapshot.parts[0].batch.alignment.documents["id"].gather(snapshot.table["doc"])
    table = snapshot.table.with_columns(id=ids)
    return table.filter("is_open", ~pl.col("is_relation"), pl.col("id").is_in(list(truth)))


def decided(places, truth):
    """The person keeps the true entities that the place touches."""
    for name, start, end in places["id", "start", "end"].iter_rows():
        document = truth[name]
        true = [
            ChosenEntity(*own) for own in sorted(marks(document)) if own[0] < end and start < own[1]
        ]
        yield Decision([(start, end)], true).record(document.id, document.text, True)


def after(sources, first, truth, count):
    snapshot, records = first, []
    for step in range(1, ROUNDS + 1):
        records += decided(
            queue(snapshot, truth).head(count * step // ROUNDS - len(records)), truth
        )
        snapshot = Snapshot(sources, Options(), [*records], False)
    return snapshot


def by_id(documents):
    return {str(own.id): own for own in documents}


def learning(is_test):
    print("| Set | Before | 100 decisions | Disputed places | Share of the gain from a fifth |")
    print("|---|---|---|---|---|")
    rows = []
    for name in WIDE:
        data = SETS[name]
        fit = list(read(data.fit))
        halves = fit[: len(fit) // 2], fit[len(fit) // 2 :]
        known, scored = map(by_id, (fit, read(data.test)) if is_test else halves)
        sources = Loader().source_set(data.sources)
        first = Snapshot(sources, Options(), [], False)
        before, taught = f1(first, scored), f1(after(sources, first, known, DECISIONS), scored)
        places = queue(first, scored)
        fifth = f1(after(sources, first, scored, len(places) // 5), scored) - before
        whole = f1(Snapshot(sources, Options(), [*decided(places, scored)], False), scored) - before
        rows.append((before, taught, fifth, whole))
        print(
            f"| {name} | {before:.3f} | {taught:.3f} | {len(places):,} | {fifth / whole:.0%} |",
            flush=True,
        )
    before, taught, fifth, whole = np.mean(rows, axis=0)
    print(f"| Mean | {before:.3f} | {taught:.3f} | | {fifth / whole:.0%} |")
    check(not is_test or taught - before >= 0.03, "100 decisions gain 0.03")
    check(not is_test or fifth / whole >= 0.55, "a fifth gives 55% of the gain")


def spoiled(documents, random):
    """With some entities dropped, relabelled or a word longer; and where those are."""
    labels, places, result = sorted({own[2] for each in documents for own in marks(each)}), [], []
    for document in documents:
        entities = []
        for own in document.entities:
            way = random.integers(3) if random.random() < CHANGED else None
            end = f"{document.text} ".find(" ", own.end + 1)
            places += [(str(document.id), own.start, own.end)] * (way is not None)
            if way == 0 and len(labels) > 1:
                entities.append(
                    replace(own, label=random.choice([n for n in labels if n != own.label]).item())
                )
            elif way == 1 and end > 0:
                entities.append(spanvote.Entity(own.start, end, own.label))
            elif way is None:
                entities.append(own)
        result.append(replace(document, entities=entities, relations=()))
    return result, places


def gold_errors():
    print("| Set | By the merge's doubt | By a count of votes |\n|---|---|---|")
    rows = []
    for name in WIDE:
        data = SETS[name]
        gold, changed = spoiled(list(read(data.fit)), np.random.default_rng(0))
        snapshot = Snapshot(Loader().source_set(data.sources), Options(gold=gold), [], True)
        tables = []
        for part in snapshot.parts:
            votes = part.batch.votes
            share = np.append(votes.support(votes.active) / votes.present(votes.active).clip(1), 0)
            doubt = np.abs(share[part.given] - part.chosen)[: part.size]
            count = np.bincount(part.place[: part.size], doubt, len(part.table))
            ids = part.batch.alignment.documents["id"].gather(part.table["doc"])
            tables.append(
                part.table.with_columns(count=count, id=ids).filter(~pl.col("is_relation"))
            )
        table, size = pl.concat(tables), round(CHANGED * sum(len(own.entities) for own in gold))
        shares = []
        for column in ("errors", "count"):
            first = (
                table.sort(column, descending=True, maintain_order=True)
                .head(size)["id", "start", "end"]
                .rows()
            )
            found = [any(i == d and a < e and s < b for d, s, e in first) for i, a, b in changed]
            shares.append(np.mean(found))
        rows.append(shares)
        print(f"| {name} | {shares[0]:.0%} | {shares[1]:.0%} |", flush=True)
    print("| Mean | {:.0%} | {:.0%} |".format(*np.mean(rows, axis=0)))


def speed(folder):
    def many(corpus):
        own = list(corpus)
        copies = ((n, own[n % len(own)]) for n in range(10_000))
        return [replace(each, id=n, text=f"{each.text} ({n})") for n, each in copies]

    sources = {name: many(own) for name, own in corpora(*SETS["conll03-systems"].sources).items()}
    session = Session(Loader().source_set(sources), Options(), DecisionLog(folder / "d.jsonl"))
    times, place = [], session.next(Queue())["place"]
    for _ in range(100):
        time.sleep(0.2)
        start = time.perf_counter()
        session.decide(place.key, place.decision(place.versions[0]))
        place = session.next(Queue())["place"]
        times.append(1000 * (time.perf_counter() - start))
    session.close()
    print(
        "Median {:.0f} ms, 95% within {:.0f} ms, at most {:.0f} ms".format(
            *np.quantile(times, [0.5, 0.95, 1])
        )
    )
    check(np.quantile(times, 0.95) <= 100, "the next place within 100 ms")


if __name__ == "__main__":
    if "--gold" in sys.argv:
        gold_errors()
    elif "--speed" in sys.argv:
        with tempfile.TemporaryDirectory() as temporary:
            speed(Path(temporary))
    else:
        learning("--test" in sys.argv)
    finish()
