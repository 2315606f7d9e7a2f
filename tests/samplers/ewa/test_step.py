import itertools

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import stats
from scipy.special import logsumexp

from pacbayes.models import BetaBinomial, Independent, ListEWA, MarkovTree, Nested, ProjectionEWA
from pacbayes.samplers import ExactSubsetStep

Y = np.array([30.0, 1.5, -2.5, 0.2])
QUIET = {"progressbar": False, "random_seed": 0, "cores": 1, "chains": 4}
SUBSETS = np.array(list(itertools.product((0, 1), repeat=4)), np.int8)
PRIORS = [Independent([0.5, 0, 0.2, 1]), BetaBinomial(1, 3), Nested([1, 0, 2, 3, 1]), MarkovTree([-1, 0, 0, 1])]


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
def test_the_log_density_is_the_weight(prior):
    post = ProjectionEWA(Y, 1.5, temperature=40, prior=prior, basis="haar")
    logp = post.to_pymc().compile_logp(mode="FAST_COMPILE")
    log_weights = np.array([logp({"J": subset}) for subset in SUBSETS])
    assert logsumexp(log_weights) == pytest.approx(post.log_normalizer)
    np.testing.assert_allclose(np.exp(log_weights - post.log_normalizer) @ SUBSETS, post.inclusion, atol=1e-12)
    assert logp({"J": np.array([2, 0, 0, 1], np.int8)}) == -np.inf


@pytest.mark.filterwarnings("error")
def test_the_whole_workflow_is_exact_and_silent(tmp_path):
    post = ProjectionEWA(Y, 1, temperature=0.5, basis="identity", prior=Independent(0.3))
    with post.to_pymc():
        idata = pm.sample(500, **QUIET)
        pm.sample_posterior_predictive(idata, extend_inferencedata=True, progressbar=False, random_seed=0)
        prior = pm.sample_prior_predictive(500, random_seed=0).prior
        assert az.summary(idata, var_names=["size"], round_to="none").loc["size", "ess_bulk"] > 1500

    subsets = idata.posterior["J"].values.reshape(-1, 4)
    for count, probability in zip(subsets.sum(axis=0), post.inclusion, strict=True):
        assert stats.binomtest(count, 2000, probability).pvalue > 1e-4
    assert stats.binomtest(int(prior["J"].sum()), 2000, 0.3).pvalue > 1e-4
    np.testing.assert_array_equal(idata.posterior["mu"].values.reshape(-1, 4), subsets * Y)
    noise = (idata.posterior_predictive["y"] - idata.posterior["mu"]).values.ravel()
    assert stats.kstest(noise, "norm").pvalue > 1e-4
    idata.to_netcdf(tmp_path / "trace.nc")
    xr.testing.assert_equal(xr.load_datatree(tmp_path / "trace.nc"), idata)


def test_a_list_of_projections():
    post = ListEWA(Y, [np.eye(4)[:, :k] for k in (1, 2, 3)], 1)
    with post.to_pymc() as model:
        sizes = pm.sample(500, **QUIET).posterior["size"].values.ravel()
    assert stats.chisquare(np.bincount(sizes)[1:], 2000 * post.weights).pvalue > 1e-4
    logp = model.compile_logp(mode="FAST_COMPILE")
    assert logsumexp([logp({"J": subset}) for subset in SUBSETS[:8, 1:]]) == pytest.approx(post.log_normalizer)


@pytest.mark.slow
@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_an_image_gives_the_same_draws_in_other_processes(start_method):
    image = xr.DataArray(np.random.default_rng(0).normal(size=(5, 6)), dims=["y", "x"])
    with ProjectionEWA(image, 1, basis="db2").to_pymc():
        serial = pm.sample(100, **QUIET | {"chains": 2}).posterior
        parallel = pm.sample(100, mp_ctx=start_method, **QUIET | {"chains": 2, "cores": 2}).posterior
    xr.testing.assert_equal(serial, parallel)
    assert serial["mu"].shape == (2, 100, 5, 6)
    assert (serial["J"][0] != serial["J"][1]).any()


def test_a_model_with_another_posterior_is_refused():
    with ProjectionEWA(Y, 1).to_pymc() as model:
        pm.Poisson("count", model["size"] + 1, observed=3)
        with pytest.raises(ValueError, match="count"):
            ExactSubsetStep()
