"""Real noise under default settings."""

import numpy as np
import pymc as pm
import pytest
from fits import quick_fit
from scipy.signal import lfilter
from scipy.special import expit

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier, SparseAdditiveRegressor, UniformBall, sparse_additive_model


def problem(seed, n=200, p=100):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n, p))
    return rng, X, truth(X)


def truth(X):
    return np.sin(3 * X[:, 0]) + X[:, 1] + 2 * X[:, 2] ** 2


def fit(X, y, **options):
    return SparseAdditiveRegressor(random_state=0, **options).fit(X, y)


def chosen(result):
    return set(np.flatnonzero(np.asarray(result.inclusion_) > 0.5).tolist())


@pytest.mark.parametrize("typo", [-999.0, *(pytest.param(y, marks=pytest.mark.slow) for y in (100.0, 99999.0))])
def test_one_mistyped_y_does_not_erase_the_signal(typo):
    rng, X, f = problem(0)
    y = f + rng.normal(0, 0.3, len(f))
    y[7] = typo
    with pytest.warns(UserWarning, match="row 7 "):
        result = fit(X, y)
    assert (result.family_, result.outliers_.tolist()) == ("gaussian+trimmed", [7])
    assert "row 7 " in str(diagnostics.check(result))
    assert chosen(result) == {0, 1, 2}
    assert np.std(result.predict(X) - f) < 0.2


@pytest.mark.slow
def test_one_outlier_does_not_select_a_column_for_itself():
    wrong = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = rng.lognormal(size=(100, 300)), rng.normal(size=100)
        y[0] = 12
        wrong += fit(X, y).inclusion_.max() > 0.8
    assert wrong <= 1


@pytest.mark.slow
def test_claims_that_are_mostly_zero_select_no_noise():
    wrong = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.lognormal(size=(300, 50))
        y = (rng.random(300) < 0.1) * rng.lognormal(7, 1.5, 300)
        result = fit(X, y)
        wrong += result.inclusion_.max() > 0.8
        assert 0.4 < result.predict(X).mean() / y.mean() < 1.5  # the mean, not the commonest value
    assert wrong <= 2


@pytest.mark.filterwarnings("ignore:A wide gap")
@pytest.mark.parametrize("noise", ["normal", "with a typo", "heavy"])
def test_a_large_effect_in_few_rows_is_not_taken_for_outliers(noise):
    rng, X, f = problem(1)
    X[:, 3] = rng.random(len(f)) < 0.08
    y = f + 15 * X[:, 3] + (0.3 * rng.standard_t(2, len(f)) if noise == "heavy" else rng.normal(0, 0.3, len(f)))
    y[7] += 999 * (noise == "with a typo")
    assert chosen(quick_fit(X, y)) == {0, 1, 2, 3}


def test_intervals_cover_where_the_noise_is_large_and_where_it_is_small():
    rng, X, _ = problem(2, n=4500, p=20)
    y = np.exp(0.6 * X[:, 0]) * 10 + 3 * X[:, 1]
    y = y * (1 + 0.15 * rng.standard_normal(len(y)))
    result = fit(X[:500], y[:500])
    lower, upper = result.predict_interval(X[500:], prob=0.9).T
    covered = ((lower <= y[500:]) & (y[500:] <= upper))[np.argsort(result.predict(X[500:]))]
    assert 0.85 < covered[:800].mean() < 0.95
    assert 0.85 < covered[-800:].mean() < 0.95


def overdispersed(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (300, 40))
    return X, rng.poisson(rng.gamma(1.0, np.exp(2.5 + 0.8 * X[:, 0])))


@pytest.mark.slow
def test_check_fails_when_counts_vary_more_than_poisson_allows():
    report = diagnostics.check(fit(*overdispersed(0), family="poisson"))
    assert not report.ok
    assert "negative_binomial" in str(report)


