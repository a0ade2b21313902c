"""Takes the reply out of what a language model's API returns, or a log of it holds."""

import json
from typing import Any, NamedTuple

from spanvote.io.formats.records.items import is_error

_CUT = ("length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "incomplete")
_REFUSED = ("refusal", "content_filter", "safety", "failed", "cancelled", "abort")
_REASONS = ("finish_reason", "stop_reason", "done_reason", "finishReason", "stopReason", "status")
_SAMPLES = ("choices", "outputs", "candidates")
_CALLS = ("tool_use", "function_call")
_ASSISTANT = ("assistant", "model", "gpt", "ai")
KEYS = frozenset(
    {*_SAMPLES, *_REASONS, "message", "messages", "content", "conversations", "error", "role"}
    | {"object", "type", "usage", "done", "context", "thinking", "logprobs", "prompt_token_ids"}
)
"""Those of a line that is itself what an API returned. They are no metadata of the document."""
_SIGNS = KEYS | {"output", "body", "status_code"}
_DEPTH = 6


class Reply(NamedTuple):
    """content: text, the arguments of a tool call, or `None` after an error or a refusal."""

    content: Any
    is_cut: bool = False


def is_envelope(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if _SIGNS.isdisjoint(value):
        return False
    if "status_code" in value or value.get("role") in _ASSISTANT:
        return True
    lists = (value.get(key) for key in (*_SAMPLES, "output"))
    firsts = [own[0] for own in lists if isinstance(own, list) and own and isinstance(own[0], dict)]
    inner = (value.get(key) for key in ("message", "body"))
    return (
        any(
            not own.keys().isdisjoint(("message", "role", *_REASONS[:4], "call_id", "summary"))
            or (isinstance(own.get("content"), dict) and "parts" in own["content"])
            for own in firsts
        )
        or value.get("type") in ("errored", "canceled", "expired")
        or any(isinstance(own, dict) and ("role" in own or "choices" in own) for own in inner)
        or _last_turn(value, _ASSISTANT) is not None
    )


def replies_in(value: Any, is_cut: bool = False, depth: int = _DEPTH) -> list[Reply]:
    """One, or several samples."""
    if isinstance(value, list) and value and depth and all(map(_is_reply, value)):
        if any(isinstance(own, dict) and "role" in own and "type" not in own for own in value):
            return replies_in({"messages": value}, is_cut, depth - 1)
        if not isinstance(value[0], dict) or "type" not in value[0]:
            return [reply for own in value for reply in replies_in(own, is_cut, depth - 1)]
    if not isinstance(value, dict):
        return [Reply(_of_blocks(value) if _are_blocks(value) else value, is_cut)]
    reasons = [own.lower() for key in _REASONS if isinstance(own := value.get(key), str)]
    is_cut = is_cut or any(own in _CUT for own in reasons)
    if is_error(value) or not depth or any(own in _REFUSED for own in reasons):
        return [Reply(None)]
    if isinstance(calls := value.get("tool_calls"), list) and calls:
        return [Reply(_of_blocks(calls), is_cut)]
    for key in _SAMPLES:
        if isinstance(samples := value.get(key), list) and samples and isinstance(samples[0], dict):
            return [reply for own in samples for reply in replies_in(own, is_cut, depth - 1)]
    if (turn := _last_turn(value, _ASSISTANT)) is not None:
        return replies_in({"role": "assistant", **turn}, is_cut, depth - 1)
    has_parts = isinstance(value.get("content"), dict) and "parts" in value["content"]
    if (
        reasons
        or is_envelope(value)
        or not value.keys().isdisjoint(("generated_text", "parts"))
        or has_parts
    ):
        keys = "body message function_call content parts output response text value generated_text"
        inner = next((value[key] for key in keys.split() if value.get(key) is not None), value)
        if inner is not value:
            return replies_in(inner, is_cut, depth - 1)
        if "role" in value:
            return [Reply(None)]
    return [Reply(value.get("arguments", value) if "name" in value else value, is_cut)]


def question(line: dict[str, Any]) -> str | None:
    """What the user last said in a chat."""
    turn = _last_turn(line, ("user", "human")) or {}
    content = turn.get("content", turn.get("value"))
    content = _of_blocks(content) if _are_blocks(content) else content
    return content if isinstance(content, str) else None


def _is_reply(value: Any) -> bool:
    if isinstance(value, dict):
        return "role" in value or "generated_text" in value or is_envelope(value)
    return isinstance(value, str) and any(sign in value for sign in "{[")


def _last_turn(value: dict[str, Any], roles: tuple[str, ...]) -> dict[str, Any] | None:
    turns = value.get("messages") or value.get("conversations")
    for turn in reversed(turns) if isinstance(turns, list) else ():
        if isinstance(turn, dict) and turn.get("role", turn.get("from")) in roles:
            return turn
    return None


def _are_blocks(value: Any) -> bool:
    kinds = ("text", "output_text", "thinking", "reasoning", "message", "refusal", *_CALLS)
    first = value[0] if isinstance(value, list) and value else None
    is_typed = isinstance(first, dict) and first.get("type") in kinds
    return is_typed or (isinstance(first, dict) and first.keys() <= {"text", "thought"})


def _of_blocks(blocks: Any) -> Any:
    """The arguments of the tool calls if there are any, and else the last text."""
    blocks = [own for own in blocks if isinstance(own, dict)]
    calls = [
        own.get("function", own) for own in blocks if own.get("type") in _CALLS or "function" in own
    ]
    arguments = [own.get("arguments", own.get("input")) for own in calls if isinstance(own, dict)]
    if len(arguments) == 1:
        return arguments[0]
    if arguments:
        return "\n".join(own if isinstance(own, str) else json.dumps(own) for own in arguments)
    if messages := [own for own in blocks if own.get("type") == "message"]:
        content = messages[-1].get("content")
        return _of_blocks(content) if isinstance(content, list) else content
    texts = [
        own["text"] for own in blocks if isinstance(own.get("text"), str) and not own.get("thought")
    ]
    return "".join(texts) if texts else None
