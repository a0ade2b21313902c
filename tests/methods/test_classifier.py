import numpy as np
import pytest
from helpers import doc, links, mentions
from simulation import specialists
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from spanvote import Classifier, Oracle, UsageError, merge, score

TRUTH, SOURCES = specialists()


@pytest.mark.parametrize("classifier", ["logistic", "svc", "forest"])
@pytest.mark.parametrize("layout", ["one", "per-category", "per-label"])
def test_expert_votes_teach_every_classifier_whom_to_trust(classifier, layout):
    method = Classifier(classifier=classifier, layout=layout, weights="expert")
    merged = merge(SOURCES, gold=TRUTH[:30], method=method)
    assert score(merged, TRUTH[30:])[0].f1 > 0.95 > 0.7 > score(merge(SOURCES), TRUTH[30:])[0].f1
    assert len(merged.method.estimators_) == {"one": 1, "per-category": 2, "per-label": 3}[layout]


@pytest.mark.parametrize(("name", "plain"), [("logistic", LogisticRegression()), ("svc", SVC())])
@pytest.mark.parametrize("layout", ["one", "per-label"])
def test_named_classifiers_equal_scikit_learns_defaults_on_repeated_rows(name, plain, layout):
    def scores(classifier):
        merged = merge(
            SOURCES, gold=TRUTH[:30], method=Classifier(classifier=classifier, layout=layout)
        )
        return merged.entities["score"].to_numpy()

    np.testing.assert_allclose(scores(name), scores(plain), atol=0.01)


@pytest.mark.parametrize(
    "classifier",
    [make_pipeline(StandardScaler(), LogisticRegression()), RandomForestClassifier(5)],
)
def test_any_classifier_plugs_in_is_seeded_and_stays_untouched(classifier):
    first, second = (
        merge(SOURCES, gold=TRUTH[:30], method=Classifier(classifier=classifier)) for _ in "12"
    )
    assert score(first, TRUTH[30:])[0].f1 > 0.95
    assert first == second
    assert not hasattr(classifier, "classes_")


def test_where_gold_teaches_nothing_the_majority_decides():
    new = doc("Bo owns Zed", (0, 2, "PER"), (8, 11, "ORG"), relations=[(0, 1, "owns")])
    known = doc("Al", (0, 2, "PER"))
    sources = [[known, new], [known, new], [known, doc(new.text, (3, 7, "ORG"))]]
    merged = merge(sources, gold=[known], method="logistic")
    assert (mentions(merged[1]), links(merged[1])) == (
        [("Bo", "PER"), ("Zed", "ORG")],
        [("Bo", "owns", "Zed")],
    )


def test_hundreds_of_sources_stay_sparse():
    crowd = {f"w{n}": TRUTH[n % 20 : n % 20 + 2] for n in range(600)} | SOURCES
    merged = merge(crowd, gold=TRUTH[:10], method=Classifier(classifier="svc", layout="one"))
    assert merged.summary.quality.merged.f1 > 0.9


def test_wrong_settings():
    with pytest.raises(UsageError, match="classifier must be one of logistic, svc, forest or"):
        Classifier(classifier=SVC)
    with pytest.raises(UsageError, match="needs --gold"):
        merge(SOURCES, method="forest")


def test_the_oracle_keeps_what_gold_holds_or_everyone_marked():
    right, shared, stray, unfound = [(2 * n, 2 * n + 1, "X") for n in range(4)]
    sources = [[doc("a b c d", right, shared)], [doc("a b c d", shared, stray)]]
    quality = merge(sources, gold=[doc("a b c d", right, unfound)], method="oracle").summary.quality
    assert (quality.on_fitting_data, quality.merged) == (0.5, None)
    with pytest.raises(UsageError, match="needs --gold"):
        merge(sources, method=Oracle())
