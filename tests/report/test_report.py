"""The report, as text and in a real browser."""

from pathlib import Path

import pytest
from helpers import EXAMPLE, doc
from hypothesis import given, settings
from strategies import panels

from spanvote import Entity, Search, agree, compare, merge

SOURCES, GOLD = sorted((EXAMPLE / "sources").iterdir()), EXAMPLE / "gold.jsonl"
MARKUP = '</script><img src=x onerror="window.ran=1">{{7*7}}<!--'


def test_the_top_says_how_good_the_merge_is_or_that_nobody_knows():
    merged = merge(SOURCES, gold=GOLD, report=True)
    quality, html = merged.summary.quality, merged.report.html
    assert f">{quality.merged.f1:.3f}<" in html
    assert f">{quality.best.f1:.3f}<" in html
    assert ("cross-validated in 5 folds" in html, html.count("<img")) == (True, 3)
    plain = merge(SOURCES, report=True).report.html
    assert ("no gold to measure with" in plain, plain.count("<img")) == (True, 1)
    assert merge(SOURCES[::-1], report=True).report.html == plain


def test_a_search_shows_its_progress_and_admits_that_it_is_optimistic():
    html = merge(
        SOURCES, gold=GOLD, method=Search(generations=2, among="rules"), report=True
    ).report.html
    assert ("Progress of the search" in html, "That is optimistic" in html) == (True, True)


def test_excluded_documents_are_not_quoted():
    sources = [[doc("Bo ran", (0, 2, "PER")), doc("Secret text", (0, 6, "PER"))]] * 2
    html = merge(sources, exclude=[[doc("Secret text")]], report=True).report.html
    assert ("Bo ran" in html, "Secret" in html) == (True, False)


def test_the_page_stays_small_for_long_texts_and_many_annotations():
    marks = [(start, start + 3, f"{'<' * 90}{start % 50}") for start in range(0, 4000, 10)]
    corpus = [doc(f"{number:04}" + "<" * 6000, *marks) for number in range(110)]
    html = merge([corpus, corpus], method="majority", report=True).report.html
    assert 2_500_000 < len(html.encode()) < 5_000_000
    assert "of the 110 documents" in html


@settings(max_examples=8)
@given(panels())
def test_any_panel_gets_a_report(sources):
    assert (
        "<h2>Documents"
        in merge(sources, gold=sources["s0"], empty_gold="keep", report=True).report.html
    )
    assert "<h2>Documents" in agree(sources, report=True).report.html


