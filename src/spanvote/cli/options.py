"""The options that several commands share."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from spanvote.errors import UsageError
from spanvote.progress import Progress

if TYPE_CHECKING:
    from spanvote.corpus import Corpus
    from spanvote.declarations import Groups
    from spanvote.panel import Loader

WRITTEN = (
    "jsonl, parquet, brat, conll, tokens, label-studio, doccano, prodigy, spacy, pubtator, "
    "bioc-xml, bioc-json, xmi, ehealthkd"
)
ONLY_READ = "inception, cas-json, webanno, doccano-approved, pipeline, langextract, llm, chemdner"


def option(name: str, metavar: str, help: str, *aliases: str) -> Any:
    return typer.Option(*aliases, name, metavar=metavar, help=help)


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
        "--output", "OUT", "Where to write: x.jsonl, x.parquet, x.ann, x.conll, or see --to.", "-o"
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
Lines = Annotated[bool, flag("--lines", "Make each line of a text a document.")]
Text = Annotated[
    str | None,
    option(
        "--text", "CORPUS", "The text for sources that carry none, joined by id, else by order."
    ),
]
Map = Annotated[
    list[str] | None,
    option("--map", "OLD=NEW", "Rename a label everywhere. OLD= drops it. Repeatable."),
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
Exclude = Annotated[
    list[str] | None,
    option("--exclude", "CORPUS", "Keep this corpus's documents out of the output. Repeatable."),
]
Report = Annotated[
    Path | None, option("--report", "FILE.html", "Also write a report as a web page.")
]
Json = Annotated[bool, flag("--json", "Print the result as one JSON value.")]


def pairs(name: str, form: str, values: Iterable[str] | None) -> dict[str, list[str]]:
    """The right sides of repeated `LEFT=RIGHT` options, by their left sides."""
    result: dict[str, list[str]] = {}
    for value in values or ():
        left, equals, right = value.partition("=")
        if not (left.strip() and equals):
            raise UsageError(f"{name} must look like {form}; got {value!r}")
        result.setdefault(left.strip(), []).append(right.strip())
    return result


def at_most_one(**given: object) -> None:
    names = [f"--{name.replace('_', '-')}" for name, value in given.items() if value]
    if len(names) > 1:
        raise UsageError(f"give {names[0]} or {names[1]}, not both")


def groups(values: list[str] | None, by_folder: bool) -> "Groups":
    at_most_one(group=values, group_by_folder=by_folder)
    return "folder" if by_folder else pairs("--group", "NAME=GLOB", values)


def with_search_options(method: Any, **settings: Any) -> Any:
    """The method with those of the search's settings that were given."""
    from spanvote.search import Search

    given = {name: value for name, value in settings.items() if value is not None}
    if given and not isinstance(method, Search):
        raise UsageError(f"--{next(iter(given))} applies only to --method search")
    return replace(method, **given) if given else method


def label_map(values: list[str] | None) -> dict[str, str]:
    renames = pairs("--map", "OLD=NEW", values)
    for old, new in renames.items():
        if len(set(new)) > 1:
            raise UsageError(f"--map gives {old} several new names: {', '.join(new)}")
    return {old: new[0] for old, new in renames.items()}


def scopes(values: list[str] | None) -> dict[str, list[str]]:
    if any(value.rstrip(" ,").endswith("=") for value in values or ()):
        raise UsageError("--scope must look like SOURCE=LABEL,LABEL, with at least one label")
    return {
        source: [label.strip() for label in ",".join(lists).split(",") if label.strip()]
        for source, lists in pairs("--scope", "SOURCE=LABEL,LABEL", values).items()
    }


def loader(format: str | None, lines: bool, text: str | None, progress: Progress) -> "Loader":
    from spanvote.formats.base import ReadOptions
    from spanvote.panel import Loader

    supplied = None if text is None else Loader().corpus(text)
    return Loader(ReadOptions(format, lines, supplied), progress)


def gold(loader: "Loader", paths: list[str], empty_gold: Any) -> "Corpus":
    from spanvote.gold import join_gold

    return join_gold([loader.any_format().corpus(path) for path in paths], empty_gold)


def check_report(path: Path | None) -> None:
    # A forgotten name would otherwise take the next argument, and overwrite that source.
    if path and (path.suffix.lower() not in (".html", ".htm") or path.is_dir()):
        raise UsageError(f"--report must name a file that ends in .html; got {path}")


def read_one(
    source: str,
    format: str | None,
    lines: bool,
    text: str | None,
    rename: list[str] | None,
    progress: Progress,
) -> "Corpus":
    from spanvote.inputs import rename_labels
    from spanvote.notices import Notices
    from spanvote.panel import split_name

    progress("Reading", 0, 1)
    renames = label_map(rename)
    corpus = loader(format, lines, text, progress).corpus(split_name(source)[1])
    unused = Notices()
    (corpus,) = rename_labels([corpus], renames, unused)
    corpus.origin = replace(corpus.origin, notices=(*corpus.notices, *unused))
    progress("Reading", 1, 1)
    return corpus
