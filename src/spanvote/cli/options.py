"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

WRITTEN = (
    "jsonl, parquet, csv, tsv, xlsx, token-table, document-table, brat, conll, "
    "tokens, gliner-training, label-studio, label-studio-annotations, doccano, "
    "prodigy, spacy, pubtator, bioc-xml, bioc-json, xmi, ehealthkd"
)
ONLY_READ = (
    "inception, cas-json, webanno, doccano-approved, pipeline, langextract, llm, records, inline, "
    "chemdner"
)


def option(name: str, metavar: str, help: str, *aliases: str) -> Any:
    return typer.Option(*aliases, name, metavar=metavar, help=help)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def flag(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A file or folder. PATH#NAME picks one annotator.")
]
Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...",
        help="Files or folders. NAME=PATH names one, and PATH#NAME picks one annotator of a file.",
    ),
]
Output = Annotated[
    Path,
    option(
        "--output",
        "OUT",
        "Where to write: x.jsonl, x.csv, x.ann, x.conll, - for standard output, or see --to.",
        "-o",
    ),
]
From = Annotated[
    str | None,
    option(
        "--from", "FORMAT", f"The sources' format, recognised by default: {WRITTEN}, {ONLY_READ}."
    ),
]
To = Annotated[str | None, option("--to", "FORMAT", f"The output's format: {WRITTEN}.")]
Scheme = Annotated[
    str | None,
    option(
        "--scheme",
        "NAME",
        "Tags for conll or tokens: iob2 (default), iob1, ioe1, ioe2, bioes, bilou, bmes or io.",
    ),
]
Tokenizer = Annotated[
    str | None,
    option("--tokenizer", "NAME", "For output in tokens: words, spaces or a spaCy pipeline."),
]
Sentences = Annotated[bool, flag("--sentences", "Write each sentence as a document.")]
Lines = Annotated[bool, flag("--lines", "Make each line of a text a document.")]
Text = Annotated[
    str | None,
    option(
        "--text", "CORPUS", "The text for sources that carry none, joined by id, else by order."
    ),
]
Encoding = Annotated[
    str | None,
    option("--encoding", "NAME", "That of all inputs without a byte-order mark (default: UTF-8)."),
]
Names = Annotated[
    list[str] | None,
    option("--name", "OLD=NEW", "Rename an annotator in the files, as in 2=kim. Repeatable."),
]
Fields = Annotated[
    list[str] | None,
    option(
        "--field",
        "FIELD=KEY",
        "A key or column that is not recognised, as in start=BeginOffset. Repeatable.",
    ),
]
Force = Annotated[
    bool, flag("--force", "Replace an output even if it was edited, or is not spanvote's own.")
]
Map = Annotated[
    list[str] | None,
    option("--map", "OLD=NEW", "Rename a label everywhere. OLD= drops it. Repeatable."),
]
SourceMap = Annotated[
    list[str] | None,
    option(
        "--map",
        "OLD=NEW",
        "Rename a label. SOURCE:OLD is one source's, and OLD= drops it. Repeatable.",
    ),
]
KeepLabels = Annotated[
    bool, flag("--keep-labels", "Do not join labels, or leave one to its only source.")
]
Without = Annotated[
    list[str] | None, option("--without", "GLOB", "Drop the sources whose names match. Repeatable.")
]
Scope = Annotated[
    list[str] | None,
    option(
        "--scope", "SOURCE=LABEL,...", "The labels that a source was asked to mark. Repeatable."
    ),
]
Metric = Annotated[str, option("--metric", "NAME", "strict, overlap, ehealthkd or ehealthkd-2020.")]
Macro = Annotated[bool, flag("--macro", "Average over labels.")]
NoPropagate = Annotated[bool, flag("--no-propagate", "Never add an entity that no source marked.")]
Only = Annotated[str | None, option("--only", "KIND", "Measure only entities or only relations.")]
EmptyGold = Annotated[
    str | None,
    option("--empty-gold", "skip|keep", "Whether gold documents with nothing marked count."),
]
Group = Annotated[
    list[str] | None,
    option("--group", "NAME=GLOB", "Declare sources that belong together. Repeatable."),
]
GroupByFolder = Annotated[
    bool, flag("--group-by-folder", "Group sources by the first part of their names.")
]
Generations = Annotated[
    int | None, option("--generations", "N", "End a search after N generations (default: 500).")
]
Seconds = Annotated[float | None, option("--seconds", "S", "End a search after S seconds.")]
Seed = Annotated[int | None, option("--seed", "N", "The search's random seed (default: 0).")]
_GOLD = "True annotations of some documents. Repeatable."
Gold = Annotated[list[str], option("--gold", "GOLD", _GOLD)]
OptionalGold = Annotated[list[str] | None, option("--gold", "GOLD", _GOLD)]
Model = Annotated[Path | None, option("--model", "FILE", "A saved model, in place of --gold.")]
Encoder = Annotated[
    str | None,
    option("--encoder", "NAME_OR_FOLDER", "A pretrained encoder to use. Needs the encoder extra."),
]
Exclude = Annotated[
    list[str] | None,
    option("--exclude", "CORPUS", "Keep this corpus's documents out of the output. Repeatable."),
]
Report = Annotated[
    Path | None, option("--report", "FILE.html", "Also write a report as a web page.")
]
Mistakes = Annotated[bool, flag("--mistakes", "Print examples of what each source gets wrong.")]
Markdown = Annotated[bool, flag("--markdown", "Print the tables as Markdown.")]
Json = Annotated[bool, flag("--json", "Print the result as one JSON value.")]