@pytest.mark.parametrize(
    "command",
    [
        ["agree"],
        ["merge", "-o", "out.jsonl"],
        ["compare", "--gold", GOLD, "--method", "union", "--json"],
    ],
    ids=lambda command: command[0],
)
def test_each_command_writes_it_and_never_over_another_kind_of_file(cli, command):
    assert cli(*command, "--report", *SOURCES).status == 2
    run = cli(*command, *SOURCES, "--report", "r.html")
    assert (run.status, "<html" in run.out) == (0, False)
    assert "Who agrees with whom" in Path("r.html").read_text(encoding="utf-8")


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. The test fails if the page logs anything or asks for another file."""
    page, path, events = browser.new_page(), tmp_path / "report.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, events.append)
    page.on("request", lambda own: own.url.startswith("data:") or events.append(own.url))

    def open_report(result):
        result.report.save(path)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert events == [path.as_uri()]


@pytest.fixture(scope="module")
def clinic():
    return merge(SOURCES, gold=GOLD, report=True)


def listed(page):
    return page.locator(".document .id").all_inner_texts()


def test_filtering_and_sorting(show, clinic):
    page = show(clinic)
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == len(clinic)
    agreement = {own.id: round(own.agreement, 3) for own in clinic if own.agreement is not None}
    for order, backwards in (("disagreement", False), ("agreement", True)):
        page.select_option("#order", order)
        shown = [agreement[name] for name in listed(page)[: len(agreement)]]
        assert shown == sorted(agreement.values(), reverse=backwards)
    page.select_option("#order", "corpus")
    page.fill("#search", "PAIN")
    assert listed(page) == [own.id for own in clinic if "pain" in own.text.lower()]
    page.fill("#search", "")
    page.check("#gold")
    page.select_option("#label", label="Dose")
    with_dose = {
        own.id for own in clinic if own.gold and any(e.label == "Dose" for e in own.entities)
    }
    assert with_dose <= set(listed(page)) < {own.id for own in clinic if own.gold}


def test_a_document_shows_nesting_gaps_relations_voters_and_gold(show):
    text = "🎉 hip and arm pain today"
    gapped, arm = Entity(2, 18, "Ache", fragments=[(2, 5), (14, 18)]), (10, 13, "Part")
    usual = doc(text, gapped, (10, 18, "Ache"), arm, relations=[(1, 2, "in")])
    sources = {"kim": [usual], "lee": [usual], "max": [doc(text, (6, 9, "Odd"))]}
    gold = [doc(text, gapped, arm, (19, 24, "Time"), relations=[(0, 1, "near")])]
    page = show(merge(sources, gold=gold, method="majority", report=True))

    def rows():
        return [" ".join(own.split()) for own in page.locator(".marks tbody tr").all_inner_texts()]

    assert rows() == [
        "1 hip … pain Ache 0.67 ✓ Kept, in gold 2 of 3: kim, lee",
        "2 arm pain Ache 0.67 ✗ Kept, not in gold 2 of 3: kim, lee",
        "3 arm Part 0.67 ✓ Kept, in gold 2 of 3: kim, lee",
        "4 today Time \u2013 ✗ Missed gold None",
        "1 hip … pain → 3 arm near \u2013 ✗ Missed gold None",
        "2 arm pain → 3 arm in 1.00 ✗ Kept, not in gold 2 of 2: kim, lee",
    ]
    assert "".join(page.locator(".piece").all_text_contents()) == text
    page.locator(".marks tbody tr").first.focus()
    assert page.locator(".piece.lit").all_text_contents() == ["hip", "pain"]
    page.check("#rejected")
    assert "2 and Odd 0.33 Rejected 1 of 3: max" in rows()


def test_it_works_by_keyboard_and_at_phone_width(show):
    page = show(compare(SOURCES, GOLD, methods=["majority"], report=True))
    page.set_viewport_size({"width": 360, "height": 700})
    page.locator(".document > summary").last.focus()
    page.keyboard.press("Enter")
    page.locator(".document").last.locator(".text-view").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_markup_in_texts_labels_ids_and_names_stays_text(show):
    corpus = [doc(MARKUP, (0, 9, MARKUP), (9, 13, "B"), relations=[(0, 1, MARKUP)], id=MARKUP)]
    page = show(
        merge(
            {MARKUP: corpus, "b": corpus}, gold=corpus, label_map={MARKUP + "2": "x"}, report=True
        )
    )
    assert "".join(page.locator(".piece").all_text_contents()) == MARKUP
    for place in (
        ".document .id",
        "#sources .data",
        "#labels .data",
        "#label",
        ".heat",
        "#notices",
    ):
        assert MARKUP in page.locator(place).text_content()
    assert (page.locator("img[src=x]").count(), page.evaluate("window.ran")) == (0, None)


def test_the_report_names_who_marked_nothing_and_keeps_rivals_under_a_label(show):
    marks = {"kim": [(0, 2, "PER")], "lee": [(0, 2, "PER")], "max": [(0, 2, "ORG")], "ned": []}
    sources = {name: [doc("Bo ran", *own), doc("Al", (0, 2, "PER"))] for name, own in marks.items()}
    page = show(merge(sources, method="union", min_score=0.4, report=True))
    page.select_option("#label", label="PER")
    body = page.locator(".document .body").inner_text()
    assert "Saw it and marked nothing: ned." in body
    assert "1 of 4: max" in body


def test_filters_find_differences_from_gold_and_can_be_cleared(show, clinic):
    page = show(clinic)
    page.check("#wrong")
    assert 0 < len(listed(page)) < sum(own.gold for own in clinic)
    page.locator(".document:not([open]) > summary").first.click()
    page.locator(".text-view .chip.wrong, .marks .chip.wrong").first.wait_for()
    page.get_by_role("button", name="Clear").click()
    page.get_by_text(f"{len(clinic)} of {len(clinic)} documents match.").wait_for()


def test_tables_sort_and_fit_a_phone(show, clinic):
    page = show(clinic)
    page.locator("#sources").get_by_role("button", name="Source", exact=True).click()
    names = page.locator("#sources .data tbody th").all_inner_texts()
    assert names == sorted(clinic.summary.sources)
    page.set_viewport_size({"width": 390, "height": 700})
    edges = page.eval_on_selector_all(
        ".sortable td", "all => all.map(own => own.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390


def test_a_relations_voters_are_those_who_gave_just_that(show):
    def source(end):
        rest = [
            doc(f"Al met Cy {n}", (0, 2, "P"), (7, 9, "P"), relations=[(0, 1, "met")])
            for n in range(30)
        ]
        return [doc("Bo Ek met Al", (0, end, "P"), (10, 12, "P"), relations=[(0, 1, "met")]), *rest]

    page = show(merge({"kim": source(5), "lee": source(5), "max": source(2)}, report=True))
    row = page.locator(".document[open] .marks").last.locator("tbody tr").inner_text()
    assert "2 of 3: kim, lee" in row
    assert "from other spans: max" in row
