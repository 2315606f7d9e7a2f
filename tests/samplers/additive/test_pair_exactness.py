"""The probabilities of columns and of pairs, against enumeration."""

import itertools
from functools import cache, partial
from math import comb

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from arviz_stats.base import array_stats
from exact import MOST_ERRORS, sample
from scipy import special

from pacbayes.models import (
    GaussianSlab,
    SlabClass,
    SparseAdditive,
    SparseAdditiveRegressor,
    Splines,
    sparse_additive_model,
)
from pacbayes.models.additive import priors
from pacbayes.models.additive.priors import PairPrior
from pacbayes.models.additive.trace import read_posterior
from pacbayes.models.slabs import PAIR_CLASSES
from pacbayes.samplers.additive.chain import Chain
from pacbayes.samplers.additive.kernels.blocks import evaluate_blocks

ROWS, NOISE, ALPHA, CAP = 40, 0.5, 3.0, 3
rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.integers(3, size=ROWS), "b": rng.integers(2, size=ROWS), "c": rng.choice(list("uvw"), ROWS)})
X["twin"] = X.b ^ (rng.random(ROWS) < 0.12)
y = (0.55 * (X.a - 1) * (2 * X.b - 1) + 0.2 * (X.c == "u") * X.a + rng.normal(0, NOISE, ROWS)).to_numpy()
PRIOR = {"prior": GaussianSlab(1.0, [SlabClass(0.3)]), "alpha": ALPHA, "beta": 1.0, "dictionary": Splines(2)}
DELTA = ROWS / (2 * NOISE**2)
ALL, LISTED = tuple(itertools.combinations(range(4), 2)), ((0, 1), (0, 2), (0, 3))
# Each block's functions at order 1, and at its highest.
WIDTHS = {0: (1, 2), 1: (1, 1), 2: (3, 3), 3: (1, 1)}
WIDTHS |= {(0, 1): (1, 2), (0, 2): (3, 6), (0, 3): (1, 2), (1, 2): (3, 3), (1, 3): (1, 1), (2, 3): (3, 3)}


def number(block):
    return block if isinstance(block, int) else 4 * (block[0] + 1) + block[1]


def shapes(block, values):
    """Each way for a block to be in: its log prior weight, its class among the pairs', and its covariance."""
    base, width = WIDTHS[block]
    if isinstance(block, int):
        return [(0.0, -1, 0.09 * values[:used].T @ values[:used]) for used in range(base, width + 1)]
    found = []
    for slab, kind in enumerate(PAIR_CLASSES):
        sd = kind.size / np.hypot(1, np.maximum(np.arange(width) - base + 1, 0) / kind.knee) ** kind.decay
        higher = 0.8 ** np.arange(width - base)
        chances = np.r_[kind.linear, (1 - kind.linear) * higher / higher.sum()] if width > base else [1.0]
        for used, chance in enumerate(chances, base):
            found.append((np.log(chance), slab, values[:used].T * sd[:used] ** 2 @ values[:used]))
    return found


@cache
def exact_inclusion(allowed, with_data=True):
    """Only the blocks' values come from the library."""
    design = read_posterior(sample(1, tune=0, model=model(True))).term.design
    options = {block: shapes(block, evaluate_blocks(design, np.array([number(block)]), 6)[0]) for block in WIDTHS}
    concentration, centred = np.array([kind.weight for kind in PAIR_CLASSES]), y - y.mean()
    totals, wariness = {}, 1 + 4 / ROWS * (allowed == ALL)
    for columns in itertools.chain.from_iterable(itertools.combinations(range(4), size) for size in range(5)):
        possible = [pair for pair in allowed if set(pair) <= set(columns)]
        by_count = np.r_[6 * wariness, (0.85 / wariness) ** np.arange(1, min(len(possible), CAP) + 1)]
        for count, weight in enumerate(by_count / by_count.sum()):
            for joined in itertools.combinations(possible, count):
                prior = np.log(weight / comb(len(possible), count) / comb(4, len(columns)) / ALPHA ** len(columns))
                terms = []
                for chosen in itertools.product(*(options[block] for block in columns + joined)):
                    counts = np.bincount([slab for _, slab, _ in chosen if slab >= 0], minlength=3)
                    shares = np.log(
                        special.poch(concentration, counts).prod() / special.poch(concentration.sum(), count)
                    )
                    covariance = sum((own for *_, own in chosen), NOISE**2 * np.eye(ROWS) + (5 * y.std()) ** 2)
                    fit = -0.5 * (np.linalg.slogdet(covariance)[1] + centred @ np.linalg.solve(covariance, centred))
                    terms.append(sum(odds for odds, *_ in chosen) + shares + with_data * fit)
                totals[columns + joined] = prior + special.logsumexp(terms)
    return special.softmax(list(totals.values())) @ np.array([[block in model for block in WIDTHS] for model in totals])


@pytest.fixture(autouse=True)
def few_pairs(monkeypatch):
    """A cap keeps the enumeration short, and puts the cap itself to the test."""
    monkeypatch.setattr(priors, "PairPrior", partial(PairPrior, cap=CAP))


