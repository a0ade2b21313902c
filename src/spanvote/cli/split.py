"""`spanvote split`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from spanvote.cli import options as opt
from spanvote.cli import terminal, values
from spanvote.cli.options import option
from spanvote.cli.shared import ReadingOptions, WritingOptions
from spanvote.wording import contents

_ENDINGS = {"tokens": ".jsonl", "doccano": ".jsonl", "prodigy": ".jsonl"}
_ENDINGS |= dict.fromkeys(("token-table", "document-table"), ".csv")


def split(
    *,
    corpus: Annotated[str, opt.argument("CORPUS", "A file or folder.")],
    output: Annotated[Path, option("--output", "FOLDER", "Where to write the three parts.", "-o")],
    dev: Annotated[float, option("--dev", "SHARE", "The dev part's share of the documents.")] = 0.1,
    test: Annotated[float, option("--test", "SHARE", "The test part's share.")] = 0.1,
    seed: Annotated[int, option("--seed", "N", "The random seed.")] = 0,
    writing: WritingOptions,
    reading: ReadingOptions,
    force: opt.Force = False,
    as_json: opt.Json = False,
) -> None:
    """Split a corpus into train, dev and test parts."""
    import spanvote
    from spanvote import io
    from spanvote.io.base import Content, Rendered
    from spanvote.io.formats.losses import LOST_ANNOTATIONS
    from spanvote.io.formats.tokenising import usual_tokenizer
    from spanvote.io.output import save
    from spanvote.io.registry import named
    from spanvote.io.replacing import check_place
    from spanvote.notices import Notices

    format = named(io.output_format(output, writing.output_format or "jsonl", writing.scheme))
    check_place(output, values.paths(corpus, reading.text), force, is_folder=True)
    with terminal.progress_bars() as progress:
        whole = reading.loader(progress).corpus(corpus)
        parts = spanvote.split(whole, dev=dev, test=test, seed=seed)._asdict()
        if format.name in io.IN_TOKENS:
            writing = replace(writing, tokenizer=writing.tokenizer or usual_tokenizer(whole))
        ending = _ENDINGS.get(format.name) or next(iter(format.extensions), ".json")
        paths = {name: output / (name + ending * (not format.is_folder)) for name in parts}
        files, sizes, lost = dict[Path, Content](), {}, Notices()
        for name, part in parts.items():
            target = writing.target(paths[name], reading.lines, force)
            files |= io.render(part, target, format.name).files
            sizes[name] = terminal.sizes(part)
            for own in (own for own in target.notices if own.code in LOST_ANNOTATIONS):
                sizes[name][LOST_ANNOTATIONS[own.code]] -= own.count
            lost.extend(target.notices)
        save(Rendered(files, frozenset(), folder=output), whole.origin.files, force=force)
    losses, gold = tuple(lost), {name: own.documents["gold"].sum() for name, own in parts.items()}
    terminal.print_read_notices(whole.notices)
    terminal.print_losses(losses)
    if as_json:
        facts = {
            name: own | {"gold_documents": gold[name], "output": str(paths[name])}
            for name, own in sizes.items()
        }
        terminal.print_json(facts | {"notices": whole.notices, "losses": losses})
        return
    fields = [
        (name.title(), f"{paths[name]}: {contents(**own)}; {gold[name]:,} with gold")
        for name, own in sizes.items()
    ]
    if (whole.is_silver.any() or whole.origin.merged) and gold["test"] < len(parts["test"]):
        fields.append(
            ("", "Where the test part has no gold, a score shows agreement with the merge.")
        )
    terminal.print_fields([*fields, ("Lost", terminal.loss_total(whole.notices, losses))])
