"""Swaps that search for their partner keep the exact posterior."""

import numpy as np
import pymc as pm
import pytest
from exact import MOST_ERRORS, enumerate_slab, integrate_models, sample, worst_error

from pacbayes.models import GaussianSlab, SlabClass, SparseAdditive
from pacbayes.samplers.additive import chain, target

rng = np.random.default_rng(0)
DESIGN = rng.normal(size=(20, 4, 2))
DESIGN[:, 1:, 0] += np.array([2, 1, 0.5]) * DESIGN[:, :1, 0]
SLAB = GaussianSlab(1.0, [SlabClass(1.0)])


@pytest.fixture(autouse=True)
def mostly_searches(monkeypatch):
    set_proposals = chain.Chain._set_proposals

    def with_many_swaps(self, *arguments, **options):
        set_proposals(self, *arguments, **options)
        self.proposals = self.proposals._replace(move_cumulative=np.array([0.05, 0.1, 0.95, 1]))

    monkeypatch.setattr(target, "search_share", lambda design: 1.0)
    monkeypatch.setattr(chain.Chain, "_set_proposals", with_many_swaps)


@pytest.mark.parametrize("forced", [[], [3]])
def test_under_uneven_gaussian_noise(forced):
    noise = np.linspace(1, 3, 20)
    y = 0.25 * DESIGN[:, :3, 0].sum(1) + np.random.default_rng(1).normal(0, noise)
    with pm.Model():
        pm.Normal("y", SparseAdditive("f", DESIGN, prior=SLAB, alpha=3, beta=3, forced=forced), noise, observed=y)
        trace = sample(2000)
    exact = enumerate_slab(DESIGN, y, np.diag(noise**2), 3, 3, np.ones((1, 2)), np.ones(1), forced)
    assert worst_error(trace, exact) < MOST_ERRORS


def test_under_a_binary_response():
    design, y = DESIGN[:, :3, :1], 1 * (DESIGN[:, 0, 0] + np.random.default_rng(2).logistic(size=20) > 0)
    with pm.Model():
        pm.Bernoulli("y", logit_p=SparseAdditive("f", design, prior=SLAB, alpha=1.3, beta=1.2), observed=y)
        trace = sample(2000)
    exact = integrate_models(design, lambda f: (y * f - np.logaddexp(0, f)).sum(1), 1.3, 1.2, 1.0)
    assert worst_error(trace, exact) < MOST_ERRORS
