"""What a saved model loses in F1 on new documents, because it holds no rare wording."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from data import CROWD, EHEALTH, RULES
from targets import check, finish
from trial import against_first, corpora, read, shown, shown_gain

import spanvote
from spanvote.evaluation import Metric
from spanvote.io.gold import is_annotated

MAX_LOSS = 0.005


def split(corpus, test):
    """The documents whose text is not in the test, and those whose text is."""
    tested = test.documents["text"].filter(is_annotated(test, None)).str.strip_chars()
    is_new = corpus.documents["text"].str.strip_chars().is_in(tested.implode()).to_numpy()
    return corpus.take(np.flatnonzero(~is_new)), corpus.take(np.flatnonzero(is_new))


def compare(data, fit, test, path):
    """Nothing of the test's texts is there in the fit: no gold, and no source's annotations."""
    parts = {name: split(corpus, test) for name, corpus in corpora(*data.sources).items()}
    old, new = (
        {name: own[side] for name, own in parts.items() if len(own[side].entities)}
        for side in (0, 1)
    )
    for name, gold in (("no gold", None), ("with gold", split(fit, test)[0])):
        results, sizes = [], []
        for options in ({"min_documents": 1}, {}):
            spanvote.merge(old, gold=gold, metric=data.metric, **options).model.save(path)
            results.append(spanvote.merge(new, model=path))
            sizes.append(f"{path.stat().st_size / 1000:,.0f} kB")
        (whole, _), (default, gain) = against_first(results, test, Metric(data.metric))
        print(
            f"{data.name}, {name}: all wording {shown(whole)}, {sizes[0]}; "
            f"default {shown(default)}, {sizes[1]}; {shown_gain(gain)}",
            flush=True,
        )
        check(gain.f1 > -MAX_LOSS, f"the loss on {data.name}, {name}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for data in (RULES, CROWD, EHEALTH):
            compare(data, read(data.fit), read(data.test), Path(folder, "model.json"))
    finish()
