"""Merges JSON Lines sources with a peer's defaults: `run.py PEER SOURCES OUTPUT`.

It runs in an environment of its own, without spanvote. Both peers work on token tags, so of a
source's overlapping entities they get the longest.
"""

import json
import re
import sys
from bisect import bisect_left, bisect_right


def read(path):
    """For each id: the text, its tokens' offsets, and each source's spans of tokens."""
    documents = {}
    with open(path, encoding="utf-8") as file:
        for record in map(json.loads, file):
            tokens = [token.span() for token in re.finditer(r"\w+|\S", record["text"])]
            _, _, sources = documents.setdefault(record["id"], (record["text"], tokens, {}))
            starts, ends = zip(*tokens, strict=True)
            spans = sources[record["source"]] = []
            for each in sorted(record["entities"], key=lambda own: own["start"] - own["end"]):
                first, after = bisect_right(ends, each["start"]), bisect_left(starts, each["end"])
                if first < after and all(after <= own[0] or own[1] <= first for own in spans):
                    spans.append((first, after, each["label"]))
    return documents


def dawid_skene(documents):
    import pandas
    from crowdkit.aggregation import DawidSkene

    rows, first_task, tasks = [], {}, 0
    for name, (_, tokens, sources) in documents.items():
        first_task[name] = tasks
        for source, spans in sources.items():
            tags = ["O"] * len(tokens)
            for start, end, label in spans:
                tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
            rows += [(tasks + place, source, tag) for place, tag in enumerate(tags)]
        tasks += len(tokens)
    table = pandas.DataFrame(rows, columns=["task", "worker", "label"])
    tags = DawidSkene().fit_predict(table).sort_index().tolist()
    return [
        spans_of(tags[first_task[name] : first_task[name] + len(tokens)])
        for name, (_, tokens, _) in documents.items()
    ]


def spans_of(tags):
    """An I tag that continues nothing starts an entity, as in the CoNLL scorer."""
    spans = []
    for place, tag in enumerate(tags):
        if tag.startswith("I-") and spans and spans[-1][1:] == [place, tag[2:]]:
            spans[-1][1] += 1
        elif tag != "O":
            spans.append([place, place + 1, tag[2:]])
    return spans


def skweak_hmm(documents):
    from skweak.generative import HMM
    from spacy.tokens import Doc, Span
    from spacy.vocab import Vocab

    vocab, docs, labels = Vocab(), [], set()
    for text, tokens, sources in documents.values():
        docs.append(doc := Doc(vocab, words=[text[start:end] for start, end in tokens]))
        for source, spans in sources.items():
            doc.spans[source] = [Span(doc, *span) for span in spans]
            labels.update(label for _, _, label in spans)
    model = HMM("merged", sorted(labels))
    model.fit(docs)
    return [[(s.start, s.end, s.label_) for s in model(doc).spans["merged"]] for doc in docs]


def main(peer, sources, output):
    documents = read(sources)
    merged = {"crowd-kit": dawid_skene, "skweak": skweak_hmm}[peer](documents)
    with open(output, "w", encoding="utf-8") as file:
        for (name, (text, tokens, _)), spans in zip(documents.items(), merged, strict=True):
            entities = [
                {"start": tokens[start][0], "end": tokens[end - 1][1], "label": label}
                for start, end, label in spans
            ]
            print(json.dumps({"id": name, "text": text, "entities": entities}), file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
