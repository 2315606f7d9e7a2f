"""Replicates and log likelihoods from the trace alone, against PyMC's from the model."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

from pacbayes import diagnostics

OTHERS = ["bernoulli", "poisson", "negative_binomial", "student_t", "quantile"]
FAMILIES = ["gaussian", *(pytest.param(family, marks=pytest.mark.slow) for family in OTHERS)]


@pytest.mark.parametrize("family", FAMILIES)
def test_matches_pymc(family_fit, family):
    fit = family_fit(family)
    ours, options = diagnostics.predictive_trace(fit), {"model": fit.model_, "progressbar": False}
    log_likelihood = pm.compute_log_likelihood(fit.idata_.copy(), **options).log_likelihood["y"]
    np.testing.assert_allclose(ours.log_likelihood["y"], log_likelihood, atol=1e-8)
    theirs = pm.sample_posterior_predictive(fit.idata_, random_seed=1, **options).posterior_predictive["y"]
    # Given its draw, each pair is exchangeable: neither tends to be larger, or further from mu.
    mu, pair = fit.idata_.posterior["mu"], (ours.posterior_predictive["y"], theirs)
    for difference in (pair[0] - pair[1], abs(pair[0] - mu) - abs(pair[1] - mu)):
        assert stats.binomtest(int((difference > 0).sum()), int((difference != 0).sum())).pvalue > 1e-4


def test_thinning_keeps_draws_and_rows_aligned(fit, table):
    small = diagnostics.predictive_trace(fit, draws=100, rows=40)
    y = small.observed_data["y"]
    assert small.log_likelihood["y"].shape == (4, 25, 40)
    np.testing.assert_array_equal(y, table[2][y.row])
    drawn = fit.idata_.posterior.sel(draw=small.posterior.draw, row=y.row)
    expected = stats.norm.logpdf(y, drawn["mu"], drawn["sigma"].to_numpy()[..., None])
    np.testing.assert_allclose(small.log_likelihood["y"], expected)


def test_weights_multiply_the_log_likelihood(table, fit_quietly):
    X, _, y = table
    weight = np.arange(len(y)) % 3
    fit = fit_quietly(X, y, weight, family="gaussian", draws=20, tune=20)
    posterior = fit.idata_.posterior
    expected = weight * stats.norm.logpdf(y, posterior["mu"], posterior["sigma"].to_numpy()[..., None])
    np.testing.assert_allclose(diagnostics.predictive_trace(fit).log_likelihood["y"], expected[..., weight > 0])


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Estimated shape")
def test_loo_prefers_the_model_that_has_the_covariates(table, fit, fit_quietly):
    X, _, y = table
    fits = {"without": fit_quietly(X.drop(columns="day"), y, draws=250, max_thin=1), "with": fit}
    comparison = az.compare({name: diagnostics.predictive_trace(one, draws=1000) for name, one in fits.items()})
    assert comparison.index[0] == "with"
    assert abs(comparison.loc["without", "elpd_diff"]) > 4 * comparison.loc["without", "dse"]


def test_warns_of_a_fixed_delta(table, fit_quietly):
    fit = fit_quietly(table[0], table[2], delta=100.0, draws=20, tune=20)
    with pytest.warns(UserWarning, match="`delta` fixed"):
        diagnostics.predictive_trace(fit)
    with pytest.warns(UserWarning, match="`delta` fixed"):
        diagnostics.predict(fit, kind="observation")
