"""`spanvote review`."""

from typing import Annotated, Any, cast

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import flag, option
from spanvote.errors import UsageError
from spanvote.wording import counted

_ADVICE = {
    False: "These mend the most, but as gold they make scores look low. To measure, add --random.",
    True: "As gold, these measure the merge fairly. To mend the most errors, leave out --random.",
}


def review(
    sources: opt.Sources,
    output: opt.Output,
    number: Annotated[int, option("--number", "N", "How many documents.", "-n")] = 50,
    random: Annotated[bool, flag("--random", "Draw a fair sample, to measure with.")] = False,
    seed: Annotated[int | None, option("--seed", "N", "The sample's seed (default: 0).")] = None,
    gold: opt.OptionalGold = None,
    model: opt.Model = None,
    exclude: opt.Exclude = None,
    group: opt.Group = None,
    group_by_folder: opt.GroupByFolder = False,
    scope: opt.Scope = None,
    without: opt.Without = None,
    rename: opt.Map = None,
    empty_gold: opt.EmptyGold = None,
    source_format: opt.From = None,
    output_format: opt.To = None,
    scheme: opt.Scheme = None,
    lines: opt.Lines = False,
    text: opt.Text = None,
    encoding: opt.Encoding = None,
    names: opt.Names = None,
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
        loader = values.loader(source_format, lines, text, encoding, names, progress)
        chosen = spanvote.review(
            model=spanvote.load_model(model) if model else None,
            gold=values.gold(loader, gold, empty_gold) if gold else None,
            exclude=[loader.any_format().corpus(corpus) for corpus in exclude or ()],
            groups=values.groups(group, group_by_folder),
            scopes=values.scopes(scope),
            label_map=values.label_map(rename),
            sources=loader.panel(sources, without or ()),
            n=number,
            random=random,
            seed=seed or 0,
            empty_gold=cast(Any, empty_gold),
            progress=progress,
        )
        progress("Writing", 0, 1)
        losses = spanvote.write(
            chosen, output, format=format, lines=lines, scheme=scheme, force=force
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
