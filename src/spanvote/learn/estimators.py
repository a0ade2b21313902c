"""Makes, fits and stores scikit-learn's classifiers. Importing it is slow, so that waits."""

from typing import Any

import numpy as np
from scipy import sparse

from spanvote.arrays import Floats, Ints
from spanvote.errors import UsageError

NAMES = ("logistic", "svc", "forest")
_MAX_DENSE_COLUMNS = 500


def check(classifier: object) -> None:
    is_estimator = all(hasattr(classifier, name) for name in ("fit", "predict", "get_params"))
    if isinstance(classifier, type) or not (is_estimator or classifier in NAMES):
        raise UsageError(
            f"classifier must be one of {', '.join(NAMES)} or a scikit-learn classifier; "
            f"got {classifier!r}"
        )


def fit(classifier: Any, features: sparse.csr_array, outcomes: Ints) -> Any:
    """Fit on distinct rows, of which `outcomes` says how often each was wrong and right.

    Where only one outcome occurs, the result is that outcome as a number.
    """
    row, target = np.nonzero(outcomes)
    repeats = outcomes[row, target]
    if target.min() == target.max():
        return float(target[0])
    if isinstance(classifier, str):
        estimator = _named(classifier, features[row], repeats)
        return estimator.fit(_as_input(features[row]), target, sample_weight=repeats)
    # Not every classifier takes weights, or treats them as repeats.
    return _seeded(classifier).fit(_as_input(features[row.repeat(repeats)]), target.repeat(repeats))


def probability(estimator: Any, features: sparse.csr_array) -> Floats:
    """How likely each row is right. It is over 0.5 exactly where the classifier says so."""
    if isinstance(estimator, float):
        return np.full(features.shape[0], estimator)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(_as_input(features))[:, 1]
    if hasattr(estimator, "decision_function"):
        return (1 + np.tanh(estimator.decision_function(_as_input(features)) / 2)) / 2
    return estimator.predict(_as_input(features)).astype(float)


def _as_input(features: sparse.csr_array) -> Any:
    if features.shape[1] <= _MAX_DENSE_COLUMNS:
        return features.toarray()
    indices, bounds = (part.astype(np.int32) for part in (features.indices, features.indptr))
    return sparse.csr_array((features.data, indices, bounds), shape=features.shape)


def _named(name: str, features: sparse.csr_array, repeats: Ints) -> Any:
    """The classifier whose fit on weighted rows equals the default one's on repeated rows."""
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC

    if name == "logistic":
        return LogisticRegression(max_iter=1000)
    if name == "forest":
        return RandomForestClassifier(max_samples=int(repeats.sum()), random_state=0)
    cells = repeats.sum() * features.shape[1]
    mean, mean_square = ((repeats @ part).sum() / cells for part in (features, features.power(2)))
    variance = mean_square - mean**2
    return SVC(gamma=1 / (features.shape[1] * variance) if variance > 1e-12 else 1.0)


def _seeded(classifier: Any) -> Any:
    from sklearn.base import clone

    estimator = clone(classifier)
    unset = (name for name, value in estimator.get_params().items() if value is None)
    return estimator.set_params(**{name: 0 for name in unset if name.endswith("random_state")})


def describe(classifier: Any) -> dict[str, Any]:
    """A classifier as its name in scikit-learn and its plain parameters."""
    name, parameters = type(classifier).__name__, classifier.get_params(deep=False)
    if _classes().get(name) is not type(classifier) or not _are_plain(parameters):
        raise UsageError(
            f"a model with {name} cannot be saved. A model file runs no code, so it can hold only "
            "scikit-learn's own classifiers, with numbers, strings or lists of them as parameters"
        )
    return {"name": name, "parameters": parameters}


def rebuild(description: dict[str, Any]) -> Any:
    if not _are_plain(description["parameters"]):
        raise ValueError("a classifier's parameters are not plain values")
    return _classes()[description["name"]](**description["parameters"])


def _classes() -> dict[str, type]:
    from sklearn.utils import all_estimators

    return dict(all_estimators("classifier"))


def _are_plain(parameters: dict[str, Any]) -> bool:
    def is_plain(value: object) -> bool:
        if isinstance(value, list | tuple):
            return all(map(is_plain, value))
        return (
            value is None
            or isinstance(value, str | int)
            or (isinstance(value, float) and np.isfinite(value))
        )

    return all(map(is_plain, dict(parameters).values()))