@pytest.mark.slow
def test_check_fails_when_the_ready_model_is_given_a_wild_y():
    rng, X, f = problem(3)
    y = f + rng.normal(0, 0.3, len(f))
    y[7] = -999.0
    with sparse_additive_model(X, y):
        report = diagnostics.check(pm.sample(chains=4, cores=1, random_seed=0, progressbar=False))
    assert not report.ok
    assert "student_t" in str(report)


@pytest.mark.slow
def test_monthly_series_with_persistent_noise_select_no_unrelated_series():
    wrong = 0
    for seed in range(3):
        rng = np.random.default_rng([5, seed])
        X, noise = (lfilter([1], [1, -0.85], rng.normal(size=shape), axis=0) for shape in [(240, 15), 240])
        found = chosen(fit(X, 2 * X[:, 0] + noise))
        assert 0 in found
        wrong += len(found) - 1
    assert wrong <= 2


def test_a_table_sorted_by_y_is_not_taken_for_a_series():
    rng, X, _ = problem(4)
    y = 2 * X[:, 0] + rng.standard_normal(len(X))
    order = np.argsort(y)
    assert np.std(fit(X[order], y[order]).predict(X) - fit(X, y).predict(X)) < 0.08


def test_a_table_sorted_by_y_within_groups_is_not_taken_for_a_series():
    rng, X, _ = problem(4)
    y = 2 * X[:, 0] + rng.standard_normal(len(X))
    order = np.lexsort([y.round(), np.arange(len(y)) % 10])
    assert quick_fit(X[order], y[order]).family_ == "gaussian"
    assert quick_fit(X[order], y[order] > 0, estimator=SparseAdditiveClassifier).family_ == "bernoulli"


def test_a_table_grouped_by_a_finer_label_is_not_taken_for_a_series():
    rng, kind = np.random.default_rng(5), np.repeat(np.arange(6), 25)
    X = rng.normal(size=(6, 40))[kind] + rng.normal(size=(len(kind), 40))
    assert quick_fit(X, np.isin(kind, [1, 4]), estimator=SparseAdditiveClassifier).family_ == "bernoulli"


@pytest.mark.slow
def test_the_classifier_selects_no_unrelated_series():
    wrong, tempered = 0, 0
    for rng in np.random.default_rng(6).spawn(4):
        X, noise = (lfilter([1], [1, -0.9], rng.normal(size=shape), axis=0) for shape in [(400, 15), 400])
        result = quick_fit(X, X[:, 0] + noise > 0, estimator=SparseAdditiveClassifier)
        wrong += np.count_nonzero(result.inclusion_[1:] > 0.8)
        tempered += result.family_ == "bernoulli+tempered"
    assert tempered == 4
    assert wrong <= 1


def test_the_prediction_is_the_mean_under_skewed_noise():
    rng, X, f = problem(5, n=1000, p=10)
    noise = rng.lognormal(0, 1.2, len(f))
    result = quick_fit(X, f + noise - 5)
    assert "student_t+nu" in result.family_
    # The median of the noise is 1, its mean 2.05, and the standard error of that 0.12.
    assert np.mean(result.predict(X) - f + 5) == pytest.approx(np.exp(0.72), abs=0.35)
    np.testing.assert_allclose(diagnostics.contributions(result, X).sum(axis=1), result.predict(X))
    lower, upper = result.predict_interval(X).T
    new = f - 5 + rng.lognormal(0, 1.2, (20, len(f)))
    assert np.mean(new > upper) == pytest.approx(0.05, abs=0.03)
    assert np.mean(new < lower) < 0.08
    # The noise has a sharp lower edge, and a symmetric interval would reach 4 below it.
    assert np.mean(f - 5 - lower) < 0.5


def test_intervals_follow_a_column_that_moves_only_the_noise():
    rng, X, f = problem(6, n=4400, p=20)
    y = f + np.where(X[:, 5] > 0, 0.9, 0.3) * rng.standard_normal(len(f))
    lower, upper = quick_fit(X[:400], y[:400]).predict_interval(X[400:]).T
    covered = (lower < y[400:]) & (y[400:] < upper)
    assert covered[X[400:, 5] > 0].mean() > 0.82
    assert np.mean((upper - lower)[X[400:, 5] < -0.5]) < 0.5 * np.mean((upper - lower)[X[400:, 5] > 0.5])


