import numba
import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from fits import misfit, problem, quick_fit, truth
from scipy.special import expit
from sklearn.datasets import load_wine

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier, SparseAdditiveRegressor, sparse_additive_model
from pacbayes.models.additive.regression import build_regression
from pacbayes.models.additive.term import TermOptions
from pacbayes.models.families import FAMILIES, make_family
from pacbayes.samplers.additive.kernels.loss import allocate_fit
from pacbayes.samplers.additive.kernels.losses import log_fit, log_noise_terms
from pacbayes.samplers.additive.kernels.reference import by_reference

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


@pytest.mark.slow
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


def test_claims_that_are_often_zero():
    rng, exposure = np.random.default_rng(0), np.linspace(0.5, 2, len(X))
    mean = exposure * np.exp(truth(X))
    claims = 500 * rng.gamma(rng.poisson(np.sqrt(mean)), np.sqrt(mean))
    fit = quick_fit(X, claims, offset=np.log(exposure), family="tweedie")
    assert np.std(np.log(fit.predict(NEW, offset=np.zeros(len(NEW)))) - truth(NEW)) < 0.25
    assert fit.idata_["posterior"]["power"].mean() == pytest.approx(1.5, abs=0.06)
    assert np.mean(diagnostics.predictive_trace(fit)["posterior_predictive"]["y"] == 0) == pytest.approx(
        np.mean(claims == 0), abs=0.04
    )
    assert not misfit(fit)
    assert "of y is 0" in misfit(
        quick_fit(X, (claims + 2000) * (rng.random(len(X)) < 0.5), family="tweedie", power=1.9)
    )


@numba.njit
def kernel_density(loss, values, fit):
    return log_fit(by_reference(loss), values, by_reference(fit), False) + log_noise_terms(
        by_reference(loss), by_reference(fit)
    )


@pytest.mark.parametrize("power", [1.05, 1.5, 1.95])
@pytest.mark.parametrize("scale", [0.05, 0.4, 2.0])
def test_the_kernels_tweedie_density_is_the_series(power, scale):
    amounts = np.geomspace(0.02, 20, 40)
    regression = build_regression(amounts[:, None], amounts, make_family("tweedie", power=power), TermOptions())
    loss, fit = regression.target.loss, allocate_fit(regression.target.loss, 1, 40)
    fit.noise[0] = scale
    expected = regression.family.log_likelihood(amounts, np.full(40, loss.offset), scale, power) + np.log(amounts)
    assert kernel_density(loss, np.zeros((1, 40)), fit) == pytest.approx(expected.sum(), abs=2e-3)


def test_successes_out_of_trials(tmp_path):
    rng = np.random.default_rng(0)
    trials = rng.integers(1, 30, len(X))
    fit = quick_fit(X, rng.binomial(trials, PROBABILITY), family="binomial", beside={"trials": trials})
    assert np.abs(fit.predict(X) - PROBABILITY).mean() < 0.015
    np.testing.assert_allclose(fit.predict(X, trials=trials), trials * fit.predict(X))
    (lower, upper), new = fit.predict_interval(NEW, trials=200).T, rng.binomial(200, expit(2 * truth(NEW)))
    assert 0.87 < np.mean((lower <= new) & (new <= upper)) < 0.96
    assert not misfit(fit)
    fit.save(tmp_path / "fit.nc")
    assert diagnostics.predict(SparseAdditiveRegressor.load(tmp_path / "fit.nc"), kind="observation").equals(
        diagnostics.predict(fit, kind="observation")
    )
    with pytest.raises(ValueError, match="needs the rows' `trials=`"):
        fit.predict_interval(NEW)
    clustered = rng.binomial(trials, expit(2 * truth(X) + rng.normal(size=len(X))))
    assert "trials are not independent" in misfit(
        quick_fit(X, clustered, family="binomial", beside={"trials": trials}, max_size=3, interactions=False)
    )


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
        (lambda: quick_fit(X, y, family="tweedie"), "must not be negative"),
        (lambda: quick_fit(X, 0 * y, family="tweedie"), "0 in every row"),
        (lambda: quick_fit(X, np.abs(y), family="tweedie", power=2), "`power` must lie"),
        (lambda: quick_fit(X, y, power=1.5), "`power` needs family='tweedie'"),
        (lambda: quick_fit(X, 3 * IS_YES, family="binomial"), "needs `trials=`"),
        (lambda: quick_fit(X, 3 * IS_YES, family="binomial", beside={"trials": 2}), "must not exceed `trials`"),
        (lambda: quick_fit(X, IS_YES / 2, family="binomial", beside={"trials": 2}), "must count successes"),
        (lambda: quick_fit(X, y, beside={"trials": 2}), "`trials` needs family='binomial'"),
        (lambda: SparseAdditiveRegressor().fit(X, None), "requires y"),
    ],
)
def test_an_unsuitable_response_is_named(fit, message):
    with pytest.raises(ValueError, match=message):
        fit()