def model(interactions):
    return sparse_additive_model(X, y, delta=DELTA, interactions=interactions, **PRIOR)


def worst_error(trace, exact):
    posterior = read_posterior(trace)
    blocks, is_in = posterior.all_blocks, np.zeros((len(WIDTHS), len(posterior)))
    for row, block in enumerate(WIDTHS):
        is_in[row, blocks.draw[blocks.block == number(block)]] = 1
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.nan_to_num(array_stats.mcse(is_in.reshape(len(WIDTHS), posterior.chains, -1)))
    error = np.maximum(error, np.sqrt(exact * (1 - exact) / len(posterior)))
    return np.max(np.abs(is_in.mean(axis=1) - exact) / (error + 1e-12))


@pytest.mark.parametrize("allowed", [ALL, LISTED], ids=["all", "listed"])
def test_through_the_estimator(allowed):
    interactions = allowed == ALL or [(X.columns[second], first) for first, second in allowed]
    fit = SparseAdditiveRegressor(delta=DELTA, interactions=interactions, draws=10_000, random_state=0, **PRIOR).fit(
        X, y
    )
    exact = exact_inclusion(allowed)
    assert 0.2 < exact[list(WIDTHS).index((0, 1))] < 0.95
    assert worst_error(fit.idata_, exact) < MOST_ERRORS


@pytest.mark.parametrize("subspace", [1, "full"])
def test_through_pymc(subspace):
    trace = sample(4000, model=model(True), subspace_carlin_chib={"subspace": subspace})
    assert worst_error(trace, exact_inclusion(ALL)) < MOST_ERRORS
    np.testing.assert_array_equal(trace["posterior"]["pairs"].to_numpy().ravel(), read_posterior(trace).pair_counts)


@pytest.mark.slow
def test_through_a_term_whose_likelihood_the_kernel_does_not_know():
    with pm.Model():
        f = SparseAdditive("f", X, interactions=True, **PRIOR)
        pm.Normal("y", pm.Normal("intercept", y.mean(), 5 * y.std()) + f, NOISE, observed=y)
        assert worst_error(sample(3000), exact_inclusion(ALL)) < MOST_ERRORS


@pytest.mark.parametrize("allowed", [ALL, LISTED], ids=["all", "listed"])
@pytest.mark.slow
def test_prior_draws(allowed):
    trace = pm.sample_prior_predictive(3000, model(allowed == ALL or allowed), random_seed=0)
    trace["posterior"] = trace["prior"]
    assert worst_error(trace, exact_inclusion(allowed, with_data=False)) < MOST_ERRORS


@pytest.mark.slow
def test_what_a_pair_adds_to_the_log_density():
    ready = model(True)
    trace = pm.sample_prior_predictive(3000, ready, random_seed=0)
    trace["posterior"] = trace["prior"]
    posterior, logp = read_posterior(trace), ready.compile_logp([ready["f_state"]])
    coding, prior, blocks = posterior.term.coding, posterior.term.prior, posterior.all_blocks
    for draw in np.flatnonzero((posterior.pair_counts == 1) & (posterior.sizes == 3))[:10]:
        state, own = posterior.states[draw], blocks.take(blocks.draw == draw)
        block, order, slab, start, width = (int(field[-1]) for field in own[1:])
        pair = next(key for key in WIDTHS if number(key) == block)
        # Without the pair, its slot is empty and its coefficients are spare.
        coefficients, without = (
            state[start : start + width],
            np.r_[np.delete(state, range(start, start + width)), state[start : start + width]],
        )
        without[np.flatnonzero(state[: coding.slots] // 1 % coding.blocks == block)] = 0
        sd = prior.precision[slab, np.maximum(np.arange(width) - WIDTHS[pair][0] + 1, 0)] ** -0.5
        top = WIDTHS[pair][1] - WIDTHS[pair][0] + 1
        expected = np.log(0.85 / 3 / 6 / 1.1**2 * PAIR_CLASSES[slab - 1].weight / 2.5 * 4 / (coding.slots - 3))
        expected += prior.log_order[top, slab, order] + np.sum(coefficients**2 * (1 - sd**-2) / 2 - np.log(sd))
        point = {"intercept": np.zeros(())}
        assert logp(point | {"f_state": state}) - logp(point | {"f_state": without}) == pytest.approx(expected)


@pytest.mark.parametrize("fault", ["never offered", "always offered"])
def test_a_wrong_hastings_ratio_of_the_joint_move_fails(fault, monkeypatch):
    """The ratio reads `pair_chance`, and the offers do not."""
    set_proposals = Chain._set_proposals

    def with_fault(chain):
        set_proposals(chain)
        chances = chain.proposals.pair_chance
        chain.proposals = chain.proposals._replace(
            pair_chance=np.ones_like(chances) if fault == "always offered" else 0 * chances
        )

    monkeypatch.setattr(Chain, "_set_proposals", with_fault)
    assert worst_error(sample(4000, model=model(True)), exact_inclusion(ALL)) > MOST_ERRORS
