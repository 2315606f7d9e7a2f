"""Draws from pm.sample against exact answers."""

import json
from pathlib import Path

import numpy as np
import pymc as pm
import pytest
from exact import MOST_ERRORS, enumerate_slab, integrate_models, sample, worst_error
from scipy import special, stats

from pacbayes.models import GaussianSlab, SlabClass, SparseAdditive, UniformBall, sparse_additive_model
from pacbayes.samplers import SubspaceCarlinChib
from pacbayes.samplers.additive.chain import Chain

CASES = json.loads((Path(__file__).parents[2] / "data" / "gibbs.json").read_text())
CLASSES = [SlabClass(0.3, weight=0.5), SlabClass(1.5, decay=2, weight=2)]
SD, CONCENTRATION = np.array([[0.3, 0.3], [1.5, 0.75]]), np.array([0.5, 2])
UNIT_SLAB = GaussianSlab(1.0, [SlabClass(1.0)])
slow = pytest.mark.slow


def tiny(rows=20, covariates=3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, covariates))
    X[:, 1] = 0.8 * X[:, 0] + 0.3 * X[:, 1]
    design = np.stack([np.sin(np.pi * X / 2), np.cos(np.pi * X)], axis=-1)
    return design, 0.8 * design[:, 0, 0] - 0.5 * design[:, -1, 1], rng


