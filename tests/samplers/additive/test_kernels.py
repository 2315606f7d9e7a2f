import numba
import numpy as np
import pytest
from fits import problem

from pacbayes.models.additive.observations import Beside
from pacbayes.models.additive.regression import build_regression
from pacbayes.models.additive.term import TermOptions
from pacbayes.models.families import FAMILIES, make_family
from pacbayes.samplers.additive.chain import Chain
from pacbayes.samplers.additive.kernels import elementary, products
from pacbayes.samplers.additive.kernels.losses import loss_gradient


@pytest.mark.parametrize("name", [name for name in FAMILIES if name != "survival"])
def test_slopes_are_those_of_the_likelihood(name):
    rng, family = np.random.default_rng(0), make_family(name, quantile=0.8 if name == "quantile" else None)
    y = rng.integers(2, size=50) if name == "bernoulli" else rng.integers(1, 6, size=50)
    size = (50, 5) if name == "multinomial" else 50
    beside = Beside(rng.random(50), rng.normal(size=size), 7 if name == "binomial" else None)
    regression = build_regression(rng.random((50, 1)), y, family, TermOptions(), beside, "precision")
    observed, family, shape = regression.observed, regression.family, regression.family.shape.value
    loss, sigma = regression.likelihood.loss(regression.term.design, observed), 1 if name == "binomial" else 0.7
    mixes = np.ones(1) if family.contrasts is None else family.contrasts
    f, slopes = rng.normal(0, 2, (regression.term.outputs, 50)), []
    for step in 1e-6 * np.eye(len(f))[..., None]:
        predictors = [loss.offset + beside.offset + (mixes @ (f + sign * step)).T for sign in (1, -1)]
        scale = sigma / np.sqrt(observed.precision)
        above, below = (family.log_likelihood(observed.response, at, scale, shape) for at in predictors)
        slopes.append(observed.weight * (above - below) / 2e-6)
    np.testing.assert_allclose(loss_gradient(loss, f, sigma, shape), slopes, atol=1e-5)


def test_the_exponential_and_the_logarithm_are_good_to_rounding_error():
    both = numba.njit(lambda x, y: (elementary.exp(x), elementary.log(y)))
    points = np.random.default_rng(0).normal(size=2000) * np.geomspace(1e-3, 150, 2000)
    exponentials, logarithms = np.transpose(list(map(both, points, np.exp(points), strict=True)))
    np.testing.assert_allclose(exponentials, np.exp(points), rtol=1e-15)
    np.testing.assert_allclose(logarithms, np.log(np.exp(points)), rtol=1e-15, atol=1e-16)


@pytest.mark.parametrize("interactions", [False, True])
@pytest.mark.parametrize("name", ["gaussian", "student_t"])
def test_draws_do_not_depend_on_the_size_of_the_caches(name, interactions, monkeypatch):
    target = build_regression(*problem(), make_family(name), TermOptions(max_size=3, interactions=interactions)).target
    roomy = Chain(target, np.random.default_rng(0), 100).advance(300)
    monkeypatch.setattr(products, "_MOST_ENTRIES", 4)
    monkeypatch.setattr(products, "_PAIR_SEATS", 32)
    monkeypatch.setattr(products, "_MOST_FUNCTIONS", 1)
    np.testing.assert_array_equal(Chain(target, np.random.default_rng(0), 100).advance(300).state, roomy.state)
