import pytest
from helpers import doc

from spanvote import merge, score


def source(person, place, link="in", count=4):
    marks = (0, 2, person), (6, 10, place)
    return [doc(f"Bo at Oslo {n}", *marks, relations=[(0, 1, link)]) for n in range(count)]


def advice(notices):
    return [notice.first for notice in notices if "--map" in notice.first]


def test_the_printed_map_joins_the_label_sets():
    sources = [source("PER", "LOC"), source("PER", "LOC"), source("PERSON", "Place name", "at")]
    assert advice(merge(sources).notices) == ["--map PERSON=PER --map 'Place name=LOC' --map at=in"]
    joined = merge(sources, label_map={"PERSON": "PER", "Place name": "LOC", "at": "in"})
    assert (advice(joined.notices), joined.mean_agreement) == ([], 1)


def test_three_label_sets_all_go_to_golds():
    scores = score([source("PER", "LOC"), source("human", "LOC")], source("PERSON", "LOC"))
    assert advice(scores.notices) == ["--map human=PERSON --map PER=PERSON"]


@pytest.mark.parametrize(
    "sources",
    [
        [source("PER", "LOC"), source("LOC", "PER")],
        [source("PER", "LOC"), source("per", "loc")],
        [source("PER", "LOC", count=1), source("ORG", "LOC", count=1)],
        [source("PER", "LOC"), source("NAME", "NAME")],
    ],
    ids=["swapped", "case", "one slip", "coarser"],
)
def test_mere_disagreement_gets_no_advice(sources):
    assert advice(merge(sources).notices) == []