@pytest.mark.parametrize("subspace", [1, "full"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_papers_posterior(case, subspace):
    y, ball = np.array(case["y"]), UniformBall(case["radius"])
    with pm.Model():
        f = SparseAdditive("f", np.array(case["design"]), prior=ball, alpha=case["alpha"], beta=case["beta"])
        pm.Normal("y", f, np.sqrt(len(y) / (2 * case["delta"])), observed=y)
        trace = sample(2500, subspace_carlin_chib={"subspace": subspace})
    assert worst_error(trace, case) < MOST_ERRORS


def slab_problem(**options):
    """The ready model at a fixed temperature, and its exact posterior with the intercept integrated out."""
    design, f, rng = tiny(covariates=4)
    y = 3 + f + rng.normal(0, 0.5, len(f))
    model = sparse_additive_model(design, y, prior=GaussianSlab(1.0, CLASSES), alpha=1.3, beta=1.2, delta=40, **options)
    noise = 0.25 * np.eye(len(y)) + (5 * y.std()) ** 2
    return model, enumerate_slab(design, y - y.mean(), noise, 1.3, 1.2, SD, CONCENTRATION, **options)


@pytest.mark.parametrize(
    ("subspace", "options"),
    [(1, {}), (2, {}), ("full", {}), (1, {"forced": [2], "max_size": 2}), (3, {"forced": [0], "max_size": 1})],
)
def test_slab_matches_enumeration(subspace, options):
    model, exact = slab_problem(**options)
    with model:
        trace = sample(4000, step=SubspaceCarlinChib(subspace=subspace))
    assert worst_error(trace, exact) < MOST_ERRORS


@pytest.mark.parametrize(
    "fault",
    [
        lambda proposals: {"chance": proposals.chance * 1.5, "move_cumulative": np.array([0.4, 0.8, 0.8, 1])},
        lambda proposals: {"move_cumulative": np.array([0.45, 0.75, 0.9, 1])},
        lambda proposals: {"neighbour_chance": proposals.neighbour_chance * (1 + 9 * (proposals.neighbour == 0))},
    ],
    ids=["subspace ratio", "move ratio", "swap ratio"],
)
def test_a_wrong_acceptance_ratio_fails_the_harness(fault, monkeypatch):
    set_proposals = Chain._set_proposals

    def with_fault(chain, *arguments, **options):
        set_proposals(chain, *arguments, **options)
        chain.proposals = chain.proposals._replace(**fault(chain.proposals))

    monkeypatch.setattr(Chain, "_set_proposals", with_fault)
    model, exact = slab_problem()
    assert worst_error(sample(4000, model=model), exact) > MOST_ERRORS


@pytest.mark.slow
def test_term_beside_nuts_with_offset_groups_and_a_scale_per_row():
    design, f, rng = tiny()
    group, offset, scale = np.arange(len(f)) % 3, rng.normal(size=len(f)), rng.uniform(0.3, 0.9, len(f))
    y = f + offset + rng.normal(0, 0.7, 3)[group] + rng.normal(0, scale)
    with pm.Model():
        term = SparseAdditive("f", design, prior=GaussianSlab(1.0, CLASSES), alpha=1.3, beta=1.2)
        pm.Normal("y", term + offset + pm.Normal("effect", 0, 0.7, shape=3)[group], scale, observed=y)
        trace = sample(2000)
    noise = np.diag(scale**2) + 0.49 * (group[:, None] == group)
    assert worst_error(trace, enumerate_slab(design, y - offset, noise, 1.3, 1.2, SD, CONCENTRATION)) < MOST_ERRORS


@pytest.mark.slow
def test_two_terms_see_each_other():
    design, f, rng = tiny()
    y, line = f + rng.normal(0, 0.4, len(f)), design[:, 1:2, :1]
    with pm.Model():
        first = SparseAdditive("f", design, prior=GaussianSlab(1.0, CLASSES), alpha=1.3, beta=1.2)
        second = SparseAdditive("g", line, prior=GaussianSlab(0.4, [SlabClass(1.0)]), forced=[0])
        pm.Normal("y", first + second, 0.4, observed=y)
        trace = sample(2500)
    noise = 0.16 * np.eye(len(y)) + 0.16 * np.outer(line, line)
    assert worst_error(trace, enumerate_slab(design, y, noise, 1.3, 1.2, SD, CONCENTRATION), "f") < MOST_ERRORS


def pinball(y, f, scale, level=0.8):
    return -np.maximum(level * (y - f), (level - 1) * (y - f)) / scale - np.log(scale)


# name: (draw y, log likelihood of each row)
FAMILIES = {
    "gaussian": (lambda f, rng: f + rng.normal(0, 0.5, len(f)), stats.norm.logpdf),
    "bernoulli": (
        lambda f, rng: 1 * (rng.random(len(f)) < special.expit(2 * f)),
        lambda y, f, _: y * f - np.logaddexp(0, f),
    ),
    "poisson": (lambda f, rng: rng.poisson(np.exp(f)), lambda y, f, _: y * f - np.exp(f)),
    "negative_binomial": (
        lambda f, rng: rng.poisson(np.exp(1 + f) * rng.gamma(2, 0.5, len(f))),
        lambda y, f, scale: stats.nbinom.logpmf(y, scale**-2, 1 / (1 + np.exp(f) * scale**2)),
    ),
    "student_t": (
        lambda f, rng: f + 0.4 * rng.standard_t(2, len(f)),
        lambda y, f, scale: stats.t.logpdf(y, 4, f, scale),
    ),
    "quantile": (lambda f, rng: f + rng.exponential(0.6, len(f)), pinball),
}
# name: the same likelihood as a user writes it, at a scale of 0.5
LIKELIHOODS = {
    "bernoulli": lambda f, y: pm.Bernoulli("y", logit_p=f, observed=y),
    "poisson": lambda f, y: pm.Poisson("y", pm.math.exp(f), observed=y),
    "negative_binomial": lambda f, y: pm.NegativeBinomial("y", mu=pm.math.exp(f), alpha=4, observed=y),
    "student_t": lambda f, y: pm.StudentT("y", nu=4, mu=f, sigma=0.5, observed=y),
    "quantile": lambda f, y: pm.AsymmetricLaplace("y", q=0.8, mu=f, b=0.8, observed=y),
}


@pytest.mark.parametrize("family", ["bernoulli", *(pytest.param(name, marks=slow) for name in list(LIKELIHOODS)[1:])])
def test_term_under_other_likelihoods(family):
    (design, f, rng), (draw, log_likelihood) = tiny(covariates=2), FAMILIES[family]
    y = draw(f, rng)
    with pm.Model():
        LIKELIHOODS[family](SparseAdditive("f", design, prior=UNIT_SLAB, alpha=1.3, beta=1.2), y)
        trace = sample(2500)
    exact = integrate_models(design, lambda f: log_likelihood(y, f, 0.5).sum(1), 1.3, 1.2, 1.0)
    assert worst_error(trace, exact) < MOST_ERRORS


@slow
def test_term_under_a_binomial_probit():
    design, f, rng = tiny(covariates=2)
    y = rng.binomial(3, special.ndtr(f))
    with pm.Model():
        term = SparseAdditive("f", design, prior=UNIT_SLAB, alpha=1.3, beta=1.2)
        pm.Binomial("y", 3, pm.math.invprobit(term), observed=y)
        trace = sample(2500)
    exact = integrate_models(design, lambda f: stats.binom.logpmf(y, 3, special.ndtr(f)).sum(1), 1.3, 1.2, 1.0)
    assert worst_error(trace, exact) < MOST_ERRORS


@pytest.mark.parametrize("family", FAMILIES)
def test_ready_model_of_each_family_with_weights(family):
    (design, f, rng), (draw, log_likelihood) = tiny(covariates=2), FAMILIES[family]
    y, weight = draw(f, rng), rng.integers(3, size=len(f))
    level = 0.8 if family == "quantile" else None
    model = sparse_additive_model(
        design, y, family=family, quantile=level, prior=UNIT_SLAB, alpha=1.3, beta=1.2, sample_weight=weight
    )
    loss = model["f_state"].tag.known_likelihood.loss
    power = stats.norm.pdf(special.ndtri(0.8)) ** 2 / 0.16 if level else 1

    def log_density(f, intercept, log_scale=None):
        scale = 1.0 if log_scale is None else np.exp(log_scale)
        total = power * log_likelihood(y, f + intercept, scale) @ weight
        total -= 0.5 * loss.intercept_precision * (intercept[:, 0] - loss.offset) ** 2
        return total if log_scale is None else total + (log_scale - 0.5 * (scale / loss.scale_spread) ** 2)[:, 0]

    extras = {"intercept": np.asarray} | ({"sigma": np.exp} if "sigma" in model else {})
    exact = integrate_models(design, log_density, 1.3, 1.2, 1.0, extras)
    assert worst_error(sample(3000, model=model), exact) < MOST_ERRORS


@slow
@pytest.mark.parametrize(
    "normal",
    [lambda f, b, exp: (f, exp(b * f)), lambda f, b, exp: (f + b * f**2, 1.0)],
    ids=["scale depends on the term", "mean is quadratic in it"],
)
def test_likelihoods_that_are_gaussian_only_at_the_start(normal):
    design, f, rng = tiny(covariates=2)
    y = rng.normal(*normal(1.5 * f, 0.5, np.exp))
    with pm.Model():
        term = SparseAdditive("f", design, prior=UNIT_SLAB, alpha=1.3, beta=1.2)
        pm.Normal("y", *normal(term, pm.Normal("intercept", 0, 0.3), pm.math.exp), observed=y)
        trace = sample(3000)

    def log_density(f, b):
        return stats.norm.logpdf(y, *normal(f, b, np.exp)).sum(1) + stats.norm.logpdf(b[:, 0], 0, 0.3)

    exact = integrate_models(design, log_density, 1.3, 1.2, 1.0, {"intercept": np.asarray})
    assert worst_error(trace, exact) < MOST_ERRORS


@pytest.mark.slow
def test_an_extended_ready_model_targets_the_extension():
    design, f, rng = tiny()
    y = f + rng.normal(0, 0.5, len(f))
    with sparse_additive_model(design, y, prior=GaussianSlab(1.0, CLASSES), alpha=1.3, beta=1.2, delta=20) as model:
        # A second copy of the likelihood doubles delta.
        pm.Potential("again", -20 * model["risk"])
        trace = sample(2000)
    noise = 0.25 * np.eye(len(y)) + (5 * y.std()) ** 2
    assert worst_error(trace, enumerate_slab(design, y - y.mean(), noise, 1.3, 1.2, SD, CONCENTRATION)) < MOST_ERRORS
