"""`spanvote review`."""

import re
from typing import Annotated, Any, cast

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option
from spanvote.cli.shared import ReadingOptions, VoterOptions
from spanvote.errors import UsageError
from spanvote.wording import counted

_ADVICE = {
    False: "These fix the most errors, but give no score. To measure the merge, add --random.",
    True: "As gold, these measure the merge fairly. To fix the most errors, leave out --random.",
}
_DECISIONS = (
    "As gold, these correct the merge, which learns from them. No score is measured on them."
)
_FILL_IN = (
    "Fill in the column choice with a version's number, 0 for nothing, or LABEL: words. "
    "Then give it as --gold."
)
_CORRECT = "Correct each record, or remove those you skip. Then give it as --gold PATH#checked."
_FOR_PLACES = dict.fromkeys(("jsonl", "parquet"), _CORRECT) | {"label-studio": ""}
_FOR_PLACES |= dict.fromkeys(("csv", "tsv", "xlsx"), _FILL_IN)


def review(
    *,
    sources: opt.Sources,
    output: opt.Output,
    number: Annotated[
        int | None, option("--number", "N", "How many documents (default: 50).", "-n")
    ] = None,
    places: Annotated[
        str | None, option("--places", "N|all", "Write so many disputed places, not documents.")
    ] = None,
    random: Annotated[bool, flag("--random", "Draw a fair sample, to measure with.")] = False,
    seed: Annotated[int | None, option("--seed", "N", "The sample's seed (default: 0).")] = None,
    gold: opt.OptionalGold = None,
    model: opt.Model = None,
    exclude: opt.Exclude = None,
    voters: VoterOptions,
    empty_gold: opt.EmptyGold = None,
    output_format: opt.To = None,
    scheme: opt.Scheme = None,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Write the merged documents that a person should check first."""
    import spanvote
    from spanvote.io import check_output, write_with
    from spanvote.io.base import Target

    values.at_most_one(gold=gold, model=model)
    if seed is not None and not random:
        raise UsageError("--seed applies only to --random")
    values.at_most_one(number=number, places=places)
    if places is not None and not re.fullmatch("all|[0-9]{1,9}", places):
        raise UsageError(f"--places takes a number, or all; got {places!r}")
    inputs = values.paths(*sources, *gold or (), model)
    format = check_output(output, output_format, scheme, inputs, force)
    if places and format not in _FOR_PLACES:
        raise UsageError(f"{format} cannot hold places. Write one of {', '.join(_FOR_PLACES)}.")
    with terminal.progress_bars() as progress:
        chosen = spanvote.review(
            sources,
            model=model,
            gold=gold or None,
            exclude=exclude or (),
            n=50 if number is None else number,
            places=int(places) if places and places != "all" else cast(Any, places),
            random=random,
            seed=seed or 0,
            empty_gold=cast(Any, empty_gold),
            progress=progress,
            **voters.keywords(),
            **reading.keywords(),
        )
        progress("Writing", 0, 1)
        corpus = chosen.versions if format == "label-studio" and chosen.versions else chosen
        losses = write_with(corpus, Target(output, reading.lines, scheme, force), format, {})
    terminal.print_read_notices(chosen.notices)
    terminal.print_losses(losses)
    if as_json:
        keys = "method", "candidates", "expected_errors", "all_expected_errors", "notices"
        written = {"output": str(output), "format": format, "losses": losses}
        facts = {name: getattr(chosen, name) for name in keys}
        terminal.print_json({**terminal.sizes(chosen), **facts, **written})
        return
    how = "at random" if random else "with the most expected errors"
    errors, total = sum(chosen.expected_errors), chosen.all_expected_errors
    finish = (
        "Import it, submit each task, and give the JSON export as --gold."
        if format == "label-studio"
        else "Correct every document in it, or remove those you skip. Then give it as --gold."
    )
    among = counted(chosen.candidates, "document") + " without gold"
    if places:
        among, finish = counted(chosen.candidates, "disputed place"), _FOR_PLACES[format] or finish
    terminal.print_fields(
        [
            ("Repaired", terminal.flaw_total(chosen.notices)),
            ("Method", chosen.method),
            (
                "Chosen",
                f"{len(chosen):,} of {among}, {how}",
            ),
            (
                "",
                f"They hold about {errors:,.0f} of the {total:,.0f} errors that the scores expect.",
            ),
            ("", _DECISIONS if places else _ADVICE[random]),
            *terminal.written(output, format),
            ("Next", finish),
        ]
    )
