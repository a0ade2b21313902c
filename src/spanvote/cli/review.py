"""`spanvote review`."""

from typing import Annotated, Any, cast

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option
from spanvote.cli.shared import ReadingOptions, VoterOptions
from spanvote.errors import UsageError
from spanvote.wording import counted

_ADVICE = {
    False: "These mend the most, but as gold they make scores look low. To measure, add --random.",
    True: "As gold, these measure the merge fairly. To mend the most errors, leave out --random.",
}


def review(
    *,
    sources: opt.Sources,
    output: opt.Output,
    number: Annotated[int, option("--number", "N", "How many documents.", "-n")] = 50,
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
    from spanvote.io import check_output

    values.at_most_one(gold=gold, model=model)
    if seed is not None and not random:
        raise UsageError("--seed applies only to --random")
    inputs = values.paths(*sources, *gold or (), model)
    format = check_output(output, output_format, scheme, inputs, force, is_review=True)
    with terminal.progress_bars() as progress:
        chosen = spanvote.review(
            sources,
            model=model,
            gold=gold or None,
            exclude=exclude or (),
            n=number,
            random=random,
            seed=seed or 0,
            empty_gold=cast(Any, empty_gold),
            progress=progress,
            **voters.keywords(),
            **reading.keywords(),
        )
        progress("Writing", 0, 1)
        losses = spanvote.write(
            chosen, output, format=format, lines=reading.lines, scheme=scheme, force=force
        )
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
    terminal.print_fields(
        [
            ("Repaired", terminal.flaw_total(chosen.notices)),
            ("Method", chosen.method),
            (
                "Chosen",
                f"{len(chosen):,} of {counted(chosen.candidates, 'document')} without gold, {how}",
            ),
            (
                "",
                f"They hold about {errors:,.0f} of the {total:,.0f} errors that the scores expect.",
            ),
            ("", _ADVICE[random]),
            *terminal.written(output, format),
            ("Next", finish),
        ]
    )
