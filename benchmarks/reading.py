"""The time to read 100,000 replies or table rows, beside the same entities as our JSON Lines."""

import csv
import json
import tempfile
import time
from pathlib import Path

from targets import check, finish

import spanvote

SIZE = 100_000
MOST = 3


def documents(count, names):
    for number in range(count):
        words = [f"{name}{number % 977}" for name in names]
        text = f"On day {number}, " + " wrote a long letter to ".join(words) + " about the weather."
        yield {
            "id": number,
            "text": text,
            "entities": [
                {
                    "start": (start := text.index(own)),
                    "end": start + len(own),
                    "label": "PER",
                    "text": own,
                }
                for own in words
            ],
        }


def batch_result(document):
    message = {"role": "assistant", "content": json.dumps({"entities": document["entities"]})}
    body = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
    response = {"status_code": 200, "body": body}
    return {"custom_id": str(document["id"]), "text": document["text"], "response": response}


def write_lines(path, records):
    path.write_text("".join(json.dumps(own) + "\n" for own in records), encoding="utf-8")


def write_rows(path, records):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "text", "start", "end", "label", "mention"])
        writer.writerows(
            [own["id"], own["text"], *entity.values()]
            for own in records
            for entity in own["entities"]
        )


def seconds(path, entities):
    times = []
    for _ in range(2):
        start = time.process_time()
        assert len(spanvote.read(path).entities) == entities
        times.append(time.process_time() - start)
    return min(times)


def main(folder):
    names = "Ada", "Bo", "Cy", "Di"
    many, few = (list(documents(count, names)) for count in (SIZE, SIZE // len(names)))
    write_lines(folder / "many.jsonl", many)
    write_lines(folder / "few.jsonl", few)
    write_lines(folder / "batch.jsonl", map(batch_result, many))
    write_rows(folder / "rows.csv", few)
    spanvote.write(spanvote.read(folder / "few.jsonl"), folder / "rows.xlsx")
    print("| Input | CPU seconds | As JSON Lines | Ratio |\n|---|---|---|---|")
    for name, ours, entities in (
        ("batch.jsonl", "many.jsonl", SIZE * len(names)),
        ("rows.csv", "few.jsonl", SIZE),
        ("rows.xlsx", "few.jsonl", SIZE),
    ):
        own, floor = (seconds(folder / path, entities) for path in (name, ours))
        print(f"| {name} | {own:.2f} | {floor:.2f} | {own / floor:.1f} |")
        check(own <= MOST * floor, f"{name} within {MOST} × JSON Lines")
    finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
