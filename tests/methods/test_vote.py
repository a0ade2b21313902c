from collections import defaultdict

import pytest
from helpers import annotations, doc, mentions, noticed
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import ENTITY_LABELS, RELATION_LABELS, panels

from spanvote import InputError, UsageError, Vote, merge, read_config

WORDS = [(2 * n, 2 * n + 1, "X") for n in range(4)]
GOLD = [doc("a b c d", *WORDS), doc("e f", (0, 1, "Y"))]
# F1 for X is 1, 2/3 and 2/5; only `poor` finds Y. On the new text, each marks a word of its own.
SOURCES = {
    "one/good": [doc("a b c d", *WORDS), doc("e f"), doc("p q r", WORDS[0])],
    "one/fair": [doc("a b c d", *WORDS[:2]), doc("e f"), doc("p q r", WORDS[1])],
    "two/poor": [doc("a b c d", WORDS[0]), GOLD[1], doc("p q r", WORDS[2])],
}


def kept(panel=SOURCES, /, **settings):
    merged = merge(panel, gold=GOLD, method=Vote(**settings), groups="folder")
    return "".join(text for text, _ in mentions(merged[2]))


def test_expert_weights_are_f1_by_label():
    rule = Vote(weights="expert")
    fitted = merge(SOURCES, gold=GOLD, method=rule).method
    assert fitted.sources_ == ("one/fair", "one/good", "two/poor")
    assert fitted.weights_["entities"] == {"X": pytest.approx([2 / 3, 1, 2 / 5]), "Y": [0, 0, 1]}
    assert rule.sources_ == ()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"score": "union"}, "pqr"),
        ({"score": "union", "best": 2}, "pq"),
        ({"score": "union", "best_per_group": True}, "pr"),
        ({"score": "union", "sources": ["fair", "x/two/poor"], "best": 1}, "q"),
        ({"weights": "expert", "score": "expert"}, "p"),
        (
            {"weights": "expert", "score": "expert", "sources": ["fair", "poor"], "threshold": 0.7},
            "",
        ),
        (
            {
                "weights": "expert",
                "score": "expert",
                "sources": ["fair"],
                "threshold": 0.7,
                "discrete": True,
            },
            "q",
        ),
        ({"weights": "expert", "score": "max", "threshold": 0.5}, "pq"),
        ({"weights": "expert", "score": "average", "strict": True, "k": 2, "threshold": 0.4}, "p"),
        ({"weights": "expert", "thresholds": {"x": 0.3}, "threshold": 9}, "pqr"),
        ({"threshold": 1}, ""),
    ],
)
def test_rules_on_a_worked_example(settings, expected):
    assert kept(**settings) == expected


def test_an_absent_expert_leaves_it_to_the_next_best_unless_all_count():
    sources = {**SOURCES, "one/good": SOURCES["one/good"][:2]}
    assert kept(sources, weights="expert", score="expert") == "q"
    assert kept(sources, weights="expert", score="expert", count="all") == ""


def test_an_empty_source_counts_only_under_all():
    sources = {"a": SOURCES["one/good"], "empty": [doc(d.text) for d in SOURCES["one/good"]]}
    assert (kept(sources), kept(sources, count="all")) == ("p", "")


def test_a_fitted_rule_applies_without_gold_and_an_unfitted_one_asks_for_it():
    rule = Vote(weights="expert", score="expert")
    fitted = merge(SOURCES, gold=GOLD, method=rule).method
    new = {name: documents[2:] for name, documents in SOURCES.items()}
    assert mentions(merge(new, method=fitted)[0]) == [("p", "X")]
    with pytest.raises(UsageError, match="needs --gold"):
        merge(SOURCES, method=rule)
    with pytest.raises(InputError, match="needs the source 'one/fair'"):
        merge({"one/good": new["one/good"]}, method=fitted)
    with pytest.raises(InputError, match="fitted without the labels Z"):
        merge({**new, "one/good": [doc("p q r", (0, 1, "Z"))]}, method=fitted)
    assert (
        noticed(
            merge({**new, "other": new["one/good"]}, method=fitted).notices, "source-without-vote"
        )
        == 1
    )


def test_labels_that_gold_says_nothing_about_go_by_overall_f1():
    def linked(word):
        return doc("p q r", (*word[:2], "NEW"), relations=[(0, 0, "self")])

    sources = {
        name: [*SOURCES[name][:2], linked(word)] for name, word in zip(SOURCES, WORDS, strict=False)
    }
    merged = merge(sources, gold=GOLD, method=Vote(weights="expert", score="expert"))
    assert (mentions(merged[2]), len(merged[2].relations)) == ([("p", "NEW")], 1)


