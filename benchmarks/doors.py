"""Every Python verb, command and format, on 2,000 generated documents and on ten times as many."""

import tempfile
import time
import warnings
from pathlib import Path

import bulk
import spacy
from processes import command_cost
from targets import check, finish

import spanvote
from spanvote.io.formats.docbin import fixed_msgpack_hooks
from spanvote.io.reading import without_collection
from spanvote.io.registry import WRITTEN

SIZES = 2000, 20_000
ENDINGS = {"parquet": ".parquet", "spacy": ".spacy", "csv": ".csv", "tsv": ".tsv", "xlsx": ".xlsx"}
MOST_GROWTH, MOST_OVER_FLOOR = 15, 3
FLOORS = {
    "write() spacy": "spaCy alone, writing",
    "read() spacy": "spaCy alone, reading",
    **{
        f"from_frame() of {rows}, {kind}": "read() jsonl"
        for rows in ("entities", "documents")
        for kind in ("Polars", "pandas")
    },
}


def seconds(work, *arguments, **options):
    start = time.process_time()
    work(*arguments, **options)
    return time.process_time() - start


def write_with_spacy(documents, path):
    """The least that gives the same `Doc`s, with the same saving on srsly as in spanvote."""
    nlp, packed = spacy.blank("xx"), spacy.tokens.DocBin(store_user_data=True)
    with without_collection(), fixed_msgpack_hooks():
        for text, entities, user_data in documents:
            doc = nlp.tokenizer(text)
            doc.ents = doc.spans["sc"] = [doc.char_span(*own) for own in entities]
            doc.user_data = user_data
            packed.add(doc)
        packed.to_disk(path)


def read_with_spacy(path):
    with fixed_msgpack_hooks():
        for _ in spacy.tokens.DocBin().from_disk(path).get_docs(spacy.Vocab()):
            pass


def spacy_floors(corpus, folder):
    documents = [
        (doc.text, [(own.start_char, own.end_char, own.label_) for own in doc.ents], doc.user_data)
        for doc in spanvote.to_spacy(corpus)
    ]
    yield "spaCy alone, writing", seconds(write_with_spacy, documents, folder / "floor.spacy")
    yield "spaCy alone, reading", seconds(read_with_spacy, folder / "spacy.spacy")


def measure(folder, size):
    folder.mkdir()
    sources = bulk.write_systems(folder / "sources", size)
    gold, out = bulk.write_truth(folder / "gold.jsonl", 200, bulk.GROUPS, size), folder / "out"
    corpus, tagger = spanvote.read(sources[0]), folder / "tagger.json"
    spanvote.train([gold], workers=1).save(tagger)
    verbs = {
        "merge": (sources, {}),
        "score": (sources, {"gold": sources[0]}),
        "compare": (sources, {"gold": gold}),
        "agree": (sources, {}),
        "review": (sources, {}),
        "split": (sources[:1], {}),
        "stats": (sources[:1], {}),
    }
    for verb, (given, options) in verbs.items():
        yield (
            f"{verb}()",
            seconds(getattr(spanvote, verb), given if given[1:] else given[0], **options),
        )
        flags = [part for name, own in options.items() for part in (f"--{name}", own)]
        flags += ["-o", f"{out}-{verb}.jsonl"] * (verb in ("merge", "review", "split"))
        yield f"`{verb}`", command_cost(verb, *given, *flags)[0]
    yield "tag()", seconds(spanvote.tag, tagger, corpus)
    yield "`tag`", command_cost("tag", tagger, sources[0], "-o", f"{out}-tag.jsonl")[0]
    yield "`convert`", command_cost("convert", sources[0], "-o", f"{out}-convert.jsonl")[0]
    for rows in ("entities", "documents"):
        yield f"to_frame() of {rows}", seconds(spanvote.to_frame, corpus, rows=rows)
        for kind in ("Polars", "pandas"):
            frame = spanvote.to_frame(corpus, rows=rows, pandas=kind == "pandas")
            yield f"from_frame() of {rows}, {kind}", seconds(spanvote.from_frame, frame)
    for format in WRITTEN:
        path = folder / (format + ENDINGS.get(format, ".csv" * format.endswith("table")))
        yield f"write() {format}", seconds(spanvote.write, corpus, path, format=format)
        yield f"read() {format}", seconds(spanvote.read, path)
    yield from spacy_floors(corpus, folder)


def main(folder):
    warnings.simplefilter("ignore")
    dict(measure(folder / "imports", 300))
    small, large = (dict(measure(folder / str(size), size)) for size in SIZES)
    print("| CPU s | {:,} documents | {:,} |\n|---|---|---|".format(*SIZES))
    for name, own in small.items():
        print(f"| {name} | {own:.2f} | {large[name]:.2f} |")
        check(large[name] <= MOST_GROWTH * own + 0.1, f"{name} grows in step")
    print("\n| Job | Floor | Ratio |\n|---|---|---|")
    for name, floor in FLOORS.items():
        print(f"| {name} | {floor} | {(ratio := large[name] / large[floor]):.1f} |")
        check(ratio <= MOST_OVER_FLOOR, f"{name} within {MOST_OVER_FLOOR} × {floor}")
    finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
