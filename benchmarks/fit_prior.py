"""Fits the weights that `consensus` ships with, on fitting parts and generated panels only.

It also fits them once without each family of data sets, for `wide.py`, and prints how those do on
the family. Relations depend on the entities that are kept, so after a large change run it twice.
"""

import json
import multiprocessing
import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import tomli_w
from data import FAMILIES, SETS
from sklearn.linear_model import LogisticRegression
from training_panels import GENERATED, panels

from spanvote import Consensus
from spanvote.methods.consensus import prior
from spanvote.methods.consensus.rivals import Rivals

SHIPPED = Path(__file__).parent.parent / "src/spanvote/methods/consensus/prior.toml"
HELD_OUT = Path(__file__).with_name("held_out_priors.json")
TERMS = {
    "entities": {
        "bias": "base closeness narrowness redundancy conflict spread",
        "odds": "base closeness sparsity",
        "count": "base closeness conflict",
        "margin": "base closeness narrowness redundancy",
        "uncontested": "base closeness",
        "relabelled": "base closeness",
        "longer": "base closeness narrowness",
        "shorter": "base closeness",
        "wording": "base closeness fewness",
    },
    "relations": {"bias": "base fewness", "odds": "base", "uncontested": "base", "ends": "base"},
}
SHARES = {"whole": 2, "part": 1, "noisy": 0.5, "workers": 1, "careful": 10}
"""How much a data set's whole panel counts, all its sub-panels, and each kind of generated ones.

Careful panels count most, because they have few mistakes to learn from, and none may be added.
"""
PENALTY, MOST_ROWS = 0.001, 1000


@dataclass(frozen=True)
class Table:
    """A panel's candidates of one kind, in its documents with gold."""

    name: str
    family: str
    part: str
    kind: str
    panel: dict
    features: dict
    right: np.ndarray
    in_gold: int
    rivals: Rivals
    unanimous: np.ndarray
    threshold: float

    def matrix(self, rows=slice(None)):
        columns = (self.features[own][rows] * self.panel[name] for own, name in terms(self.kind))
        return np.stack([*columns], axis=1)

    def f1(self, weights):
        score = 1 / (1 + np.exp(-self.matrix() @ weights))
        kept = self.rivals.choose(score, (score >= self.threshold) | self.unanimous)
        return 2 * self.right[kept].sum() / max(kept.sum() + self.in_gold, 1)


def held_out(name):
    """A context in which `consensus` has the weights that never saw this data set's family."""
    return mock.patch.dict(prior.WEIGHTS, json.loads(HELD_OUT.read_text())[FAMILIES[name]])


def terms(kind):
    return [(feature, name) for feature, names in TERMS[kind].items() for name in names.split()]


def tables_of(name):
    tables = []
    for panel in panels(name):
        fitted, gold = Consensus().fit(panel.votes).parameters_, panel.gold
        whole, entities = (
            fitted.choose_entities(own, True)
            for own in (panel.votes, panel.votes.on(gold.documents))
        )
        true = gold.alignment.gold
        true = true.select(gold.documents[gold.alignment.spans.doc[true.span]]).distinct()
        relations = fitted.on_relations(entities)
        for kind, everywhere, posterior, size in (
            ("entities", whole.posterior, entities.posterior, len(true.span)),
            ("relations", fitted.on_relations(whole), relations, len(true.head)),
        ):
            candidates = posterior.candidates
            if posterior.prior is None or not size or not len(candidates):
                continue
            is_link = kind == "relations"
            right = (
                gold.right_relations(candidates.votes, entities.kept)
                if is_link
                else gold.holds(candidates.votes)
            )
            described = (
                prior.describe_panel(everywhere.weights, everywhere.mixture)[0],
                posterior.features(posterior.prior, entities if is_link else None),
            )
            outcomes = right[candidates.rows], size, candidates.rivals, candidates.unanimous
            tables.append(
                Table(
                    name,
                    panel.family,
                    panel.kind,
                    kind,
                    *described,
                    *outcomes,
                    posterior.threshold,
                )
            )
    return tables


def fit(tables):
    counts, random = Counter((own.name, own.part) for own in tables), np.random.default_rng(0)
    parts, listed = [], terms(tables[0].kind)
    for own in tables:
        rows = random.permutation(len(own.right))[:MOST_ROWS]
        # F1 divides by the kept and the true annotations, so a mistake costs that much.
        weight = 2 * len(own.right) / (len(own.right) + own.in_gold) / len(rows)
        weight *= SHARES.get(own.name, SHARES.get(own.part)) / counts[own.name, own.part]
        parts.append((own.matrix(rows), own.right[rows], np.full(len(rows), weight)))
    # The penalty applies to standardised statistics, so that it pulls toward the average panel.
    standardise = np.eye(len(listed))
    for column, (feature, name) in enumerate(listed):
        if name != "base":
            values = np.array([own.panel[name] for own in tables if own.part != "generated"])
            scale = 1 / (2 * values.std())
            standardise[column, column] = scale
            standardise[listed.index((feature, "base")), column] = -values.mean() * scale
    matrix, right, weights = map(np.concatenate, zip(*parts, strict=True))
    model = LogisticRegression(C=1 / PENALTY, fit_intercept=False, solver="newton-cholesky")
    return standardise @ model.fit(matrix @ standardise, right, weights).coef_[0]


def named(kind, weights):
    result = {}
    for (feature, name), weight in zip(terms(kind), weights.round(2).tolist(), strict=True):
        result.setdefault(feature, {})[name] = weight
    return result


def learn(tables, kind):
    """The weights on all families and without each, and each panel's held-out F1."""
    tables = [own for own in tables if own.kind == kind]
    families = {None} | {own.family for own in tables}
    weights = {held: fit([own for own in tables if own.family != held]) for held in families}
    scores = {}
    for own in tables:
        held = None if own.part == "generated" else own.family
        scores.setdefault(own.part, {}).setdefault(own.name, []).append(own.f1(weights[held]))
    for part, by_name in scores.items():
        means = {name: np.mean(own) for name, own in by_name.items()}
        listed = ", ".join(f"{name} {own:.3f}" for name, own in means.items())
        print(f"{kind}, {part}: {np.mean([*means.values()]):.4f} ({listed})")
    return {held: named(kind, own) for held, own in weights.items()}


def main():
    os.environ.update(OPENBLAS_NUM_THREADS="1", POLARS_MAX_THREADS="1")
    with multiprocessing.get_context("spawn").Pool() as pool:
        tables = [own for part in pool.map(tables_of, [*SETS, *GENERATED], 1) for own in part]
    learned = {kind: learn(tables, kind) for kind in TERMS}
    weights = tomli_w.dumps({kind: own[None] for kind, own in learned.items()})
    SHIPPED.write_text(f"# Written by benchmarks/{Path(__file__).name}.\n\n{weights}")
    families = sorted({own.family for own in tables if own.part != "generated"})
    rows = {
        held: {kind: own.get(held, own[None]) for kind, own in learned.items()} for held in families
    }
    lines = (f"{json.dumps(held)}: {json.dumps(own)}" for held, own in rows.items())
    HELD_OUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return tables


if __name__ == "__main__":
    main()
