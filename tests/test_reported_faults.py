"""Faults that users have met in other tools, numbered as they were reported to this project."""

import json

import pytest
from helpers import doc, jsonl, line, links, mentions, noticed, said, spans, zipped
from samples import answer, bioc, passage, project, region, task, tasks, xmi

from spanvote import Corpus, Entity, combine_tags, merge, read, write


def voters(merged):
    return {(entity.text, entity.label): len(entity.sources) for entity in merged[0].entities}


def repeating(text, start, end, mention):
    """One PER in each format that repeats a mention's text."""
    span = {"start": start, "end": end, "text": mention}
    extraction = {"extraction_class": "PER", "extraction_text": mention}
    extraction["char_interval"] = {"start_pos": start, "end_pos": end}
    piece = {"start": start, "end": end, "word": mention, "entity_group": "PER"}
    return {
        "brat.txt": text,
        "brat.ann": f"T1\tPER {start} {end}\t{mention}\n",
        "own.jsonl": jsonl({"text": text, "entities": [span | {"label": "PER"}]}),
        "prodigy.jsonl": jsonl({"text": text, "spans": [span | {"label": "PER"}]}),
        "langextract.jsonl": jsonl({"text": text, "extractions": [extraction]}),
        "pipeline.jsonl": jsonl({"text": text, "entities": [piece]}),
        "studio.json": tasks(task(text, answer(1, region(start, end, "PER", mention)))),
        "bioc.json": bioc(passage(0, text, (start, end - start, mention, "PER"))),
    }


@pytest.mark.parametrize(
    ("text", "given", "right", "report"),
    [
        ("Hey.\r\nOh.\r\nOh.\r\nAl sat.", (13, 15), (16, 18), "offset-unit: CRLF as one"),
        ("🚀🚀🚀 Al sat", (7, 9), (4, 6), "offset-unit: UTF-16"),
        ("Åsa æt é Al", (12, 14), (9, 11), "offset-unit: bytes"),
        (
            "e\u0301e\u0323\u0302 \u1112\u1161\u11ab Al",
            (5, 7),
            (10, 12),
            "offset-unit: accents as one",
        ),
        ("éệ 한 ß Al sat on it", (12, 14), (7, 9), "offset-unit: of their own"),
        ("Gout. Al sat.", (5, 7), (6, 8), "offsets-shifted: off by 1"),
        ("Gout. Al sat.", (6, 7), (6, 8), "offsets-shifted: inclusive"),
    ],
    ids=[
        "1-crlf",
        "2-utf16",
        "3-bytes",
        "3-composed",
        "3-decomposed",
        "4-separator",
        "4-inclusive",
    ],
)
def test_shifted_offsets_are_mended_and_reported_in_every_format(files, text, given, right, report):
    files(inputs := repeating(text, *given, "Al"))
    for name in inputs:
        corpus = read(name)
        assert (name, spans(corpus[0])) == (name, [(*right, "PER")])
        assert noticed(corpus.notices, report, "document-offset-unit") == 1


def test_offsets_that_nothing_explains_are_reported_in_every_format(files):
    files(inputs := repeating("Al sat on a mat.", 12, 15, "Al"))
    assert all(noticed(read(name).notices, "mention-mismatch") == 1 for name in inputs)


def test_made_up_offsets_move_onto_their_mention_in_every_format(files):
    files(inputs := repeating("Al sat on a mat with Al.", 13, 18, "Al"))
    for name in inputs:
        corpus = read(name)
        assert (name, spans(corpus[0])) == (name, [(21, 23, "PER")])
        assert noticed(corpus.notices, "offsets-shifted") == 1


@pytest.mark.parametrize(
    ("given", "right"),
    [
        ([(1, 8), (4, 7)], [(0, 2), (14, 16)]),  # repeats do not collapse
        ([(90, 95)], [(14, 16)]),
        ([(0, 5)], [(0, 5)]),  # a person made the span longer
    ],
)
def test_only_made_up_offsets_move(given, right):
    listed = [Entity(*own, "PER", text="Al") for own in given]
    assert [own[:2] for own in spans(Corpus([doc("Al Ng sat and Al", *listed)])[0])] == right


def test_2_doccano_has_no_mention_to_check_by(files):
    files({"a.jsonl": jsonl({"text": "🚀 Al sat", "label": [[3, 5, "PER"]]})})
    merged = merge(["a.jsonl", [doc("🚀 Al sat", (2, 4, "PER"))]])
    assert voters(merged) == {("Al", "PER"): 2}


def test_4_two_sources_disagree_on_the_titles_separator(files):
    head = "9|t|Gout.\n9|a|Al sat.\n9\t0\t4\tGout\tDIS\n"
    files({"a.txt": head + "9\t6\t8\tAl\tPER\n", "b.txt": head + "9\t5\t7\tAl\tPER\n"})
    merged = merge(["a.txt", "b.txt"])
    assert voters(merged) == {("Gout", "DIS"): 2, ("Al", "PER"): 2}
    assert [notice.first for notice in merged.notices] == ["b.txt:1, entity 1"]


