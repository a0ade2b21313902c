"""Trains linear-chain CRFs with CRFsuite, and takes their weights out; and softmax regressions.

CRFsuite trusts the files that it opens, so none of its files is ever stored or loaded.
"""

import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pycrfsuite
from joblib import Parallel, cpu_count, delayed
from scipy import sparse
from scipy.special import softmax

from spanvote.arrays import Floats, Ints, offsets
from spanvote.errors import InputError
from spanvote.learn.chains import Chains
from spanvote.learn.softmax import Schedule, fit_softmax
from spanvote.progress import Progress

_ITERATIONS = 60
_EDGE = "edge"
_WORTH_A_PROCESS = 1_000_000
_HEAVIEST, _NEGLIGIBLE = 100, 0.03
_PENALTIES = {"c1": 0.02, "c2": 0.3}
_SCHEDULE = Schedule(rate=0.1, start=3, least_epochs=6)


@dataclass(frozen=True)
class TrainingSet:
    """Rows of features with the `targets` to predict.

    lengths: of the chains that the rows form. Without them, each row stands alone, and the model
        is a softmax regression.
    """

    features: sparse.csr_array
    rows: Ints
    targets: Ints
    lengths: Ints | None


@dataclass(frozen=True)
class CrfWeights:
    """One trained model. The other fields refer to places in `known`, the targets that it met.

    feature, target, weight: one row for each weight that is not zero.
    transitions: `None` for a softmax regression.
    """

    known: np.ndarray
    feature: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    transitions: np.ndarray | None

    def check(self, features: int, targets: int) -> None:
        """Refuse weights that training cannot have given."""
        size = len(self.known)
        ranges = (self.known, targets), (self.feature, features), (self.target, size)
        transitions = np.zeros((size, size)) if self.transitions is None else self.transitions
        if not (
            0 < size <= targets
            and all(own.dtype == np.int32 and own.ndim == 1 for own, _ in ranges)
            and all(((own >= 0) & (own < limit)).all() for own, limit in ranges)
            and self.feature.shape == self.target.shape == self.weight.shape
            and transitions.shape == (size, size)
            and (np.abs(transitions) < _HEAVIEST).all()
        ):
            raise ValueError("the weights do not fit the features and labels")

    def probabilities(self, features: sparse.csr_array, size: int, chains: Chains | None) -> Floats:
        """Rows × `size` targets."""
        shape = features.shape[1], len(self.known)
        weights = sparse.csr_array((self.weight, (self.feature, self.target)), shape, float)
        scores, result = (features @ weights).toarray(), np.zeros((features.shape[0], size))
        if chains is None or self.transitions is None:
            result[:, self.known] = softmax(scores, axis=1)
        else:
            result[:, self.known] = chains.marginals(scores, self.transitions.astype(float))
        return result


def learn(
    training_sets: Sequence[TrainingSet], workers: int | None, progress: Progress
) -> list[CrfWeights]:
    """Train a model on each set, several at a time. The result is the same for any `workers`."""
    is_small = sum(training_set.features.nnz for training_set in training_sets) < _WORTH_A_PROCESS
    count = min(workers or (1 if is_small else cpu_count()), len(training_sets))
    learned: list[CrfWeights] = []
    progress("Training", 0, len(training_sets))
    try:
        # The folder is this process's, since an interrupt kills the workers where they stand.
        with tempfile.TemporaryDirectory(prefix="spanvote-") as folder, warnings.catch_warnings():
            # joblib replaces a worker that has grown, and warns although no work is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            paths = (str(Path(folder, str(number))) for number in range(len(training_sets)))
            jobs = map(delayed(_learn), training_sets, paths)
            for weights in Parallel(count, return_as="generator")(jobs):
                learned.append(weights)
                progress("Training", len(learned), len(training_sets))
    except OSError as error:
        raise InputError(f"cannot write temporary files: {error.strerror or error}.") from error
    return learned


def _learn(training_set: TrainingSet, path: str) -> CrfWeights:
    known = np.union1d(0, training_set.targets).astype(np.int32)
    features, targets = training_set.features, known.searchsorted(training_set.targets)
    if training_set.lengths is None:
        table = fit_softmax(features[training_set.rows], targets, len(known), _SCHEDULE)
        feature, target = np.argwhere(np.abs(table) > _NEGLIGIBLE).T.astype(np.int32)
        return CrfWeights(known, feature, target, table[feature, target], None)
    settings = {**_PENALTIES, "max_iterations": _ITERATIONS, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer("lbfgs", settings, verbose=False)
    _feed(trainer, features[training_set.rows], training_set.lengths, targets.astype(str).tolist())
    trainer.train(path)
    with pycrfsuite.Tagger().open(path) as tagger:
        learned = tagger.info()
    transitions = np.zeros((len(known), len(known)), np.float32)
    for (before, after), weight in learned.transitions.items():
        transitions[int(before), int(after)] = weight
    rows = [(*key, weight) for key, weight in learned.state_features.items() if key[0] != _EDGE]
    feature, target, weights = np.array(rows, float).reshape(-1, 3).T
    columns = feature.astype(np.int32), target.astype(np.int32), weights.astype(np.float32)
    return CrfWeights(known, *columns, transitions)


def _feed(
    trainer: pycrfsuite.Trainer, features: sparse.csr_array, lengths: Ints, targets: list[str]
) -> None:
    names = np.array(list(map(str, range(features.shape[1]))), object)
    columns, bounds = np.asarray(features.indices), features.indptr.tolist()
    for start, end in pairwise(offsets(lengths).tolist()):
        items = [names[columns[a:b]].tolist() for a, b in pairwise(bounds[start : end + 1])]
        # A token with O at each end makes a text's edge look like that of a sentence within one.
        trainer.append([[_EDGE], *items, [_EDGE]], ["0", *targets[start:end], "0"])