def test_effects_that_multiply_are_fitted_on_the_log_scale():
    rng, X, f = problem(7, p=10)
    result = quick_fit(X, np.exp(f + rng.normal(0, 0.3, len(f))))
    assert result.family_ == "lognormal"
    assert np.std(np.log(result.predict(X)) - f) < 0.1
    np.testing.assert_allclose(diagnostics.contributions(result, X).sum(axis=1), result.predict(X))


@pytest.mark.parametrize("options", [{"family": "gaussian"}, {"delta": 10.0}, {"prior": UniformBall(50.0)}])
@pytest.mark.slow
def test_a_named_family_and_the_papers_estimator_stay_gaussian(options):
    rng, X, f = problem(8, p=5)
    assert quick_fit(X, f + rng.standard_cauchy(len(f)), draws=20, **options).family_ == "gaussian"


def test_counts_that_are_nearly_all_zero_get_a_sane_mean():
    for rng in np.random.default_rng(9).spawn(3):
        X, y = rng.lognormal(size=(1150, 20)), np.zeros(150)
        y[:3] = 1, 2, 1
        assert quick_fit(X[:150], y, family="poisson").predict(X[150:]).max() < 2 * y.max()


MISFITS = {
    "heavy tails": ("gaussian", lambda f, rng: f + rng.standard_t(2.5, len(f)), "student_t"),
    "many zeros": ("gaussian", lambda f, rng: (rng.random(len(f)) < 0.1) * rng.lognormal(0, 1.5, len(f)), "+capped"),
    "spread": ("student_t", lambda f, rng: f + np.exp(f / 2) * rng.normal(0, 0.3, len(f)), "student_t+spread"),
    "series": ("gaussian", lambda f, rng: f + lfilter([1], [1, -0.8], rng.normal(size=len(f))), "gaussian+ar1"),
    "zeros": ("poisson", lambda f, rng: rng.poisson(np.exp(1 + f / 3)) * (rng.random(len(f)) < 0.75), "of y is 0"),
    "a mistyped count": ("negative_binomial", lambda f, rng: np.r_[400, rng.poisson(np.exp(f[1:] / 2))], "rows 0"),
    "skew": ("student_t", lambda f, rng: f + rng.lognormal(0, 1.5, len(f)), "below the 90% intervals"),
}


@pytest.mark.parametrize("kind", MISFITS)
def test_check_names_each_misfit(kind):
    (family, draw, advice), (rng, X, f) = MISFITS[kind], problem(10, n=400, p=5)
    report = diagnostics.check(quick_fit(X, draw(f, rng), family=family, interactions=False, max_thin=1))
    assert "likelihood" in report.failed
    assert advice in next(finding.message for finding in report.findings if finding.name == "likelihood")


CLEAN = {
    "gaussian": lambda f, rng: f + rng.normal(0, 0.5, len(f)),
    "student_t": lambda f, rng: f + 0.5 * rng.standard_t(4, len(f)),
    "gamma": lambda f, rng: rng.gamma(4, np.exp(f) / 4),
    "bernoulli": lambda f, rng: 1 * (rng.random(len(f)) < expit(2 * f - 1)),
    "poisson": lambda f, rng: rng.poisson(np.exp(f)),
    "negative_binomial": lambda f, rng: rng.poisson(rng.gamma(3, np.exp(1 + f) / 3)),
}


@pytest.mark.slow
@pytest.mark.parametrize("family", CLEAN)
def test_check_rarely_doubts_the_right_family(family):
    """At a true rate of 2%, more than 5 failures in 50 have a chance of 0.0005."""
    failures = 0
    for seed in range(50):
        rng, X, f = problem([11, seed], n=150, p=30)
        result = quick_fit(X, CLEAN[family](f, rng), family=family, draws=100, max_thin=1)
        failures += "likelihood" in diagnostics.check(result).failed
    assert failures <= 5
