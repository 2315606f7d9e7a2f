"""The estimator's own driver, and each model of the noise, against exact answers."""

import numpy as np
import pymc as pm
import pytest
from exact import MOST_ERRORS, enumerate_slab, integrate_models, sample, worst_error
from scipy import linalg, signal, stats

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab, SlabClass, SparseAdditive, SparseAdditiveRegressor, sparse_additive_model
from pacbayes.models.additive import fitting, verdict
from pacbayes.models.additive.trace import read_regression
from pacbayes.samplers.additive.parallel import Chains

SLAB = GaussianSlab(1.0, [SlabClass(1.0)])
PRIOR = {"prior": SLAB, "alpha": 1.3, "beta": 1.2}


def tiny(rows, covariates=2):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (rows, covariates))
    X[:, 1] = 0.8 * X[:, 0] + 0.3 * X[:, 1]
    design = np.stack([np.sin(np.pi * X / 2), np.cos(np.pi * X)], axis=-1)
    return design, 0.6 * design[:, 0, 0] - 0.3 * design[:, -1, 1], rng


def enumerated(design, y, noise):
    return enumerate_slab(design, y, noise, 1.3, 1.2, np.ones((1, 2)), np.ones(1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", ["gaussian", "student_t"])
def test_the_estimators_driver_with_every_way_of_running_longer(family, monkeypatch):
    """The run is told that it has not converged, so that it starts again and then doubles its thinning."""
    calls = []
    for name in ("start_again", "double_thinning"):
        method = getattr(Chains, name)
        monkeypatch.setattr(Chains, name, lambda *given, method=method: calls.append(method.__name__) or method(*given))
    monkeypatch.setattr(verdict.Verdict, "has_converged", property(lambda _: len(calls) == 2))
    monkeypatch.setattr(verdict.Mixing, "least_ess", property(lambda _: 300 if calls else 100))
    monkeypatch.setattr(fitting, "DEFAULT_THIN", 1)
    design, f, rng = tiny(20, 3 if family == "gaussian" else 2)
    y, options = f + rng.normal(0, 0.5, len(f)), {"delta": 40} if family == "gaussian" else {"family": family}
    fit = SparseAdditiveRegressor(**PRIOR, **options, draws=1500, max_thin=8, random_state=0).fit(design, y)
    assert calls == ["start_again", "double_thinning"]
    assert fit.idata_["posterior"].attrs["thin"] == 8
    if family == "gaussian":
        exact = enumerated(design, y - y.mean(), 0.25 * np.eye(len(y)) + (5 * y.std()) ** 2)
    else:
        exact = integrate(design, read_regression(fit), lambda f, scale: stats.t.logpdf(y, 4, f, scale).sum(1))
    assert worst_error(fit.idata_, exact) < MOST_ERRORS


def integrate(design, regression, log_likelihood, learns_nu=False):
    """`log_likelihood` is of the predictor, σ and perhaps ν. Only the priors' scales come from the library."""
    scales = regression.likelihood.scales

    def log_density(f, intercept, log_scale, *log_nu):
        total = log_likelihood(f + intercept, *np.exp([log_scale, *log_nu]))
        prior = stats.norm.logpdf(intercept, scales.offset, scales.intercept_sd)
        prior += log_scale - 0.5 * (np.exp(log_scale) / scales.scale_spread) ** 2
        prior += np.where(log_nu[0] > np.log(2), stats.norm.logpdf(log_nu[0], np.log(6)), -np.inf) if learns_nu else 0
        return total + prior[:, 0]

    extras = {"intercept": np.asarray, "sigma": np.exp} | ({"nu": np.exp} if learns_nu else {})
    return integrate_models(design, log_density, 1.3, 1.2, 1.0, extras)


def check_both_ways(model, trace, exact, log_likelihood):
    """The kernel's draws follow the exact posterior, and PyMC's graph has the same likelihood."""
    assert worst_error(trace, exact) < MOST_ERRORS
    few = trace.isel(draw=slice(3))
    draws, ours = few["posterior"], diagnostics.predictive_trace(few)["log_likelihood"]["y"].sum("row")
    theirs = pm.compute_log_likelihood(few, model=model, progressbar=False)["log_likelihood"]["y"].sum("row")
    design = few["constant_data"]["X"].to_numpy()
    f = np.tensordot(diagnostics.coefficients(few).to_numpy().reshape(6, *design.shape[1:]), design, ([1, 2], [1, 2]))
    intercept, *noise = (
        draws[name].to_numpy().reshape(-1, 1) for name in ("intercept", "sigma", "nu") if name in draws
    )
    for found in (ours, theirs):
        np.testing.assert_allclose(found.to_numpy().ravel(), log_likelihood(f + intercept, *noise), rtol=1e-6)


# name: (draw y from the predictor and the scale, its log density)
LAWS = {
    "gaussian": (lambda f, scale, rng: rng.normal(f, scale), stats.norm.logpdf),
    "gamma": (
        lambda f, scale, rng: rng.gamma(scale**-2, np.exp(f) * scale**2),
        lambda y, f, scale: stats.gamma.logpdf(y, scale**-2, scale=np.exp(f) * scale**2),
    ),
    "student_t+nu": (
        lambda f, scale, rng: f + scale * rng.standard_t(3, len(f)),
        lambda y, f, scale, nu: stats.t.logpdf(y, nu, f, scale),
    ),
    "lognormal": (
        lambda f, scale, rng: rng.lognormal(f, scale),
        lambda y, f, scale: stats.lognorm.logpdf(y, scale, scale=np.exp(f)),
    ),
    "log_student_t": (
        lambda f, scale, rng: np.exp(f + scale * rng.standard_t(3, len(f))),
        lambda y, f, scale, nu: stats.t.logpdf(np.log(y), nu, f, scale) - np.log(y),
    ),
}


@pytest.mark.parametrize("family", LAWS)
@pytest.mark.slow
def test_each_law_with_precisions_and_an_offset(family):
    (design, f, rng), (draw, density) = tiny(20), LAWS[family]
    offset, precision = rng.normal(size=len(f)), rng.choice([0.5, 2.0], len(f))
    y = draw(f + offset, 0.5 / np.sqrt(precision), rng)
    model = sparse_additive_model(
        design, y, family=family, sample_weight=precision, weight_kind="precision", offset=offset, **PRIOR
    )

    def log_likelihood(f, scale, *nu):
        return density(y, f + offset, scale / np.sqrt(precision), *nu).sum(1)

    trace = sample(3000, model=model)
    exact = integrate(design, read_regression(trace), log_likelihood, "nu" in model)
    check_both_ways(model, trace, exact, log_likelihood)


@pytest.mark.parametrize(
    "family",
    ["gaussian+spread+ar1", "student_t+spread+ar1", "gaussian+trimmed+ar1"],
)
@pytest.mark.slow
def test_noise_that_varies_and_persists(family):
    design, f, rng = tiny(60)
    y = (
        2 * f
        + signal.lfilter([1], [1, -0.7], np.exp(f) * rng.normal(size=len(f)))
        + 99 * (np.arange(60) == 9) * ("trim" in family)
    )
    model = sparse_additive_model(design, y, family=family, **PRIOR)
    trace = sample(3000, model=model)
    regression = read_regression(trace)
    likelihood, kept = regression.likelihood, np.flatnonzero(np.abs(y) < 50)
    rho, spread = likelihood.autocorrelation, likelihood.spread_at(regression.term.design)[kept]
    assert likelihood.name == family
    assert 0.4 < rho < 0.9
    narrowing = np.r_[1, np.full(len(kept) - 1, np.sqrt(1 - rho**2))]

    def log_likelihood(f, scale):
        shocks = signal.lfilter([1, -rho], [1], (y - f)[:, kept])
        return (stats.t(4) if "student" in family else stats.norm()).logpdf(
            shocks / (sd := scale * spread * narrowing)
        ).sum(1) - np.log(sd).sum(1)

    check_both_ways(model, trace, integrate(design, regression, log_likelihood), log_likelihood)


@pytest.mark.slow
def test_capped_rows_and_a_tempered_likelihood():
    design, f, rng = tiny(80)
    design[:, 1] = np.sort(design[:, 1], axis=0)
    y = np.maximum(signal.lfilter([1], [1, -0.9], rng.normal(size=len(f))) + f - 1, 0) ** 3
    model = sparse_additive_model(design, y / y.std(), family="gaussian+capped+tempered", **PRIOR)
    trace = sample(3000, model=model)
    regression = read_regression(trace)
    assert regression.likelihood.name == "gaussian+capped+tempered"

    def log_likelihood(f, scale):
        scale = scale / np.sqrt(regression.observed.precision)
        return regression.likelihood.temper * stats.norm.logpdf(y / y.std(), f, scale).sum(1)

    check_both_ways(model, trace, integrate(design, regression, log_likelihood), log_likelihood)


@pytest.mark.parametrize("told", [0.7, 0.5])
@pytest.mark.slow
def test_a_term_under_the_users_own_autoregressive_noise(told):
    design, f, rng = tiny(20, 3)
    covariance = 0.25 * linalg.toeplitz(0.7 ** np.arange(len(f)))
    y = rng.multivariate_normal(f, covariance)
    with pm.Model():
        term = SparseAdditive("f", design, autocorrelation=told, **PRIOR)
        pm.Normal("first", term[0], 0.5, observed=y[0])
        pm.Normal("rest", term[1:] + 0.7 * (y[:-1] - term[:-1]), 0.5 * np.sqrt(0.51), observed=y[1:])
        trace = sample(2000)
    assert worst_error(trace, enumerated(design, y, covariance)) < MOST_ERRORS
