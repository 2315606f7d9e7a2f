"""Geweke's check of the default model: (θ, y) from the prior keeps its law when the chain updates θ given y."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from exact import MOST_ERRORS

from pacbayes.models import sparse_additive_model
from pacbayes.models.additive.trace import read_posterior, read_regression
from pacbayes.samplers.additive.chain import Chain

REPETITIONS = 3000


def summaries(posterior, y):
    blocks, prior = posterior.all_blocks, posterior.term.prior
    residual = (y - posterior.predictor(posterior.training)) / posterior.scale[:, None]
    first = posterior.states[blocks.draw, blocks.start] ** 2 * prior.precision[blocks.slab, 0]
    by_block = [blocks.order, first]
    by_block += [blocks.slab == slab for slab in range(len(prior.precision))]
    by_block += [blocks.block == covariate for covariate in range(len(prior.base))]
    totals = [np.bincount(blocks.draw, values, len(posterior)) for values in by_block]
    scalars = [
        posterior.pair_counts,
        posterior.pair_counts**2,
        posterior.sizes,
        posterior.sizes**2,
        posterior.intercept**2,
        np.log(posterior.scale),
    ]
    return np.array([*totals, *scalars, (residual**2).sum(1), residual.sum(1) ** 2], dtype=float)


@pytest.fixture(scope="module", params=[False, True], ids=["additive", "with pairs"])
def joint(request):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(15, 3)), columns=["a", "b", "gaps"])
    X = X.assign(b=X.a + 0.3 * X.b, yes=X.a > 0, kind=list("uvw") * 5, skewed=rng.lognormal(0, 2, 15), constant=1)
    X.loc[::4, "gaps"] = np.nan
    with sparse_additive_model(X, rng.normal(size=15), interactions=request.param):
        trace = pm.sample_prior_predictive(REPETITIONS, random_seed=0)
    trace["posterior"] = trace["prior"]
    regression = read_regression(trace)
    # The simulated responses follow the table's order of rows, which a fit's target does not keep.
    target = regression.target._replace(design=regression.term.design)
    return target, read_posterior(trace), trace["prior_predictive"]["y"].to_numpy()[0]


def worst_drift(target, before, responses):
    rng, after = np.random.default_rng(1), before.take(np.arange(len(before)))
    tuned = Chain(target, rng, 50)
    tuned.advance(50)
    for index, y in enumerate(responses):
        chain = Chain(target._replace(loss=target.loss._replace(response=y.copy())), rng, 0)
        chain.proposals, current = tuned.proposals, chain.current
        current.state[0], current.scale[0] = before.states[index], before.scale[index]
        current.intercept[0] = before.intercept[index] - target.loss.offset
        chain.advance(4)
        after.states[index], after.scale[index] = current.state[0], current.scale[0]
        after.intercept[index] = current.intercept[0, 0] + target.loss.offset
    change = summaries(after, responses) - summaries(before, responses)
    return np.max(np.abs(change.mean(1)) / (change.std(1) / np.sqrt(len(responses)) + 1e-12))


def test_the_default_model_keeps_its_joint_distribution(joint):
    assert worst_drift(*joint) < MOST_ERRORS


@pytest.mark.slow
def test_a_wrong_prior_on_the_class_shares_is_caught(joint):
    target, before, responses = joint
    wrong = target.prior._replace(concentration=target.prior.concentration + 1)
    assert worst_drift(target._replace(prior=wrong), before, responses) > MOST_ERRORS
