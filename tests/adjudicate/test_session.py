from contextlib import closing
from pathlib import Path

import pytest
from helpers import doc

from spanvote import InputError
from spanvote.adjudicate.log import DecisionLog
from spanvote.adjudicate.session import Queue, Session
from spanvote.io.decisions import ChosenEntity, Decision
from spanvote.pipeline.options import Options


def source(label=lambda _: "X"):
    return [doc(f"Bo{n:02} met Al", (0, 4, label(n)), id=n) for n in range(60)]


@pytest.fixture
def start(files):
    sessions = []

    def session(sources, gold=None):
        options, log = Options(gold=gold, keep_labels=True), DecisionLog(Path("d.jsonl"))
        sessions.append(Session(options.loader.source_set(sources), options, log, gold is not None))
        return sessions[-1]

    yield session
    for own in sessions:
        own.close()
        own.log.close()


def test_the_queue_follows_the_decisions(start):
    session = start({"a": source(), "b": source(), "c": source(lambda _: "Y")})
    for _ in range(20):
        place = session.next(Queue())["place"]
        session.decide(
            place.key, place.decision(next(v for v in place.versions if v.sources == ["c"]))
        )
    session.current()
    view = session.next(Queue())
    assert (view["progress"]["remaining"], view["place"].versions[0].sources) == (40, ["c"])
    assert session.next(Queue(skipped=[view["name"]]))["name"] != view["name"]


def test_a_tab_undoes_its_own_step(start):
    session, steps = start({"a": source(), "b": source(lambda _: "Y")}), {}
    for _ in range(2):
        place = session.next(Queue())["place"]
        steps[place.id] = session.decide(place.key, place.decision(place.versions[0]))
    (first, step), (second, _) = steps.items()
    session.current()
    assert session.undo(step, Queue())["place"].id == first
    assert [own["id"] for own in session.log.records] == [second]
    with pytest.raises(InputError, match="no span"):
        session.decide(place.key, Decision([(0, 4)], [ChosenEntity(0, 99, "X")]))


def test_an_error_in_gold_is_queued_first(start):
    sources = {"a": source(), "b": source(), "c": source(lambda n: "XY"[n % 7 == 0])}
    session = start(sources, source(lambda n: "XY"[n == 33]))
    place = session.next(Queue())["place"]
    assert (place.id, place.versions[1].sources) == (33, ["a", "b", "c"])
    session.decide(place.key, place.decision(place.versions[1]))
    assert b'"Y"' not in session.current().merged()


@pytest.mark.parametrize("content", ["notes\n", '{"text": "a", "source": "kim"}\n', '{"te\n{}'])
def test_another_file_is_left_as_it_is(files, content):
    files({"d.jsonl": content})
    with pytest.raises(InputError, match=r"d\.jsonl"), closing(DecisionLog(Path("d.jsonl"))):
        pass
    assert Path("d.jsonl").read_text() == content
