import itertools
import json

import numpy as np
import pytest
from helpers import EXAMPLE, annotations, doc
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import panels

from spanvote import Document, InputError, agree, arrays, merge
from spanvote.evaluation import pairwise

TEXT = "Ada Byron met Bo in Oslo"
ADA, BYRON, BO, OSLO = (0, 3, "PER"), (0, 9, "PER"), (14, 16, "PER"), (20, 24, "LOC")


def test_pairwise_f1_equals_a_count_by_hand():
    kim = [
        doc(TEXT, BYRON, BO, OSLO, relations=[(0, 1, "met"), (1, 2, "in")]),
        doc("Al", (0, 2, "PER")),
    ]
    lee = [doc(TEXT, ADA, BO, (20, 24, "ORG"), relations=[(0, 1, "met"), (1, 2, "at")])]
    result = agree({"kim": kim, "lee": lee}, per_label=True)
    # Only the first text counts. Each has 3 entities and 2 relations there.
    assert result.pairs.drop("entities", "kappa").to_dicts() == [
        {"first": "kim", "second": "lee", "documents": 1, "f1": 2 / 10}
        | {"entities_exact": 2 / 6, "entities_overlap": 4 / 6}
        | {"entities_exact_any_label": 4 / 6, "entities_overlap_any_label": 1}
        | {"relations_exact": 0, "relations_overlap": 2 / 4}
        | {"relations_exact_any_label": 2 / 4, "relations_overlap_any_label": 1}
    ]
    people = result.label_pairs.filter(label="PER").select("exact", "overlap").rows()
    assert people == [(own.exact, own.overlap) for own in result.labels if own.label == "PER"]
    assert people == [(0.5, 1)]


def is_matched(view, one, other):
    *ends, label = one
    if len(one) != len(other) or (label != other[-1] and "any" not in view):
        return False
    if len(ends) == 2:
        return all(is_matched(view, *pair) for pair in zip(ends, other, strict=False))
    return one[0] == other[0] if "exact" in view else bool(one[0] & other[0])


@pytest.mark.parametrize("dense_from", [0, 1], ids=["dense", "sparse"])
@given(sources=panels())
def test_every_view_equals_a_plain_loop(sources, dense_from):
    held = {
        name: {own.id: annotations(own) for own in corpus if own.entities is not None}
        for name, corpus in sources.items()
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(arrays, "_DENSE_FROM", dense_from)
        pairs = agree(sources).pairs
    assert len(pairs) == len(list(itertools.combinations(sources, 2)))
    kinds = ("entities", 2), ("relations", 3)
    for row, (kind, size), view in itertools.product(pairs.to_dicts(), kinds, pairwise.VIEWS):
        names = row["first"], row["second"]
        matched = [
            any(is_matched(view, mark, theirs) for theirs in held[other][name])
            for own, other in (names, names[::-1])
            if size == 2 or (len(sources[own].relations) and len(sources[other].relations))
            for name in held[own].keys() & held[other].keys()
            for mark in held[own][name]
            if len(mark) == size
        ]
        assert row[f"{kind}_{view}"] == (pytest.approx(np.mean(matched)) if matched else None)


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.integers(2, 5))
def test_alpha_equals_the_krippendorff_packages(seed, raters):
    krippendorff = pytest.importorskip("krippendorff", reason="needs the dev extra")
    random = np.random.default_rng(seed)
    table = np.where(random.random((raters, 6, 4)) < 0.6, random.integers(3, size=(6, 4)), 0.0)
    table[:, 0, 0], table[0, 0, 1] = 1, 2
    table[:, 1:][random.random((raters, 5)) < 0.3] = np.nan
    sources = [
        [
            doc(
                f"a b c {number}",
                *((2 * n, 2 * n + 1, "_XY"[int(v)]) for n, v in enumerate(row) if v),
                id=number,
            )
            for number, row in enumerate(rows)
            if not np.isnan(row[0])
        ]
        for rows in table
    ]
    expected = krippendorff.alpha(table.reshape(raters, -1), level_of_measurement="nominal")
    assert agree(sources).alpha == pytest.approx(expected)


def test_a_word_has_its_longest_entitys_label_and_a_scope_is_no_disagreement():
    nested = [doc(TEXT, (0, 3, "FIRST"), BYRON, OSLO)]
    assert agree([nested, [doc(TEXT, BYRON, OSLO)]]).alpha == 1
    sources = {"all": [doc(TEXT, BYRON, OSLO)], "people": [doc(TEXT, BYRON)]}
    assert agree(sources).alpha < 1
    scoped = agree(sources, scopes={"people": ["PER"]})
    assert (scoped.alpha, scoped.pairs["f1"].item()) == (1, 1)


def test_copies_and_near_copies_are_found():
    first = [doc(f"{TEXT} {number}", BYRON, BO, OSLO) for number in range(30)]
    other = [doc(own.text, ADA, BO) for own in first]
    near = [doc(first[0].text, BO), *first[1:]]
    result = agree({"a": first, "b": first, "c": near, "d": other, "brief": other[:2]})
    assert [(own.sources, own.identical) for own in result.copies] == [
        (("a", "b"), True),
        (("a", "b", "c"), False),
    ]
    assert {own.source: own.closest for own in result.sources}["c"] == "a"


def test_documents_and_estimates_are_those_of_a_merge():
    sources = sorted((EXAMPLE / "sources").iterdir())
    result, merged = agree(sources), merge(sources, propagate=False)
    assert result.documents["agreement"].to_list() == pytest.approx(
        [d.agreement for d in merged], abs=1e-6
    )
    assert tuple(own.estimate for own in result.sources) == merged.summary.estimates


def test_it_needs_two_sources():
    with pytest.raises(InputError, match="two or more sources"):
        agree([[doc(TEXT, BO)], [Document(TEXT, None)]])


def test_the_command_stays_short_for_many_sources(cli, files):
    rows = (
        {
            "text": f"Bo {n % 20}",
            "source": f"w{n}",
            "entities": [{"start": 0, "end": 2, "label": "AB"[n % 3 > 0]}],
        }
        for n in range(200)
    )
    files({"crowd.jsonl": "\n".join(map(json.dumps, rows))})
    short, full = cli("agree", "crowd.jsonl").out, cli("agree", "crowd.jsonl", "--pairs").out
    assert len(short.splitlines()) < 90 < 900 < len(full.splitlines())
    printed = json.loads(cli("agree", "crowd.jsonl", "--json", "--per-label").out)
    assert (len(printed["pairs"]), len(printed["sources"]), len(printed["documents"])) == (
        900,
        200,
        20,
    )
    assert f"{printed['alpha']:.3f} over tokens" in short


def test_workers_who_agree_on_a_small_overlap_are_no_copies():
    work = [doc(f"{TEXT} {number}", BYRON, BO, OSLO, id=number) for number in range(100)]
    assert agree([work[:60], work[40:]]).copies == ()
