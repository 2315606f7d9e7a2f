import itertools
from math import factorial, log, perm

import arviz as az
import numpy as np
import pymc as pm
import pytest
from exact import MOST_ERRORS, log_model_prior, sample
from fits import problem, truth
from scipy import special, stats

from pacbayes import diagnostics
from pacbayes.models import (
    GaussianSlab,
    SlabClass,
    SparseAdditive,
    Splines,
    UniformBall,
    set_data,
    sparse_additive_model,
)
from pacbayes.models.additive.trace import read_posterior

X, y = problem()
DESIGN = np.random.default_rng(0).normal(size=(10, 3, 2))
MODELS = list(itertools.product(range(3), repeat=3))
LOG_PRIOR = special.log_softmax([log_model_prior(orders, 1.3, 1.2) for orders in MODELS])


def tiny_model(prior):
    with pm.Model() as model:
        pm.Normal("y", SparseAdditive("f", DESIGN, prior=prior, alpha=1.3, beta=1.2), 0.5, observed=y[:10])
        trace = pm.sample_prior_predictive(4000, random_seed=0)
    trace["posterior"] = trace["prior"]
    return model, trace


@pytest.mark.parametrize("prior", [UniformBall(2.0), GaussianSlab(0.7, [SlabClass(1.0)])], ids=["ball", "slab"])
def test_prior_draws_and_logp_follow_the_formula(prior):
    model, trace = tiny_model(prior)
    orders, theta = diagnostics.orders(trace).to_numpy()[0], diagnostics.coefficients(trace).to_numpy()[0]
    index, dimension = [MODELS.index(tuple(row)) for row in orders], orders.sum(1)
    assert stats.chisquare(np.bincount(index, minlength=27), len(index) * np.exp(LOG_PRIOR)).pvalue > 1e-4
    if isinstance(prior, UniformBall):
        uniform = ((np.abs(theta).sum((1, 2)) / 2) ** dimension)[dimension > 0]
    else:
        uniform = special.ndtr(theta[theta != 0] / 0.7)
    assert stats.kstest(uniform, "uniform").pvalue > 1e-4

    logp, slots = model.compile_logp(), 4
    for draw, state in enumerate(trace["prior"]["f_state"].to_numpy()[0, :30]):
        used, size = theta[draw][theta[draw] != 0], np.count_nonzero(orders[draw])
        ball, slab = log(factorial(len(used)) / 4 ** len(used)), stats.norm(0, 0.7).logpdf(used).sum()
        likelihood = stats.norm(np.tensordot(DESIGN, theta[draw]), 0.5).logpdf(y[:10]).sum()
        pseudo_prior = stats.norm.logpdf(state[slots + len(used) :]).sum() - log(
            perm(slots, size) * 3 ** (slots - size)
        )
        expected = LOG_PRIOR[index[draw]] + (ball if isinstance(prior, UniformBall) else slab) + likelihood
        assert logp({"f_state": state}) == pytest.approx(expected + pseudo_prior)


@pytest.mark.slow
def test_the_default_prior_treats_all_columns_alike():
    table = X.assign(a=X.a > 0, b=X.b.round(), c=list("uvwxyz") * 20)
    with sparse_additive_model(table, y):
        trace = pm.sample_prior_predictive(3000, var_names=["f_state", "intercept", "sigma"], random_seed=0)
    trace["posterior"] = trace["prior"]
    inclusion = read_posterior(trace).inclusion
    assert np.abs(inclusion - inclusion.mean()).max() < MOST_ERRORS * 0.5 / np.sqrt(3000)


@pytest.fixture
def sampled():
    with sparse_additive_model(X, y) as model:
        yield model, sample(300)


def test_the_trace_holds_what_it_says(sampled):
    posterior = sampled[1]["posterior"]
    np.testing.assert_allclose(posterior["risk"], ((posterior["mu"] - y) ** 2).mean("row"))
    np.testing.assert_array_equal(posterior["size"], (diagnostics.orders(sampled[1]) > 0).sum("covariate"))