def test_5_blanks_at_an_edge():
    merged = merge([[doc("Fly Rome soon", (*edges, "LOC"))] for edges in ((4, 8), (4, 9), (3, 8))])
    assert (spans(merged[0]), voters(merged)) == ([(4, 8, "LOC")], {("Rome", "LOC"): 3})


@pytest.mark.parametrize("format", ["conll", "tokens", "prodigy", "spacy"])
def test_6_a_span_that_ends_inside_a_token(files, format):
    if format == "spacy":
        pytest.importorskip("spacy", reason="needs the spacy extra")
    losses = write(
        [doc("We sued Qux Ltd. and Quxbank", (8, 15, "ORG"), (21, 24, "ORG"))], "a", format=format
    )
    # Tags are for training, where a token cut at the entity would give it away.
    is_lost = format in ("conll", "tokens")
    expected = [("Qux Ltd", "ORG"), ("Qux", "ORG")][: 2 - is_lost]
    assert mentions(read("a", format=format)[0]) == expected
    assert noticed(losses, "misfit-not-written") == is_lost


@pytest.mark.parametrize(
    "labels",
    [
        [{"entity": "B-LOC"}] * 3,
        [{"entity_group": "LOC"}] * 3,
        [{"entity": "B-LOC"}, {"entity": "B-ORG"}, {"entity": "I-LOC"}],
    ],
)
def test_7_a_word_in_pieces(files, labels):
    pieces = [(0, 2, "Ha"), (2, 5, "##ugv"), (5, 7, "##ik")]
    entities = [
        {"start": start, "end": end, "word": word} | label
        for (start, end, word), label in zip(pieces, labels, strict=True)
    ]
    files({"a.jsonl": jsonl({"text": "Haugvik", "entities": entities})})
    assert spans(read("a.jsonl")[0]) == [(0, 7, "LOC")]


def test_8_a_span_with_a_gap_is_its_own_entity(files):
    rows = "T1\tSYM 0 3;12 16\tleg ache\nT2\tSYM 0 16\tleg and ear ache\nT3\tSYM 8 16\tear ache\n"
    files({"a.txt": "leg and ear ache", "a.ann": rows})
    found = {entity.text for entity in merge({"a": "a.ann", "b": "a.ann"})[0].entities}
    assert found == {"leg ache", "leg and ear ache", "ear ache"}


@pytest.mark.parametrize("name", ["a.conll", "a.jsonl"])
def test_9_an_i_without_a_b_starts_an_entity_and_says_so(files, name):
    words, tags = ["Al", "in", "La", "Paz"], ["B-PER", "O", "I-LOC", "I-LOC"]
    columns = "".join(f"{word} {tag}\n" for word, tag in zip(words, tags, strict=True))
    files({"a.conll": columns, "a.jsonl": jsonl({"tokens": words, "ner_tags": tags})})
    assert mentions(read(name)[0]) == [("Al", "PER"), ("La Paz", "LOC")]
    assert noticed(read(name).notices, "tag-without-start") == 1


def test_10_sources_without_relations_abstain_on_them(files):
    owning = [doc("Al runs Qux", (0, 2, "PER"), (8, 11, "ORG"), relations=[(0, 1, "runs")])]
    losses = write(owning, "b.conll")
    assert noticed(losses, "relation-not-written") == 1
    files({"c.jsonl": jsonl({"text": "Al runs Qux", "label": [[0, 2, "PER"], [8, 11, "ORG"]]})})
    merged = merge([owning, "b.conll", "c.jsonl"], method="majority")
    assert links(merged[0]) == [("Al", "runs", "Qux")]


def test_11_a_relation_may_come_before_its_entities(files):
    rows = "R1\truns Arg1:T1 Arg2:T2\nT1\tPER 0 2\tAl\nT2\tORG 8 11\tQux\n"
    link = {"type": "relation", "from_id": "a", "to_id": "b", "labels": ["runs"]}
    result = link, region(0, 2, "PER", id="a"), region(8, 11, "ORG", id="b")
    files({"a.txt": "Al runs Qux", "a.ann": rows})
    files({"a.json": tasks(task("Al runs Qux", answer(1, *result)))})
    for document in (read("a.ann")[0], read("a.json")[0]):
        assert (len(document.entities), links(document)) == (2, [("Al", "runs", "Qux")])


def test_12_predictions_as_bare_ids(files):
    files({"a.json": tasks(task("Al sat", predictions=[88]))})
    assert said(read("a.json")) == {None: [None]}
    assert noticed(read("a.json").notices, "bare-id") == 1


