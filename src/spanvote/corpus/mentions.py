"""Checks offsets against the entity text that a file repeats, and finds what they count."""

import numpy as np
import polars as pl

from spanvote.arrays import Bools, Ints, mask_of, run_starts
from spanvote.corpus.draft import Draft
from spanvote.corpus.made_up import onto_mentions
from spanvote.errors import InputError, excerpt
from spanvote.text import units
from spanvote.text.fragments import Fragments
from spanvote.text.texts import Texts, text_key

# With fewer shifted entities than this, they may as well be slips in the repeated text.
_SHIFTED_ENOUGH = 10
# Each with the units that it counts before a text.
_OTHER_UNITS = [
    ("CRLF as one character", units.single_line_ends, 0),
    ("each line end as two characters", units.double_line_ends, 0),
    ("UTF-16 units", units.utf16, 0),
    ("bytes", units.utf8, 0),
    ("a byte-order mark", units.code_points, 1),
    ("a letter and its accents as one character", units.composed, 0),
    ("accents as characters of their own", units.decomposed, 0),
]
_NUDGES = [
    *((f"offsets that are off by {abs(by)}", by, by) for by in (1, -1, 2, -2)),
    ("end that is inclusive", 0, 1),
    ("offsets that count from 1", -1, 0),
]
_GAP_MARK = r" (?:\[\.\.\.\]|\.\.\.) "


def fit_offsets(draft: Draft, texts: Texts) -> Fragments:
    """The draft's fragments in code points, whatever unit each document counted in."""
    fragments = draft.fragments
    if "mention" not in draft.entities or not draft.entities["mention"].count():
        return fragments
    doc = draft.entities["doc"].to_numpy()
    misfit = _misfits(draft, fragments, texts)
    if misfit.any() and not draft.unit_is_certain:
        checkable = _per_document(doc, draft.entities["mention"].is_not_null().to_numpy(), texts)
        joined = texts.joined
        for unit, measure, lead in _OTHER_UNITS:
            recounted = _recount(draft.fragments, texts.starts[doc], measure(joined), lead)
            still_misfit = _misfits(draft, recounted, texts)
            left = _per_document(doc, still_misfit, texts)
            adopt = ((left < _per_document(doc, misfit, texts)) & (2 * left < checkable))[doc]
            draft.notices.count("offset-unit", adopt & misfit, draft.entity_place, what=unit)
            misfit = np.where(adopt, still_misfit, misfit)
            fragments = Fragments(
                fragments.owner,
                np.where(adopt[fragments.owner], recounted.start, fragments.start),
                np.where(adopt[fragments.owner], recounted.end, fragments.end),
            )
        fragments, misfit = _nudged(draft, fragments, texts, misfit)
    _refuse_shifted(draft, fragments, texts, misfit)
    if misfit.any() and not draft.unit_is_certain:
        fragments, moved = onto_mentions(draft, fragments, misfit)
        what = "offsets that point at other text"
        draft.notices.count("offsets-shifted", moved, draft.entity_place, what=what)
        misfit = misfit & ~moved
    draft.notices.count("mention-mismatch", misfit, draft.entity_place)
    return fragments


def _nudged(
    draft: Draft, fragments: Fragments, texts: Texts, misfit: Bools
) -> tuple[Fragments, Bools]:
    """Mend the documents whose misfits are all a little off in the same way."""
    doc = draft.entities["doc"].to_numpy()
    for name, by_start, by_end in _NUDGES:
        if not misfit.any():
            break
        moves = misfit[fragments.owner]
        start, end = fragments.start + by_start * moves, fragments.end + by_end * moves
        outside = (start < 0) | (end > texts.lengths[doc[fragments.owner]])
        left = _misfits(draft, Fragments(fragments.owner, start, end), texts)
        left = (left | mask_of(fragments.owner[outside], len(doc))) & misfit
        adopt = misfit & (_per_document(doc, left, texts) == 0)[doc]
        draft.notices.count("offsets-shifted", adopt, draft.entity_place, what=name)
        moves, misfit = adopt[fragments.owner], misfit & ~adopt
        start, end = fragments.start + by_start * moves, fragments.end + by_end * moves
        fragments = Fragments(fragments.owner, start, end)
    return fragments, misfit


def _per_document(doc: Ints, flags: Bools, texts: Texts) -> Ints:
    return np.bincount(doc[flags], minlength=len(texts.starts))


def _recount(given: Fragments, origins: Ints, ruler: units.Ruler, lead: int) -> Fragments:
    """`origins` has the position of each entity's text."""
    origin = origins[given.owner]
    before = ruler.to_units(origin) - lead
    start, end = (ruler.to_points(before + edge) - origin for edge in (given.start, given.end))
    return Fragments(given.owner, start, end)


def _positions(draft: Draft, fragments: Fragments, texts: Texts) -> Fragments:
    doc = draft.entities["doc"].to_numpy()
    length = texts.lengths[doc[fragments.owner]]
    start = fragments.start.clip(0, length)
    inside = Fragments(fragments.owner, start, fragments.end.clip(start, length))
    return inside.shifted(texts.starts[doc])


def _misfits(draft: Draft, fragments: Fragments, texts: Texts) -> Bools:
    given = draft.entities["mention"]
    positions = _positions(draft, fragments, texts)
    # Most entities equal the stretch from their first to their last character: no need to join.
    first = run_starts(positions.owner)
    start = positions.start[first]
    stretch = texts.encoded_slices(start, np.maximum(start, positions.end[np.roll(first, -1)]))
    doubtful = (given.cast(pl.Binary) != stretch).fill_null(False).to_numpy()
    if not doubtful.any():
        return doubtful
    found = positions.where(doubtful[positions.owner]).mentions(texts)
    table = pl.DataFrame({"given": given.filter(doubtful), "found": found})
    wanted = text_key(pl.col("found"))
    differs = table.select(
        (text_key(pl.col("given")) != wanted)
        & (pl.col("given") != "")
        & (text_key(pl.col("given").str.replace_all(_GAP_MARK, "")) != wanted)
    )
    return mask_of(np.flatnonzero(doubtful)[differs.to_series().to_numpy()], len(given))


def _refuse_shifted(draft: Draft, fragments: Fragments, texts: Texts, misfit: Bools) -> None:
    """Stop when most of a document's offsets were plainly made for another version of its text."""
    if misfit.sum() < _SHIFTED_ENOUGH:
        return
    rows = np.flatnonzero(misfit)
    given = draft.entities["mention"].gather(rows)
    found = _positions(draft, fragments, texts).where(misfit[fragments.owner]).mentions(texts)
    as_long = given.str.len_chars() == found.str.len_chars()
    moved = (as_long & (given.str.to_lowercase() != found.str.to_lowercase())).to_numpy()
    doc = draft.entities["doc"].to_numpy()
    shifted = _per_document(doc[rows], moved, texts)
    hopeless = 2 * shifted > np.bincount(doc, minlength=len(shifted))
    if shifted[hopeless].sum() >= _SHIFTED_ENOUGH:
        first = int(np.argmax(moved & hopeless[doc[rows]]))
        raise InputError(
            f"{draft.entity_place(int(rows[first]))}: the offsets point at "
            f"{excerpt(found[first])}, not {excerpt(given[first])}, and most others are off too. "
            "Use the text exactly as it was when it was annotated. If a language model made the "
            "offsets up, give --from llm."
        )
