import numpy as np
import pytest
from fits import problem

from pacbayes.models.additive.families import Family
from pacbayes.models.additive.regression import build_regression
from pacbayes.samplers.additive import products
from pacbayes.samplers.additive.chain import Chain
from pacbayes.samplers.additive.kernels.losses import loss_gradient

OPTIONS = dict.fromkeys(["alpha", "beta", "dictionary", "max_size", "forced"])


@pytest.mark.parametrize("name", ["gaussian", "bernoulli", "poisson", "negative_binomial", "student_t", "quantile"])
def test_slopes_are_those_of_the_likelihood(name):
    rng, family = np.random.default_rng(0), Family(name, 0.8 if name == "quantile" else None)
    y, weight, f = 1.0 * rng.integers(2 if name == "bernoulli" else 6, size=50), rng.random(50), rng.normal(0, 2, 50)
    loss = family.loss(y, weight, family.scales(y, weight))
    above, below = (family.log_likelihood(y, loss.offset + f + step, 0.7) for step in (1e-5, -1e-5))
    np.testing.assert_allclose(loss_gradient(loss, f, 0.7), weight * (above - below) / 2e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["gaussian", "student_t"])
def test_draws_do_not_depend_on_the_size_of_the_caches(name, monkeypatch):
    target = build_regression(*problem(), None, Family(name), None, **OPTIONS | {"max_size": 3}).target
    roomy = Chain(target, np.random.default_rng(0), 100).advance(300)
    monkeypatch.setattr(products, "_MOST_PAIRS", 4)
    monkeypatch.setattr(products, "_MOST_FUNCTIONS", 1)
    np.testing.assert_array_equal(Chain(target, np.random.default_rng(0), 100).advance(300).state, roomy.state)
