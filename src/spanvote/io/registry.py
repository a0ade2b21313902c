"""The table of formats, and which of them a file or a list of records is in."""

from pathlib import Path

from spanvote.errors import InputError, check_choice
from spanvote.io.base import Format, ReadOptions
from spanvote.io.files import ending, head_of
from spanvote.io.formats import (
    bioc_xml,
    brat,
    chemdner,
    conll,
    docbin,
    doccano,
    ehealthkd,
    gliner,
    jsonl,
    label_studio,
    parquet,
    pubtator,
    records,
    tables,
)
from spanvote.io.formats.json_formats import JSON_FORMATS, recognise_records
from spanvote.io.formats.uima import project
from spanvote.io.json_records import first_records, read_records

# In the order in which they are asked, so the least particular come last.
_OTHERS = [
    ehealthkd.FORMAT,
    *project.FORMATS,
    *(module.FORMAT for module in (doccano, parquet, docbin, bioc_xml, pubtator, chemdner)),
    doccano.APPROVED,
    label_studio.ANNOTATIONS,
    gliner.FORMAT,
    *tables.FORMATS,
    conll.FORMAT,
    records.INLINE,
    brat.FORMAT,
]
FORMATS = dict(sorted({known.name: known for known in (*JSON_FORMATS, *_OTHERS)}.items()))
WRITTEN = {name: known.render for name, known in FORMATS.items() if known.render}
EXTENSIONS = {extension: known for known in FORMATS.values() for extension in known.extensions}
_ALIASES = {
    "labelstudio": "label-studio",
    "docbin": "spacy",
    "bioc": "bioc-xml",
    "gliner": "pipeline",
}


def named(name: str) -> Format:
    name = name.lower().replace("_", "-")
    check_choice("format", name := _ALIASES.get(name, name), FORMATS)
    return FORMATS[name]


def format_of(path: Path, options: ReadOptions) -> Format:
    """The format that was named, or else the one that the file shows."""
    chosen = named(options.format) if options.format else recognise(path, options)
    return parquet.TOKENS if (chosen.name, ending(path)) == ("tokens", ".parquet") else chosen


def recognise(path: Path, options: ReadOptions) -> Format:
    by_suffix = None if path.is_dir() else EXTENSIONS.get(ending(path))
    # Many formats share the endings .jsonl, .tsv and .xml.
    if by_suffix and by_suffix not in (jsonl.FORMAT, bioc_xml.FORMAT, tables.TSV):
        return by_suffix
    if not by_suffix and not ehealthkd.recognises(path) and brat.has_annotations(path):
        return brat.FORMAT
    if path.is_file() and not any(own.recognises(path) for own in project.FORMATS):
        values = first_records(path)
        looks_like_json = "".join(head_of(path, 4096).split()).startswith(('{"', '[{"'))
        is_named = by_suffix is jsonl.FORMAT or path.suffix.lower() == ".json"
        if is_named or looks_like_json or any(isinstance(value, dict) for value in values):
            if not values and by_suffix is None:
                read_records(path)  # it names the line at which the JSON goes wrong
            return recognise_records(values, options.fields)
    if by_suffix is tables.TSV and options.fields and tables.has_fields(path, options):
        return by_suffix
    for known in _OTHERS:
        if known.recognises(path):
            return known
    if by_suffix:
        return by_suffix
    advice = (
        f"To use what it holds as sources, give {path / '*'}"
        if path.is_dir()
        else "Name it with --from"
    )
    raise InputError(f"{path}: the format is none of {', '.join(FORMATS)}. {advice}.")
