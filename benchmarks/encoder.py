"""The merge with and without a pretrained encoder.

encoder.py             cross-validated on the fitting parts
encoder.py --test      on the test parts, with the targets
encoder.py --speed     words a CPU second, beside plain transformers
encoder.py --train     `train` with and without an encoder
"""

import sys
import time

import numpy as np
import polars as pl
from data import CEMP_FOLDS, EHEALTH, REFERENCE, SETS, TRAINING, VALIDATION
from targets import check, finish
from trial import Trial, read

import spanvote
from spanvote.learn.encoder import Encoder
from spanvote.methods.auto import Auto
from spanvote.methods.validation import Validation
from spanvote.text.words import Words

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"
NINE = (
    *("pet-llm", "ccner-llm", "biodivner-llm", "measeval-llm", "laptop-weak"),
    *("restaurants-weak", "noisebench-mixed", "wikigold-rules", "conll-crowd"),
)


def f1(trial, method, is_test):
    votes, gold = trial.fitting.votes, trial.fitting.scorer
    chosen = method.fit(votes, gold).selection_
    if is_test:
        return trial.score(method).f1
    return Validation.of(chosen.method, votes, gold, chosen.held_out).quality(0).merged.f1


def quality(is_test):
    print("| Set | Without | With the encoder |\n|---|---|---|")
    rows = []
    for model, names in ((ENGLISH, NINE), (MULTILINGUAL, [EHEALTH.name])):
        encoder = Encoder(model)
        for name in names:
            trial = Trial(SETS[name])
            rows.append([f1(trial, own, is_test) for own in (Auto(), Auto().with_encoder(encoder))])
            print("| {} | {:.3f} | {:.3f} |".format(name, *rows[-1]), flush=True)
            check(not is_test or rows[-1][1] >= rows[-1][0] - 0.01, f"{name} loses at most 0.01")
    means = np.mean(rows[:-1], axis=0)
    print("| Mean of the nine | {:.3f} | {:.3f} |".format(*means))
    check(not is_test or means[1] >= 0.77, "a mean of 0.77")
    check(not is_test or rows[-1][1] >= 0.70, "0.70 on eHealth-KD")


def speed():
    import torch
    from transformers import AutoModel, AutoTokenizer

    texts = [own.text for own in read(SETS["conll03-weak"].fit)]
    texts = texts[: np.cumsum([len(own.split()) for own in texts]).searchsorted(10_000)]
    words, encoder = Words(series := pl.Series(texts)), Encoder(ENGLISH)
    tokenizer, model = AutoTokenizer.from_pretrained(ENGLISH), AutoModel.from_pretrained(ENGLISH)
    start, by_length = time.process_time(), sorted(texts, key=len)
    with torch.inference_mode():
        for first in range(0, len(texts), 32):
            batch = by_length[first : first + 32]
            model(**tokenizer(batch, padding=True, truncation=True, return_tensors="pt"))
    middle, rows = time.process_time(), np.arange(len(words))
    encoder.vectors(series, *words.spans(rows, rows))
    theirs, ours = len(words) / np.diff([start, middle, time.process_time()])
    print(f"Words a CPU second: {ours:,.0f}, and transformers {theirs:,.0f}: {ours / theirs:.1f} ×")
    check(ours >= 2 * theirs, "twice as fast as transformers")


def training():
    print("| Training data | CRF | With the encoder |\n|---|---|---|")
    gold = [read(own) for own in TRAINING]
    merged = spanvote.merge(
        EHEALTH.sources, gold=EHEALTH.fit, metric=EHEALTH.metric, exclude=[REFERENCE, VALIDATION]
    )
    for name, corpora, test, metric, model in (
        ("CEMP", CEMP_FOLDS[:1], CEMP_FOLDS[1], "strict", ENGLISH),
        ("eHealth-KD", gold, VALIDATION, "ehealthkd", MULTILINGUAL),
        (
            "eHealth-KD and merged",
            [*gold, merged],
            VALIDATION,
            "ehealthkd",
            MULTILINGUAL,
        ),
    ):
        taggers = (
            spanvote.train(corpora, test=test, metric=metric, encoder=own) for own in (None, model)
        )
        scores = (f"{own.summary.test.overall.f1:.3f}" for own in taggers)
        print(f"| {name} | {' | '.join(scores)} |", flush=True)


if __name__ == "__main__":
    if "--speed" in sys.argv:
        speed()
    elif "--train" in sys.argv:
        training()
    else:
        quality("--test" in sys.argv)
    finish()
