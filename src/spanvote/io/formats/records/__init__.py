"""One reader for JSON records in any shape, and for the replies of language models."""

from spanvote.io.formats.records.reading import FORMAT, INLINE, LLM, parse_rows, read_reply
from spanvote.io.formats.records.recognising import counts_tokens, holds_documents

__all__ = [
    "FORMAT",
    "INLINE",
    "LLM",
    "counts_tokens",
    "holds_documents",
    "parse_rows",
    "read_reply",
]