def test_a_label_without_a_threshold_is_an_error():
    with pytest.raises(InputError, match="no value for Y"):
        kept(thresholds={"X": 1})


@st.composite
def rules(draw):
    def one(*options):
        return draw(st.sampled_from(options))

    score = one("sum", "average", "max", "expert", "union")
    keep = one("non-zero", "majority", "constant", "per-label")
    cuts = (0.2, 0.45, 0.7, 1, 2)
    return Vote(
        best=one(None, 1, 2),
        tally=one("binary", "non-binary"),
        weights=one("uniform", "expert", "expert"),
        score=score,
        k=one(None, 1, 2) if score in ("sum", "average") else None,
        strict=score == "average" and one(False, True),
        discrete=score == "expert" and one(False, True),
        count=one("present", "all"),
        keep=keep,
        threshold=one(*cuts) if keep == "constant" else None,
        thresholds={label: one(*cuts) for label in ENTITY_LABELS + RELATION_LABELS}
        if keep == "per-label"
        else None,
    )


def by_the_book(rule, answers, linkers):
    """One document's merge as docs/voting.md words it. `answers` has the sources that saw it."""
    chosen = rule.sources_ or tuple(linkers)
    verdicts = defaultdict(list)
    for item in set().union(*answers.values()):
        label, kind = item[-1], "relations" if len(item) == 3 else "entities"
        weight = (
            dict(zip(chosen, rule.weights_[kind][label], strict=True))
            if rule.weights_
            else dict.fromkeys(chosen, 1)
        )
        present = [s for s in chosen if s in answers and (kind == "entities" or linkers[s])]
        counted = present if rule.count == "present" else chosen
        voters = sorted((weight[s] for s in chosen if item in answers.get(s, ())), reverse=True)
        if not voters:
            continue
        top, best = voters[: rule.k], max(weight[s] for s in counted)
        score = {
            "sum": sum(top),
            "average": sum(top) / ((rule.k or len(counted)) if rule.strict else len(top)),
            "max": voters[0],
            "expert": (voters[0] == best) * (1 if rule.discrete else best),
            "union": 1,
        }[rule.score]
        cut = {"non-zero": 0, "majority": len(counted) / 2, "constant": rule.threshold}.get(
            rule.keep
        )
        cut = rule.thresholds[label] if cut is None else cut
        votes = sum(item in answer for answer in answers.values())
        site = item if rule.tally == "binary" else item[:-1]
        verdicts[site].append(
            (-round(score, 9), -votes, label.lower(), round(score, 9) > cut, item)
        )
    winners = {item for *_, passes, item in map(min, verdicts.values()) if passes}
    return {item for item in winners if len(item) == 2 or {item[0], item[1]} <= winners}


@settings(max_examples=2 * settings().max_examples)
@given(panels(least=3), rules())
def test_every_rule_equals_a_plain_implementation(sources, rule):
    gold = sources.pop("s0")
    fitted = merge(sources, gold=gold, method=rule, empty_gold="keep").method
    linkers = {name: len(corpus.relations) > 0 for name, corpus in sources.items()}
    for document in merge(sources, method=fitted):
        answers = {
            name: annotations(d)
            for name, corpus in sources.items()
            for d in corpus
            if d.id == document.id and d.entities is not None
        }
        assert annotations(document) == by_the_book(fitted, answers, linkers)
        assert all(
            0 <= item.score <= 1 for item in (*(document.entities or ()), *document.relations)
        )


def test_config_file(files):
    files(
        {
            "r.toml": '\ufeffmethod = "vote"\r\nBest-Per-Group = true\r\n'
            'score = "Max"\r\n[thresholds]\r\nPER = 0.5\r\n'
        }
    )
    assert read_config("r.toml") == Vote(
        best_per_group=True, score="max", keep="per-label", thresholds={"PER": 0.5}
    )


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('score = "mean"', "score must be one of sum, average, max, expert, union; got 'mean'"),
        ("treshold = 1", "treshold is not a setting"),
        ("best = 0", "best must be a whole number"),
        ("k = true", "k must be a whole number"),
        ('threshold = "0.5"', "threshold must be a number"),
        ("threshold = nan", "threshold must be a number"),
        ('sources = "a"', "sources must be a list"),
        ("discrete = true", "discrete applies only when score is expert"),
        ('keep = "constant"', "threshold must be given"),
        ('method = "svm"', "method must be one of vote"),
    ],
)
def test_bad_settings_are_named_with_their_line(files, setting, message):
    files({"r.toml": f'# a rule\n\ntally = "binary"\n{setting}\n'})
    with pytest.raises(InputError, match=rf"^r\.toml:4: .*{message}"):
        read_config("r.toml")
