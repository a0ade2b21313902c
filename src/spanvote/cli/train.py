"""`spanvote train`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option
from spanvote.cli.shared import ReadingOptions
from spanvote.cli.summary import with_interval
from spanvote.wording import contents, counted

if TYPE_CHECKING:
    from spanvote.tagger.summary import TestResult, TrainingSummary


def train(
    *,
    corpora: Annotated[
        list[str], typer.Argument(metavar="CORPUS...", help="Gold or merged corpora to learn from.")
    ],
    output: Annotated[Path, option("--output", "MODEL", "Where to write the tagger.", "-o")],
    test: Annotated[
        str | None, option("--test", "GOLD", "Score the tagger on these true annotations.")
    ] = None,
    ensemble: Annotated[
        bool, flag("--ensemble", "Train K + 2 models for K labels, and combine them.")
    ] = False,
    all_merged: Annotated[
        bool, flag("--all-merged", "Add a model to the ensemble that ignores the labels.")
    ] = False,
    spread: Annotated[
        str | None,
        option("--spread", "NAME", "proportional or even. Chosen on held-out data by default."),
    ] = None,
    o_weight: Annotated[
        float | None,
        option("--o-weight", "W", "Lower finds more entities. Chosen on held-out data by default."),
    ] = None,
    spacy: Annotated[
        str | None, option("--spacy", "MODEL", "Add this spaCy pipeline's features.")
    ] = None,
    encoder: opt.Encoder = None,
    min_documents: Annotated[
        int,
        option("--min-documents", "N", "Learn only wording that occurs in N or more articles."),
    ] = 2,
    metric: opt.Metric = "strict",
    macro: opt.Macro = False,
    workers: Annotated[
        int | None, option("--workers", "N", "Train N models at once (default: all processors).")
    ] = None,
    rename: opt.Map = None,
    empty_gold: opt.EmptyGold = None,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Train a tagger of entities and relations."""
    import spanvote
    from spanvote.io.replacing import check_files, check_place
    from spanvote.io.sources import split_name

    check_place(output, values.paths(*corpora, test), force)
    with terminal.progress_bars() as progress:
        progress("Reading", 0, 1)
        loader = reading.loader(progress)
        read = [loader.corpus(split_name(corpus)[1]) for corpus in corpora]
        gold = [] if test is None else [loader.any_format().corpus(test)]
        progress("Reading", 1, 1)
        check_files([output], [file for corpus in (*read, *gold) for file in corpus.origin.files])
        tagger = spanvote.train(
            read,
            test=gold[0] if gold else None,
            ensemble=ensemble,
            all_merged=all_merged,
            spread=spread and spread.lower(),
            o_weight=o_weight,
            spacy=spacy,
            encoder=encoder,
            min_documents=min_documents,
            metric=metric,
            macro=macro,
            label_map=values.renames("--map", rename),
            empty_gold=cast(Any, empty_gold),
            workers=workers,
            progress=progress,
        )
        tagger.save(output, force=force)
    summary = cast("TrainingSummary", tagger.summary)
    terminal.print_read_notices(summary.notices)
    if as_json:
        terminal.print_json({**asdict(summary), "output": str(output)})
        return
    tested = _describe_test(summary.test) if summary.test else ()
    terminal.print_fields([*_describe(summary), *tested, ("Written", f"{output} (tagger)")])


def _describe(summary: "TrainingSummary") -> Iterator[tuple[str, str]]:
    yield "Read", contents(summary.documents, summary.entities, summary.relations)
    if summary.silver:
        yield "", f"{summary.silver:,} of the documents come from a merge or a model"
    yield "Repaired", terminal.flaw_total(summary.notices)
    learner = "one CRF" if summary.members == 1 else f"an ensemble of {summary.members} models"
    labels = counted(len(summary.entity_labels), "label")
    yield "Entities", f"{learner} over {labels}, in {summary.scheme} tags"
    if summary.relation_labels:
        labels = counted(len(summary.relation_labels), "label")
        yield "Relations", f"logistic regression over {labels}"
    if summary.spacy:
        yield "spaCy", f"{summary.spacy}, which tagging needs too"
    if summary.encoder:
        yield "Encoder", f"{summary.encoder}, which tagging needs too"
    settings = [f"{summary.spread} spread"] if summary.spread else []
    settings.append(f"weight of O {summary.o_weight:g}")
    settings += [f"cut for relations {summary.relation_cut:g}"] if summary.relation_cut else []
    yield "Settings", ", ".join(settings)
    if summary.held_out:
        yield "", f"tuned on {counted(summary.held_out, 'held-out entity', 'held-out entities')}"
    else:
        yield "", "not tuned, since there is too little to hold out"


def _describe_test(test: "TestResult") -> Iterator[tuple[str, str]]:
    yield "Test", f"{test.metric} on {counted(test.documents, 'gold document')}, with 95% intervals"
    rows = {
        f"precision {test.precision:.3f}, recall {test.recall:.3f}": test.overall,
        "entities": test.entities if test.relations else None,
        "relations": test.relations,
        "relations, given the true entities": test.relations_given_entities,
    }
    yield from (("", f"{with_interval(f1)}  {name}") for name, f1 in rows.items() if f1)
    if test.in_training:
        yield "", f"{test.in_training:,} more did not count: the training data holds them too."
