import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from fits import problem, quick_fit, truth
from scipy.special import expit
from sklearn.datasets import load_wine

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier, SparseAdditiveRegressor, sparse_additive_model
from pacbayes.models.families import FAMILIES, make_family

X, y = problem(400)
NEW = problem(4000, seed=1)[0]
PROBABILITY = expit(2 * truth(X)).to_numpy()
IS_YES = np.random.default_rng(2).random(len(X)) < PROBABILITY


def classify(X, labels):
    return quick_fit(X, labels, estimator=SparseAdditiveClassifier)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name not in ("ordinal", "multinomial", "survival")])
def test_pymc_and_scipy_agree_on_each_family(name):
    family = make_family(name, quantile=0.8 if name == "quantile" else None)
    response, predictor = np.array([0, 1, 1, 0]) + 2 * (name != "bernoulli"), np.array([-1.0, 0.3, 2.0, 0.5])
    expected = family.log_density(response, pt.as_tensor(predictor), 0.5, 1.25).eval(mode="FAST_COMPILE")
    expected = family.exponent * (expected + family.log_jacobian(response))
    np.testing.assert_allclose(family.log_likelihood(response, predictor, 0.5, 1.25), expected, rtol=1e-6)


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1, 7), (0.5, 1.5)])
def test_any_two_labels(labels):
    fit = classify(X, pd.Series(np.array(labels)[1 * IS_YES]))
    assert tuple(fit.classes_) == labels
    assert np.abs(fit.predict_proba(X)[:, 1] - PROBABILITY).mean() < 0.07
    np.testing.assert_array_equal(fit.predict(X) == labels[1], fit.predict_proba(X)[:, 1] > 0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["separable", "minority"])
@pytest.mark.slow
def test_hard_classes_converge(kind):
    rng = np.random.default_rng(0)
    table = rng.uniform(-1, 1, (200, 250))
    score = table[:, 0] if kind == "separable" else 6 * table[:, 0] + rng.logistic(size=200)
    fit = SparseAdditiveClassifier(random_state=0).fit(
        table, score > np.quantile(score, 0.5 + 0.45 * (kind == "minority"))
    )
    assert np.isfinite(fit.idata_["posterior"]["f_state"]).all()
    assert diagnostics.select(fit, fdr=0.5).index[0] == "x0"


def test_classes_that_several_columns_separate_converge():
    table, cultivar = load_wine(return_X_y=True)
    assert diagnostics.check(SparseAdditiveClassifier(random_state=0).fit(table, cultivar == 1)).ok


@pytest.mark.parametrize("family", ["poisson", "negative_binomial"])
def test_counts(family):
    rng = np.random.default_rng(0)

    def counts(X):
        return rng.poisson(np.exp(3 + truth(X)) * (1 if family == "poisson" else rng.gamma(5, 0.2, len(X))))

    fit, new = quick_fit(X, counts(X), family=family), counts(NEW)
    assert np.std(np.log(fit.predict(NEW)) - 3 - truth(NEW)) < 0.12
    lower, upper = fit.predict_interval(NEW).T
    assert np.mean((lower < new) & (new < upper)) < 0.93
    assert np.mean((lower <= new) & (new <= upper)) > 0.87


def test_heavy_tails_resist_outliers():
    spoiled = y + np.where(np.arange(len(y)) % 20 == 0, 50, 0)
    robust, clean = quick_fit(X, spoiled, family="student_t"), quick_fit(X, y)
    assert np.mean((robust.predict(NEW) - truth(NEW)) ** 2) < 1.5 * np.mean((clean.predict(NEW) - truth(NEW)) ** 2)


def test_a_quantile_under_skewed_noise():
    rng, below = np.random.default_rng(0), []
    for _ in range(4):
        fit = quick_fit(X, truth(X) + rng.exponential(0.5, len(X)), family="quantile", quantile=0.9)
        below.append(np.mean(truth(NEW) + rng.exponential(0.5, len(NEW)) < fit.predict(NEW)))
    assert 0.87 < np.mean(below) < 0.93
    with pytest.raises(ValueError, match="no interval for an observation"):
        fit.predict_interval(NEW)


@pytest.mark.parametrize(
    ("fit", "message"),
    [
        (lambda: classify(X, np.arange(len(X)) % 21), "2 to 20 classes, and has 21"),
        (lambda: classify(X, y), "continuous"),
        (lambda: classify(X, np.ones(len(X))), "1 class"),
        (lambda: classify(X, ["a", "b", None, "a"] * 100), "missing label.*row 2"),
        (lambda: quick_fit(X, IS_YES - 1.0, family="poisson"), "counts.*-1"),
        (lambda: quick_fit(X, np.abs(y), family="negative_binomial"), "counts"),
        (lambda: sparse_additive_model(X, 2 * IS_YES, family="bernoulli"), "0 or 1"),
        (lambda: SparseAdditiveRegressor().fit(X, None), "requires y"),
    ],
)
def test_an_unsuitable_response_is_named(fit, message):
    with pytest.raises(ValueError, match=message):
        fit()
