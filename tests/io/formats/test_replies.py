"""What language models write, and what their APIs wrap it in."""

import json

import pytest
from helpers import doc, jsonl, links, mentions, noticed, said, spans
from hypothesis import given
from hypothesis import strategies as st

from spanvote import Corpus, Document, InputError, merge, read
from spanvote.io.formats.records import read_reply
from spanvote.notices import Notices

TEXT = "Kim Rao left Initech for Oslo in the spring of that same year."
ALL = [("Kim Rao", "PER"), ("Initech", "ORG"), ("Oslo", "LOC")]
ITEMS = [{"text": mention, "label": label} for mention, label in ALL]
ANSWER = json.dumps({"entities": ITEMS})
WRONG = json.dumps({"PER": ["Oslo"]})


def replied(reply, text=TEXT):
    return Corpus([read_reply(text, reply, "a", Notices())])[0]


@pytest.mark.parametrize(
    "reply",
    [
        f"<think>Maybe ```json\n{WRONG}\n``` or [PER, ORG]</think>{ANSWER}",
        f"First try: {WRONG}</think>\n<answer>{ANSWER}</answer>",
        f"The form is\n```\n{WRONG}\n```\nso:\n```json\n{ANSWER}\n```\n"
        "I use [] if there are none [1].",
        ANSWER.replace('"', "'"),
        ANSWER.replace("]", ",]"),
        ANSWER.replace('"text"', "text"),
        "\n".join(map(json.dumps, ITEMS)),
        json.dumps({"result": {"named_entities": ITEMS}}),
        json.dumps({"text": TEXT, "reasoning": "Oslo", **{label: [own] for own, label in ALL}}),
        json.dumps([{"entity_name": own, "entity_type": label} for own, label in ALL]),
        json.dumps([[own, label, 0.9] for own, label in ALL]),
        repr(ALL),
        "Here they are:\nPER: Kim Rao\n- **ORG**: Initech, Globex\nLOC: Oslo\nDATE: none",
        "1. Kim Rao (PER)\n2. Initech - ORG\n3. Oslo: LOC",
        "| Entity | Type |\n|---|---|\n| Kim Rao | PER |\n| Initech | ORG |\n| Oslo | LOC |",
        "PER:\n- Kim Rao\n\nORG:\n- Initech\nLOC:\n* Oslo",
        "<PER>Kim Rao</PER> left <ORG>Initech</ORG> for <LOC>Oslo</LOC>" + TEXT[29:],
        'Sure: <e type="PER">Kim Rao</e> quit [Initech](ORG) for [Oslo | LOC]' + TEXT[29:-1],
    ],
)
def test_answers(reply):
    document = replied(reply)
    assert (mentions(document), document.covers) == (ALL, None)


@pytest.mark.parametrize(
    "reply", ["[]", '{"entities": []}', "No entities found.", "PER: none", TEXT]
)
def test_nothing_is_a_vote(reply):
    assert replied(reply).entities == ()


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I am sorry, but I cannot help with that.",
        "Error: rate limit",
        '{"error": {"message": "Oslo is overloaded"}}',
        '{"detail": "Bad gateway"}',
        f"<think>Perhaps {ANSWER}",
        f'The form is {WRONG}. My answer: {{"entities": [{{"te',
    ],
)
def test_errors_and_refusals_abstain(reply):
    assert replied(reply).entities is None


def test_tags_mark_only_their_own_occurrence_in_a_changed_text():
    document = replied("In May, <PER>May</PER> left the Acme Corp", "In  May,  May left ACME Corp.")
    assert spans(document) == [(10, 13, "PER")]


@given(st.integers(0, len(ANSWER) - 1))
def test_a_reply_that_is_cut_off_gives_only_what_it_finished(size):
    document, finished = replied(ANSWER[:size]), ALL[: ANSWER[:size].count("}")]
    assert (mentions(document) if document.entities is not None else []) == finished
    assert not finished or document.covers[-1][1] == document.entities[-1].end


def test_it_covers_only_as_far_as_it_got():
    assert replied('{"ORG": ["Initech"], "PER": ["Kim Rao", "Os').covers == ((0, 7), (13, 20))
    assert replied("<PER>Kim Rao</PER> left <ORG>Initech</ORG> for <LO").covers[0][1] < 30
    sources = {"a": [doc(TEXT, (25, 29, "LOC"))], "b": [replied(ANSWER[:-20])]}
    assert ("Oslo", "LOC") in mentions(merge(sources, method="majority")[0])


@pytest.mark.parametrize(
    "reply",
    [
        '{"triples": [{"subject": "Kim Rao", "predicate": "left", "object": "Initech"}]}',
        '[["Kim Rao", "left", "Initech"]]',
        "(Kim Rao, left, Initech)",
        '{"head": "Kim Rao", "head_type": "PER", "relation": "left", "tail": "Initech"}',
        '{"nodes": [{"id": "Kim Rao", "type": "P"}, {"id": "Initech", "type": "O2"}], '
        '"edges": [{"source": "Kim Rao", "target": "Initech", "type": "left"}]}',
        f'{ANSWER}\nAnd the relations: {{"relations": [["Kim Rao", "left", "Initech"]]}}',
    ],
)
def test_triples(reply):
    assert links(replied(reply)) == [("Kim Rao", "left", "Initech")]


def chat(content=ANSWER, finish="stop", **more):
    message = {"role": "assistant", "content": content, "refusal": None, **more}
    return {"object": "chat.completion", "choices": [{"message": message, "finish_reason": finish}]}


