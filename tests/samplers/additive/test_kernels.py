import numpy as np
import pytest
from fits import problem

from pacbayes.models.additive.regression import build_regression
from pacbayes.models.additive.term import TermOptions
from pacbayes.models.families import FAMILIES, make_family
from pacbayes.samplers.additive.chain import Chain
from pacbayes.samplers.additive.kernels import products
from pacbayes.samplers.additive.kernels.losses import loss_gradient


@pytest.mark.parametrize("name", FAMILIES)
def test_slopes_are_those_of_the_likelihood(name):
    rng, family = np.random.default_rng(0), make_family(name, quantile=0.8 if name == "quantile" else None)
    y = rng.integers(2, size=50) if name == "bernoulli" else rng.integers(1, 6, size=50)
    weight, offset, f = rng.random(50), rng.normal(size=50), rng.normal(0, 2, 50)
    regression = build_regression(rng.random((50, 1)), y, family, TermOptions(), weight, "precision", offset)
    observed, shape = regression.observed, family.shape.value
    loss, scale = regression.likelihood.loss(regression.term.design, observed), 0.7 / np.sqrt(observed.precision)
    above, below = (family.log_likelihood(y, loss.offset + offset + f + step, scale, shape) for step in (1e-6, -1e-6))
    np.testing.assert_allclose(loss_gradient(loss, f, 0.7, shape), observed.weight * (above - below) / 2e-6, atol=1e-5)


@pytest.mark.parametrize("interactions", [False, True])
@pytest.mark.parametrize("name", ["gaussian", "student_t"])
def test_draws_do_not_depend_on_the_size_of_the_caches(name, interactions, monkeypatch):
    target = build_regression(*problem(), make_family(name), TermOptions(max_size=3, interactions=interactions)).target
    roomy = Chain(target, np.random.default_rng(0), 100).advance(300)
    monkeypatch.setattr(products, "_MOST_ENTRIES", 4)
    monkeypatch.setattr(products, "_PAIR_SEATS", 32)
    monkeypatch.setattr(products, "_MOST_FUNCTIONS", 1)
    np.testing.assert_array_equal(Chain(target, np.random.default_rng(0), 100).advance(300).state, roomy.state)