def test_predictive_checks_and_loo(sampled):
    _, trace = sampled
    pm.sample_posterior_predictive(trace, extend_inferencedata=True, random_seed=0, progressbar=False)
    pm.compute_log_likelihood(trace, progressbar=False)
    posterior = trace["posterior"]
    standardised = (trace["posterior_predictive"]["y"] - posterior["mu"]) / posterior["sigma"]
    assert stats.kstest(standardised.to_numpy().ravel(), "norm").pvalue > 1e-4
    expected = stats.norm.logpdf(y, posterior["mu"], posterior["sigma"].to_numpy()[..., None])
    np.testing.assert_allclose(trace["log_likelihood"]["y"], expected)
    assert az.loo(trace).elpd == pytest.approx(stats.norm.logpdf(y, truth(X), 0.25).sum(), abs=15)


@pytest.mark.parametrize("setter", [set_data, lambda X: pm.set_data({"X": X.to_numpy()})], ids=["ours", "PyMC's"])
def test_new_rows_use_the_training_dictionary(sampled, setter):
    _, trace = sampled
    setter(X[5:8])
    new = pm.sample_posterior_predictive(trace, var_names=["mu", "y"], predictions=True, progressbar=False)
    np.testing.assert_allclose(new["predictions"]["mu"], trace["posterior"]["mu"][..., 5:8])


def test_sampling_again_uses_the_new_data(sampled):
    other = problem(90, seed=1)[0]
    set_data(other)
    with pytest.raises(ValueError, match=r"set_data\(X, y\)"):
        sample(10)
    set_data(other, other.c - other.d + y[:90] - truth(X[:90]))
    assert diagnostics.median_model(sample(300)) == ["c", "d"]


def test_the_size_of_a_draw_does_not_depend_on_p():
    tables = (np.random.default_rng(0).normal(size=(120, covariates)) for covariates in (100, 5000))
    assert len({sparse_additive_model(table, y).initial_point()["f_state"].shape for table in tables}) == 1


def test_many_rows_store_no_value_per_row():
    assert "mu" not in sparse_additive_model(*problem(5001))


def test_a_fixed_delta_is_a_noise_level():
    model = sparse_additive_model(X, y, delta=15)
    assert "sigma" not in model
    point = model.initial_point()
    assert model.compile_logp([model["y"]])(point) == pytest.approx(stats.norm(point["intercept"], 2).logpdf(y).sum())


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"alpha": 0}, "alpha"),
        ({"beta": np.nan}, "beta"),
        ({"delta": -1}, "delta"),
        ({"delta": 1, "family": "student_t"}, "delta"),
        ({"family": "cauchy"}, "family"),
        ({"family": "auto"}, "estimator"),
        ({"family": "poisson+ar1"}, "ar1"),
        ({"weight_kind": "survey"}, "weight_kind"),
        ({"offset": [1.0]}, "offset"),
        ({"interactions": "all"}, "interactions"),
        ({"interactions": ["wave", "line"]}, "interactions"),
        ({"interactions": [("wave", "wave")]}, "two different"),
        ({"interactions": [("wave", "nobody")]}, "interactions.*'nobody'"),
        ({"family": "quantile"}, "quantile"),
        ({"quantile": 0.5}, "quantile"),
        ({"prior": "slab"}, "prior"),
        ({"dictionary": "wavelets"}, "dictionary"),
        ({"dictionary": [lambda t: 1.0]}, "dictionary"),
        ({"max_size": 2.5}, "max_size"),
        ({"forced": ["nobody"]}, "forced.*'nobody'"),
        ({"sample_weight": -np.ones(len(y))}, "sample_weight"),
    ],
)
def test_bad_arguments_are_named(options, name):
    with pytest.raises((ValueError, TypeError), match=name):
        sparse_additive_model(X, y, **options)


@pytest.mark.parametrize(
    ("build", "name"),
    [
        (lambda: UniformBall(0), "radius"),
        (lambda: GaussianSlab(-1), "scale"),
        (lambda: Splines(0), "size"),
        (lambda: SparseAdditive("f", X, prior=GaussianSlab()), "needs a scale"),
    ],
)
def test_bad_parts_are_named(build, name):
    with pm.Model(), pytest.raises(ValueError, match=name):
        build()
