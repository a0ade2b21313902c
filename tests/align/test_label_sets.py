"""Sources with different sets of labels."""

from dataclasses import replace

import pytest
from batching import same_both_ways
from cuts import careless, marked
from helpers import doc, noticed
from stories import stories

from spanvote import agree, compare, load_model, merge, score, write

TRUTH = [replace(own, relations=()) for own in stories(80)]


def source(person, place, link="in", count=4):
    marks = (0, 2, person), (6, 10, place)
    return [doc(f"Bo at Oslo {n}", *marks, relations=[(0, 1, link)]) for n in range(count)]


def advice(notices):
    return [notice.first for notice in notices if "--map" in notice.first]


def relabelled(documents, **names):
    """A new name may be `None`, or a function of the entity."""

    def label(entity):
        new = names.get(entity.label, entity.label)
        return new(entity) if callable(new) else new

    return [
        replace(own, entities=[replace(e, label=label(e)) for e in own.entities if label(e)])
        for own in documents
    ]


def labels(corpus):
    return {*corpus.entities["label"]}


def city_or_land(entity):
    return "CITY" if (entity.end - entity.start) % 2 else "LAND"


class TestSynonyms:
    def test_alike_names_are_joined_and_others_get_advice_on_little_evidence(self):
        sources = [source("PER", "LOC"), source("PER", "LOC"), source("PERSON", "Place name", "at")]
        merged = merge(sources)
        assert (labels(merged), noticed(merged.notices, "label-joined")) == ({"PER", "LOC"}, 1)
        assert advice(merged.notices) == ["--map 'Place name=LOC' --map at=in"]
        joined = merge(sources, label_map={"Place name": "LOC", "at": "in"})
        assert (advice(joined.notices), joined.mean_agreement) == ([], 1)

    def test_much_evidence_joins_any_names(self):
        other = relabelled(careless(TRUTH, 1), PER="human", LOC="GPE", ORG="Organization")
        assert labels(merge([TRUTH, other])) == {"PER", "LOC", "ORG"}
        assert agree([TRUTH, other]).overall[0].exact > 0.9
        assert labels(merge([TRUTH, other], gold=other[:20])) == {"human", "GPE", "Organization"}

    def test_it_can_be_refused(self, cli):
        write(source("PER", "LOC"), "a.jsonl")
        write(source("PERSON", "LOC"), "b.jsonl")
        command = "merge", "a.jsonl", "b.jsonl", "--method", "union", "-o", "out.jsonl"
        assert "PERSON as PER" in cli(*command).err
        assert "12 entities" in cli(*command, "--keep-labels").out

    def test_a_score_joins_only_alike_names(self):
        scores = score(
            [source(own, "LOC", count=20) for own in ("PER", "human")],
            source("PERSON", "LOC", count=20),
        )
        assert [own.entities.f1 for own in scores] == [1, 0.5]
        assert advice(scores.notices) == ["--map human=PERSON"]

    def test_the_test_of_a_comparison_has_no_say(self):
        test = relabelled(TRUTH[40:], PER="human")
        result = compare([TRUTH, TRUTH], TRUTH[:40], test=test, methods=["majority"])
        assert result.rows[-1].f1 < 0.7

    @pytest.mark.parametrize(
        "sources",
        [
            [source("PER", "LOC"), source("LOC", "PER")],
            [source("PER", "LOC"), source("per", "loc")],
            [source("PER", "LOC", count=1), source("ORG", "LOC", count=1)],
            [source("PER", "LOC"), source("NAME", "NAME")],
            [[doc("Bo has 5%", (0, 2, "PER"))], [doc("Bo has 5%", (7, 9, "PERCENT"))]],
        ],
        ids=["swapped", "case", "one slip", "coarser", "alike but apart"],
    )
    def test_mere_disagreement_is_none(self, sources):
        assert not noticed(merge(sources).notices, "label-synonyms", "label-joined")


class TestCoarseLabels:
    FINE = relabelled(TRUTH, LOC=city_or_land)

    @pytest.mark.parametrize("method", ["auto", "majority"])
    def test_they_support_the_fine_ones(self, method):
        sources = [*(careless(TRUTH, seed) for seed in range(3)), self.FINE, careless(self.FINE, 4)]
        assert score([merge(sources, method=method)], self.FINE)[0].f1 > 0.97

    def test_a_source_without_labels_supports_all(self):
        unlabelled = relabelled(TRUTH, **dict.fromkeys(["PER", "LOC", "ORG"], "NAME"))
        assert marked(merge([TRUTH, unlabelled, unlabelled], method="majority")) == marked(TRUTH)

    def test_gold_decides_how_fine_the_output_is(self):
        merged = merge([TRUTH, self.FINE, self.FINE], gold=TRUTH[:50], method="majority")
        assert marked(merged) == marked(TRUTH)

    def test_one_source_among_many_does_not_set_the_labels(self):
        assert marked(merge([*[TRUTH] * 6, self.FINE], method="majority")) == marked(TRUTH)


@pytest.mark.parametrize("method", ["auto", "majority"])
def test_a_label_of_one_source_is_its_own_to_decide(method):
    general = [relabelled(careless(TRUTH, seed), ORG=None) for seed in range(3)]
    merged = merge([*general, relabelled(TRUTH, PER=None, LOC=None)], method=method)
    (result,) = score([merged], TRUTH)
    assert (result.labels["entities"]["ORG"].f1, advice(merged.notices)) == (1, [])
    assert result.f1 > 0.97


def test_unless_gold_shows_that_it_is_not_wanted():
    general = relabelled(TRUTH, ORG=None)
    assert labels(merge([general, general, TRUTH], gold=general[:50], method="majority")) == {
        "PER",
        "LOC",
    }


def test_a_map_can_name_a_source():
    sources = {"a": source("A", "B"), "team/b": source("B", "A"), "c": source("x:y", "B")}
    label_map = {"team/*:A": "B", "team/*:B": "PER", "A": "PER", "x:y": "PER"}
    merged = merge(sources, label_map=label_map)
    assert (labels(merged), merged.mean_agreement, merged.notices) == ({"PER", "B"}, 1, ())
    assert merge(sources, model=merged.model) == merged


def test_a_model_and_shards_hold_what_was_found(files):
    fine = relabelled(TRUTH, LOC=city_or_land, PER="Person", ORG=None)
    sources = {"a": careless(TRUTH, 1), "b": fine, "c": careless(fine, 2)}
    for name, own in sources.items():
        write(own, f"{name}.jsonl")
    merged, written = same_both_ways([f"{name}.jsonl" for name in sources], min_documents=1)
    assert noticed(written.notices, "label-joined", "label-coarse", "label-of-one-source") == 4
    written.model.save("model.json")
    model = load_model("model.json")
    for row in range(10):
        answers = {name: own[row] for name, own in sources.items()}
        assert model.predict(TRUTH[row].text, answers) == merged[row]
