"""Turns a draft into a corpus's tables: refuses what is wrong, mends and counts what is flawed."""

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, first_rows, mask_of, new_positions, run_starts
from spanvote.corpus import bounds
from spanvote.corpus.covers import as_covers, checked_covers
from spanvote.corpus.draft import Draft
from spanvote.corpus.lines import clip_to_lines, find_lines, line_documents
from spanvote.corpus.mentions import fit_offsets
from spanvote.corpus.schema import (
    DOCUMENTS,
    ENTITIES,
    RELATIONS,
    conform,
    describe_document,
    edit_labels,
)
from spanvote.errors import InputError
from spanvote.notices import Place
from spanvote.text.fragments import Fragments, shape_numbers
from spanvote.text.texts import WORD, RecentTexts, Texts


def repair(
    draft: Draft, name: str, recent: RecentTexts
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The documents, entities and relations. Repairs are added to the draft's notices."""
    documents = conform(draft.documents.drop("covers", strict=False), DOCUMENTS)

    def place(row: int) -> str:
        return f"{name}, {describe_document(documents, row)}"

    bounds.check_draft(draft, documents, place)
    texts = recent.index(documents["text"])
    given = _positions(draft, fit_offsets(draft, texts), texts)
    spans = given.canonical(texts)
    if spans is not given:
        _count_untidy(draft, given, spans, texts)
    starts, origins = texts.starts, texts.text_at(texts.starts)
    covers = draft.documents.get_column("covers", default=pl.Series())
    covered = checked_covers(covers, texts, place) if covers.count() else None
    if draft.layout == "lines":
        lines = find_lines(texts)
        documents, starts = line_documents(documents, texts, lines), lines.start
        origins, covered = lines.owner, covered and covered.cut_at(texts.line_breaks)
        if draft.line_agreement is not None:
            documents = _with_agreement(documents, draft.line_agreement, draft)
        clipped, cut = clip_to_lines(spans, lines)
        if len(cut):
            spans = clipped.canonical(texts)
            _note(draft, "span-leaves-line", cut)
    if covered is not None:
        owner = starts.searchsorted(covered.start, "right") - 1
        covered = Fragments(owner, covered.start, covered.end).canonical(texts).shifted(-starts)
        is_partial = covers.is_not_null().to_numpy()[origins]
        documents = documents.with_columns(as_covers(covered, is_partial))
    entities, rows = _entities(draft, spans, starts)
    relations = _relations(draft, entities, rows)
    bounds.check_annotations(entities, relations, place)
    return documents, entities, relations


def _with_agreement(lines: pl.DataFrame, agreement: pl.Series, draft: Draft) -> pl.DataFrame:
    if len(agreement) == len(lines):
        return lines.with_columns(agreement=agreement)
    draft.notices.add("agreements-mismatch", str(draft.files[-1]))
    return lines


def _note(draft: Draft, code: str, rows: Ints) -> None:
    draft.notices.count(code, mask_of(rows, len(draft.entities)), draft.entity_place)


def _positions(draft: Draft, given: Fragments, texts: Texts) -> Fragments:
    doc = draft.entities["doc"].to_numpy()
    length = texts.lengths[doc[given.owner]]
    outside = given.end > length
    if draft.layout == "lines":
        # Running past the last line is no worse than running past any other.
        outside &= ~mask_of(given.owner[given.start < length], len(doc))[given.owner]
    for wrong, problem in (
        (given.start < 0, "starts before the text"),
        (given.start > given.end, "ends before it starts"),
        (outside, "runs past the end of the text, which has {:,} characters"),
    ):
        if wrong.any():
            row = int(np.argmax(wrong))
            raise InputError(
                f"{draft.entity_place(int(given.owner[row]))}: the span "
                f"{given.start[row]}-{given.end[row]} {problem.format(length[row])}. "
                "Offsets count characters from 0, and the end is exclusive."
            )
    inside = Fragments(given.owner, np.minimum(given.start, length), np.minimum(given.end, length))
    _note(draft, "span-leaves-line", given.owner[given.end > length])
    return inside.shifted(texts.starts[doc])


def _count_untidy(draft: Draft, given: Fragments, spans: Fragments, texts: Texts) -> None:
    survives = mask_of(spans.owner, len(draft.entities))
    _note(draft, "blank-entity", np.flatnonzero(~survives))
    given = given.where(survives[given.owner])
    empty = texts.visible_before[given.start] == texts.visible_before[given.end]
    _note(draft, "empty-fragment", given.owner[empty])
    given = given.where(~empty)
    padded = ~texts.visible[given.start] | ~texts.visible[given.end - 1]
    _note(draft, "span-trimmed", given.owner[padded])
    backwards = ~run_starts(given.owner) & (given.start < np.roll(given.end, 1))
    _note(draft, "fragment-order", given.owner[backwards])


def _labels(table: pl.DataFrame, place: Place) -> pl.Series:
    labels = edit_labels(table["label"], lambda label: " ".join(WORD.findall(label)) or None)
    if labels.has_nulls():
        raise InputError(f"{place(labels.is_null().arg_true()[0])}: the label is empty.")
    return labels


def _repeats(*columns: Ints) -> Bools:
    return ~mask_of(first_rows(*columns), len(columns[0]))


def _entities(draft: Draft, spans: Fragments, starts: Ints) -> tuple[pl.DataFrame, Ints]:
    """The entities by document and then in file order, and the draft's row of each."""
    first = run_starts(spans.owner)
    rows = spans.owner[first]
    doc = starts.searchsorted(spans.start[first], "right") - 1
    origin = starts[doc][np.cumsum(first) - 1]
    described = draft.entities.with_columns(label=_labels(draft.entities, draft.entity_place))
    if len(rows) < len(described):
        described = described[rows]
    table = Fragments(spans.owner, spans.start - origin, spans.end - origin).to_spans()
    table = conform(described.with_columns(*table, doc=doc), ENTITIES)
    if (np.diff(doc) < 0).any():
        order = np.argsort(doc, kind="stable")
        table, rows = table[order], rows[order]
    edges = (table[name].to_numpy() for name in ("doc", "start", "end"))
    repeated = _repeats(*edges, shape_numbers(table), table["label"].to_physical().to_numpy())
    _note(draft, "repeated-entity", rows[repeated])
    return table, rows


def _relations(draft: Draft, entities: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    new_row = new_positions(rows, len(draft.entities))
    head, tail = (new_row[draft.relations[end].to_numpy()] for end in ("head", "tail"))
    doc = np.append(entities["doc"].to_numpy(), np.int32(-1))
    labels = _labels(draft.relations, draft.relation_place)
    keep = np.ones(len(head), bool)
    for flawed, code in (
        ((head < 0) | (tail < 0), "relation-of-skipped-entity"),
        (doc[head] != doc[tail], "relation-across-lines"),
        (
            _repeats(head + 1, tail + 1, labels.to_physical().to_numpy()),
            "repeated-relation",
        ),
    ):
        draft.notices.count(code, keep & flawed, draft.relation_place)
        keep &= ~flawed
    draft.notices.count("self-relation", keep & (head == tail), draft.relation_place)
    table = draft.relations.with_columns(doc=doc[head], head=head, tail=tail, label=labels)
    rows = np.flatnonzero(keep)
    return conform(table[rows[np.argsort(doc[head[rows]], kind="stable")]], RELATIONS)