def claude(*blocks, stop="end_turn"):
    thought = {"type": "thinking", "thinking": WRONG, "signature": ""}
    return {
        "type": "message",
        "role": "assistant",
        "content": [thought, *blocks],
        "stop_reason": stop,
    }


CALL = {"type": "function", "id": "c", "function": {"name": "mark", "arguments": ANSWER}}
SAID = {
    "type": "message",
    "role": "assistant",
    "content": [{"type": "output_text", "text": ANSWER}],
}
ENVELOPES = {
    "OpenAI batch": {"id": "r", "response": {"status_code": 200, "body": chat()}, "error": None},
    "OpenAI chat": chat(),
    "as a string": {"response": json.dumps(chat())},
    "tool call": {"response": chat(None, "tool_calls", tool_calls=[CALL])},
    "a call for each": {
        "response": chat(
            None, tool_calls=[{"function": {"name": "m", "arguments": own}} for own in ITEMS]
        )
    },
    "OpenAI responses": {
        "status": "completed",
        "output": [{"type": "reasoning", "summary": []}, SAID],
    },
    "its function call": {
        "response": {
            "status": "completed",
            "output": [{"type": "function_call", "call_id": "c", "arguments": ANSWER}],
        }
    },
    "Anthropic batch": {
        "result": {"type": "succeeded", "message": claude({"type": "text", "text": ANSWER})}
    },
    "Anthropic tool": claude(
        {"type": "text", "text": "Here."}, {"type": "tool_use", "input": {"entities": ITEMS}}
    ),
    "Ollama generate": {"response": ANSWER, "done": True, "done_reason": "stop", "context": [1]},
    "Ollama chat": {
        "message": {"role": "assistant", "content": ANSWER, "thinking": WRONG},
        "done": True,
    },
    "vLLM": {"outputs": [{"index": 0, "text": ANSWER, "finish_reason": "stop"}]},
    "Gemini": {
        "response": {"candidates": [{"content": {"role": "model", "parts": [{"text": ANSWER}]}}]}
    },
    "chat log": {
        "messages": [
            {"role": role, "content": own}
            for role, own in (("assistant", WRONG), ("user", "Again"), ("assistant", ANSWER))
        ]
    },
}
FAILURES = {
    "OpenAI batch": {"response": None, "error": {"code": "batch_expired"}},
    "status": {"response": {"status_code": 429, "body": {"error": {"message": "Oslo"}}}},
    "refusal": {"response": chat(None, refusal="No.")},
    "filter": {"response": chat("[]", "content_filter")},
    "Anthropic batch": {"result": {"type": "errored", "error": {"type": "error"}}},
    "expired": {"result": {"type": "expired"}},
    "Anthropic refusal": {"response": claude({"type": "text", "text": "[]"}, stop="refusal")},
}
TEXTS = Corpus([Document("Hi", None, id="a"), Document(TEXT, None, id="b")])


@pytest.mark.parametrize("envelope", ENVELOPES.values(), ids=ENVELOPES)
def test_apis(files, envelope):
    files(
        {
            "a.jsonl": jsonl({"custom_id": "b", **envelope}),
            "b.jsonl": jsonl({"text": TEXT, **envelope}),
        }
    )
    for corpus in (read("a.jsonl", text=TEXTS), read("b.jsonl")):
        assert (said(corpus), corpus[0].metadata, corpus.notices) == ({None: [ALL]}, {}, ())


@pytest.mark.parametrize("envelope", FAILURES.values(), ids=FAILURES)
def test_failed_calls(files, envelope):
    files(
        {"a.jsonl": jsonl({"custom_id": "a", **envelope}, {"custom_id": "b", "response": ANSWER})}
    )
    corpus = read("a.jsonl", text=TEXTS)
    assert (said(corpus), noticed(corpus.notices, "failed-answer")) == ({None: [None, ALL]}, 1)


def test_a_list_that_the_api_cut_off():
    assert replied(chat("PER: Kim Rao\nORG: Initech\nLOC: Os", "length")).covers == ((0, 20),)


def test_a_batch_is_never_joined_by_its_order(files):
    files({"a.jsonl": jsonl(*({"custom_id": own, "response": "[]"} for own in ("x", "y")))})
    with pytest.raises(InputError, match="no text with the id x"):
        read("a.jsonl", text=TEXTS)
    files(
        {
            "a.jsonl": jsonl(
                {"custom_id": "task-1", "response": ANSWER},
                {"custom_id": "task-0", "response": "[]"},
            )
        }
    )
    assert said(read("a.jsonl", text=TEXTS)) == {None: [[], ALL]}


def test_a_chat_log_has_its_text(files):
    turns = [{"role": "user", "content": TEXT}, {"role": "assistant", "content": ANSWER}]
    files({"a.jsonl": jsonl({"messages": turns})})
    assert said(read("a.jsonl")) == {None: [ALL]}


def test_only_the_last_line_of_a_log_may_break_off(files):
    whole = jsonl({"text": TEXT, "response": ANSWER})
    files({"a.jsonl": whole + whole[:40], "b.jsonl": whole + whole[:40] + "\n" + whole})
    assert (len(read("a.jsonl")), noticed(read("a.jsonl").notices, "last-line-broken")) == (1, 1)
    with pytest.raises(InputError, match=r"b\.jsonl:2"):
        read("b.jsonl")


@given(
    st.lists(
        st.sampled_from(
            [*"{}[]()<>\"':,|\n", "Oslo", "PER", "</PER>", "<PER>", "@@", "##", "```", "text", "1"]
        )
    )
)
def test_any_reply_gives_spans_of_the_text(parts):
    assert all(
        TEXT[own.start : own.end] == own.text for own in replied("".join(parts)).entities or ()
    )
