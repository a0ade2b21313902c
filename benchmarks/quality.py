"""The default merge's test F1 and calibration, with gold and without, and its learning curve."""

import numpy as np
from data import CROWD, EHEALTH, RULES
from targets import check, finish
from trial import Trial, shown, shown_mean

from spanvote import Vote
from spanvote.methods.validation import outcomes
from spanvote.votes import decode

TARGETS = [(EHEALTH, 0.660, 0.675), (CROWD, 0.75, 0.84), (RULES, 0.60, 0.70)]
MAX_CALIBRATION_ERROR = 0.03
MAX_LOSS_FROM_GOLD = 0.005
SIZES, DRAWS = (10, 25, 50, 100), 10


def calibration_error(score, right):
    """The mean distance between score and share of right ones, in ten bins of equal width."""
    bins = np.minimum((score * 10).astype(int), 9)
    return np.abs(np.bincount(bins, score - right)).sum() / len(score)


def calibration(trial, method):
    """The error over the test's candidates, and a line that says more.

    Relations that lack a kept end score 0. They are left out, since they would flatter.
    """
    scorer = trial.test.scorer
    scores = method.predict(trial.test.votes.on(scorer.documents))
    votes, score = scores.votes, scores.score
    kept = decode(scores)[: votes.entity_count]
    is_entity = np.arange(len(votes)) < votes.entity_count
    right = np.where(is_entity, scorer.holds(votes), scorer.right_relations(votes, kept))
    counted = is_entity.copy()
    counted[~is_entity] = kept[votes.candidates.head] & kept[votes.candidates.tail]
    voted = counted & (np.diff(votes.matrix.indptr) > 0)
    every, given = (calibration_error(score[rows], right[rows]) for rows in (counted, voted))
    draws = np.random.default_rng(0).random((200, voted.sum())) < score[voted]
    chance = np.mean([calibration_error(score[voted], draw) for draw in draws])
    return every, (
        f"calibration error {every:.3f} on {counted.sum():,} candidates; {given:.3f} on the "
        f"{voted.sum():,} with a vote, where exact probabilities would show {chance:.3f}"
    )


def report(data, trial, targets):
    print(f"\n{data.name}")
    print(f"  best source   {trial.test.scorer.source_f1().max():.3f}")
    print(f"  majority      {shown(trial.score(Vote()))}")
    methods = {"no gold": trial.without_gold(), "with gold": trial.with_gold()}
    for (name, method), target in zip(methods.items(), targets, strict=True):
        f1, (error, in_words) = trial.score(method), calibration(trial, method)
        print(f"  {name:13} {shown(f1)}, target {target}; {method.selection_.name}")
        print(f"  {'':13} {in_words}", flush=True)
        check(f1.f1 >= target, f"F1 on {data.name}, {name}")
    check(error <= MAX_CALIBRATION_ERROR, f"calibration on {data.name}")

    keys = [own.alignment.documents["key"].to_numpy() for own in (trial.fitting, trial.test)]
    repeated = np.isin(keys[1], keys[0][trial.fitting.scorer.documents])
    if count := (repeated & trial.test.scorer.documents).sum():
        f1 = trial.score(methods["with gold"], ~repeated)
        print(f"  with gold, without the {count} test texts that are in both parts: {shown(f1)}")


def learning_curve(trial):
    def rest_of_reference(method, drawn):
        scorer = trial.fitting.scorer.on(~drawn)
        return scorer.metric.f1(outcomes(method, trial.fitting.votes, scorer).total())

    unaided, random = trial.without_gold(), np.random.default_rng(0)
    start = trial.score(unaided).f1
    print(f"\nGold sentences: Validation F1, and the gain on the rest of Reference; {DRAWS} draws")
    print(f"    0  {start:.3f}")
    for size in SIZES:
        scores, gains = [], []
        for _ in range(DRAWS):
            drawn = trial.draw(size, random)
            method = trial.with_gold(drawn)
            scores.append(trial.score(method).f1)
            gains.append(rest_of_reference(method, drawn) - rest_of_reference(unaided, drawn))
        print(f"  {size:3}  {shown_mean(scores)}  {shown_mean(gains, '+')}", flush=True)
        worst = min(np.mean(scores) - start, np.mean(gains))
        check(worst >= -MAX_LOSS_FROM_GOLD, f"the learning curve at {size}")
    end = trial.score(trial.with_gold()).f1
    print(f"  {trial.fitting.scorer.documents.sum():3}  {end:.3f}")
    check(end >= start - MAX_LOSS_FROM_GOLD, "the learning curve's end")


def main():
    trials = [Trial(data) for data, *_ in TARGETS]
    for (data, *targets), trial in zip(TARGETS, trials, strict=True):
        report(data, trial, targets)
    learning_curve(trials[0])
    finish()


if __name__ == "__main__":
    main()