def skipped_or_empty(is_skipped):
    """One annotator marks Al. Two others skip the text, or answer that it has nothing."""
    text, others = "Al sat", ("lee", "max")
    marked = {"start": 0, "end": 2, "label": "PER"}
    blank = {"text": text, "spans": [], "answer": "ignore" if is_skipped else "accept"}
    state = "IGNORE" if is_skipped else "FINISHED"
    skips = (answer(user, was_cancelled=is_skipped) for user in others)
    return {
        "studio.json": tasks(task(text, answer("kim", region(0, 2, "PER")), *skips)),
        "prodigy.jsonl": jsonl(
            {"text": text, "spans": [marked], "answer": "accept", "_annotator_id": "kim"},
            *(blank | {"_annotator_id": user} for user in others),
        ),
        "doccano.zip": zipped(
            {"kim.jsonl": jsonl({"text": text, "label": [[0, 2, "PER"]]})}
            | {f"{user}.jsonl": jsonl({"text": text, "label": []}) for user in others}
        ),
        "inception.zip": zipped(
            {
                "exportedproject.json": project(*(("d", user, state) for user in others)),
                "annotation/d/kim.xmi": xmi(text, 'c:Span begin="0" end="2" label="PER"'),
            }
            | {f"annotation/d/{user}.xmi": xmi(text) for user in others}
        ),
    }


@pytest.mark.parametrize("name", list(skipped_or_empty(True)))
@pytest.mark.parametrize(("is_skipped", "support"), [(True, 1), (False, 1 / 3)])
def test_13_not_done_differs_from_nothing_found(files, name, is_skipped, support):
    files(skipped_or_empty(is_skipped))
    approved = "doccano-approved" if name == "doccano.zip" and not is_skipped else None
    (entity,) = merge(read(name, format=approved), method="union")[0].entities
    assert entity.score == pytest.approx(support, abs=0.001)


def test_14_scopes_keep_annotators_from_vetoing_each_other():
    sources = {"a": [doc("Al saw Rome", (0, 2, "PER"))], "b": [doc("Al saw Rome", (7, 11, "LOC"))]}
    merged = merge(sources, scopes={"a": ["PER"], "b": ["LOC"]}, method="majority")
    assert [(own.text, own.score) for own in merged[0].entities] == [("Al", 1), ("Rome", 1)]


def test_15_the_curator_is_no_annotator(files):
    marked, empty = xmi("Al sat", 'c:Span begin="0" end="2" label="PER"'), xmi("Al sat")
    contents = {"exportedproject.json": project(), "curation/d/CURATION_USER.xmi": empty}
    contents |= {f"annotation/d/{name}.xmi": empty for name in ("CURATION_USER", "INITIAL_CAS")}
    files({"p.zip": zipped(contents | {f"annotation/d/{user}.xmi": marked for user in "ab"})})
    (entity,) = merge("p.zip", method="majority")[0].entities
    assert (entity.score, entity.sources) == (1, ("a", "b"))


def test_16_repeated_mentions_do_not_collapse(files):
    text = "Al met Alf and Al"
    first = {"extraction_class": "PER", "extraction_text": "Al"}
    first["char_interval"] = {"start_pos": 0, "end_pos": 2}
    files({"a.jsonl": jsonl({"text": text, "entities": {"PER": ["Al", "Al"]}})})
    files({"b.jsonl": json.dumps({"text": text, "extractions": [first, first]})})
    for name in ("a.jsonl", "b.jsonl"):
        assert spans(read(name)[0]) == [(0, 2, "PER"), (15, 17, "PER")]


def test_17_a_nested_entity_stays_whole():
    both = [doc("Bank of Ghana", Entity(0, 13, "ORG"), Entity(8, 13, "LOC"))]
    assert voters(merge([both] * 3)) == {("Bank of Ghana", "ORG"): 3, ("Ghana", "LOC"): 3}


def test_18_a_source_that_found_nothing_votes_no():
    sources = [[doc("Al sat", (0, 2, "PER"))], *[[doc("Al sat")]] * 4]
    assert merge(sources, method="union")[0].entities[0].score == 0.2
    assert not merge(sources, method="majority")[0].entities


def test_19_names_do_not_make_groups(files):
    marks = [(0, 2, "PER")], [(0, 2, "PER"), (3, 6, "X")], [(3, 6, "X")]

    def merged(*names):
        rows = (line("Al sat", *own, source=name) for name, own in zip(names, marks, strict=True))
        files({"a.jsonl": jsonl(*rows)})
        result = merge("a.jsonl")[0]
        return result.agreement, [(entity.text, entity.score) for entity in result.entities]

    assert merged("ann1", "ann10", "zoe") == merged("kim", "lee", "zoe")


def test_20_no_illegal_tags_come_out(files):
    edges = (0, 5), (3, 9), (3, 9)
    write(merge([[doc("La La Paz", (*own, "LOC"))] for own in edges]), "a.jsonl", format="tokens")
    with open("a.jsonl") as file:
        assert json.load(file)["ner_tags"] == ["O", "B-LOC", "I-LOC"]
    chances = [[0.6, 0.4, 0.0], [0.1, 0.1, 0.8]]
    assert combine_tags([(chances, ["O", "B-LOC", "I-LOC"])]) == ["B-LOC", "I-LOC"]
