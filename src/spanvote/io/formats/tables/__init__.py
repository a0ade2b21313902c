"""Tables with a row for each entity, token or document: CSV, TSV, xlsx, and data frames."""

from spanvote.io.base import Format
from spanvote.io.formats.tables.files import is_relations_file, relations_path
from spanvote.io.formats.tables.reading import has_fields, parse_frame, parse_rows, read, recognises
from spanvote.io.formats.tables.writing import render_documents, render_entities, render_tokens

TSV = Format("tsv", (".tsv",), recognises, read, render_entities("tsv"))
FORMATS = (
    TSV,
    Format("csv", (".csv", ".csv.gz"), lambda _: False, read, render_entities("csv")),
    Format("xlsx", (".xlsx",), lambda _: False, read, render_entities("xlsx")),
    Format("token-table", (), lambda _: False, read, render_tokens),
    Format("document-table", (), lambda _: False, read, render_documents),
)

__all__ = [
    "FORMATS",
    "TSV",
    "has_fields",
    "is_relations_file",
    "parse_frame",
    "parse_rows",
    "relations_path",
]
