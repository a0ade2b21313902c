"""Text with its entities marked in it, as in `<PER>Ada</PER>` or `[Ada](PER)`."""

import re
from bisect import bisect_right

from rapidfuzz import fuzz
from rapidfuzz.distance import Levenshtein

from spanvote.io.formats.records.items import Answer, Item

_LABEL = r"[^\W\d][\w .:/-]{0,60}"
_TAG = re.compile(
    rf"""<(?P<name>[^\W\d][\w.:-]{{0,60}})(?P<keys>\s[^<>]{{0,300}})?>|</(?P<closed>[\w.:-]{{1,61}})>"""
    rf"|\[(?P<a>[^\[\]|\n]{{1,500}})(?:\]\((?P<b>{_LABEL})\)|\|\s*(?P<c>{_LABEL})\])"
    r"|@@(?P<d>[^@#\n]{1,500})##"
)
_TYPE = re.compile(r"""(?i)\b(?:type|label|class|category)\s*=\s*["']?([^"'<>]+)""")
_ALIKE = 80
_MOST_CELLS = 10**10
_CUT_OFF = 20


def without_tags(marked: str) -> tuple[str, list[Item]]:
    """The plain text, and the entities in it. A tag that nothing closes stays as text."""
    tags, opened, closes = list(_TAG.finditer(marked)), dict[str, list[int]](), dict[int, int]()
    for number, tag in enumerate(tags):
        if tag["name"]:
            opened.setdefault(tag["name"].lower(), []).append(number)
        elif tag["closed"] and (waiting := opened.get(tag["closed"].lower())):
            closes[number] = waiting.pop()
    starts = dict.fromkeys(closes.values(), 0)
    parts, edges, size, last = [], [], 0, 0
    for number, tag in enumerate(tags):
        mention = tag["a"] or tag["d"]
        if not (mention or number in closes or number in starts):
            continue
        parts += [marked[last : tag.start()], (mention or "").strip()]
        size, last = size + len(parts[-2]), tag.end()
        if mention:
            edges.append((size, size := size + len(parts[-1]), tag["b"] or tag["c"]))
        elif number in starts:
            starts[number] = size
        else:
            first = tags[closes[number]]
            typed = _TYPE.search(first["keys"] or "")
            edges.append((starts[closes[number]], size, typed[1] if typed else first["name"]))
    text = "".join([*parts, marked[last:]])
    items = []
    for start, end, label in sorted(edges, key=lambda own: (own[0], -own[1])):
        start += (own := text[start : min(end, start + 10)]).index(own.strip()[:1])
        if mention := text[start:end].rstrip() if end - start < 10_000 else "":
            items.append(Item(mention, label, start, start + len(mention)))
    return text, items


def inline_answer(reply: str, text: str) -> Answer | None:
    """`None` unless the reply has tags or repeats the text. It may have changed that a little."""
    own, items = without_tags(reply)
    if (shift := own.find(text.strip())) >= 0 and (items or own.strip() == text.strip()):
        shift -= len(text) - len(text.lstrip())
        for item in items:
            item.start, item.end = (item.start or 0) - shift, (item.end or 0) - shift
        return Answer([item for item in items if 0 <= (item.start or 0) < len(text)])
    if len(own) * len(text) > _MOST_CELLS:
        return Answer(items, is_table=True) if items else None
    if not items and fuzz.ratio(own, text, score_cutoff=95) == 0:
        return None
    steps = [step for step in Levenshtein.opcodes(own, text) if step.src_start < step.src_end]
    starts = [step.src_start for step in steps]

    def moved(place: int) -> int:
        step = steps[bisect_right(starts, place) - 1]
        return min(step.dest_start + place - step.src_start, max(step.dest_end - 1, 0))

    reach = 0
    for item in items:
        start, end = moved(item.start or 0), moved((item.end or 1) - 1) + 1
        if fuzz.ratio(text[start:end].lower(), (item.mention or "").lower()) >= _ALIKE:
            item.mention, item.start, item.end, reach = text[start:end], start, end, end
    reach = max(
        [reach, *(s.dest_end for s in steps if s.tag == "equal" and s.src_end - s.src_start > 9)]
    )
    return Answer(items, is_table=True, reach=reach if len(text) - reach > _CUT_OFF else None)
