"""Classes, trials, claims, survival times and monotone curves, against answers worked out without the library."""

import itertools

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from arviz_stats.base import array_stats
from exact import MOST_ERRORS, integrate_models, log_model_prior, sample, worst_error
from scipy import special, stats

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab, SlabClass, SparseAdditive, UniformBall, sparse_additive_model
from pacbayes.models.additive.trace import read_posterior
from pacbayes.samplers.additive.kernels.blocks import evaluate_blocks
from pacbayes.samplers.additive.kernels.shapes import BLEND

pytestmark = pytest.mark.slow

SLAB = GaussianSlab(1.0, [SlabClass(1.0)])
PRIOR = {"prior": SLAB, "alpha": 1.3, "beta": 1.2}


def tiny(rows):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (rows, 2))
    X[:, 1] = 0.8 * X[:, 0] + 0.3 * X[:, 1]
    design = np.stack([np.sin(np.pi * X / 2), np.cos(np.pi * X)], axis=-1)
    return design, 0.8 * design[:, 0, 0] - 0.4 * design[:, 1, 1], rng.normal(0, 0.5, rows), rng


def errors(draws, exact, slack):
    """Gaps in Monte Carlo standard errors, for (chain, draw, statistic) draws."""
    draws = np.moveaxis(np.asarray(draws, float), -1, 0)
    return (np.abs(draws.mean(axis=(1, 2)) - exact) - slack) / (np.nan_to_num(array_stats.mcse(draws)) + 1e-12)


def check(model, design, log_density, extras, named):
    """`named` gives the trace's draws of the extras that the harness does not know."""
    trace = sample(4000, model=model)
    exact = integrate_models(design, lambda *given: log_density(trace, *given), 1.3, 1.2, 1.0, extras)
    assert worst_error(trace, exact) < MOST_ERRORS
    for name, draws in named(trace["posterior"]).items():
        assert errors(draws.to_numpy()[..., None], exact[name], exact["max_error"]) < MOST_ERRORS
    check_graph(model, trace)


def check_graph(model, trace):
    few = trace.isel(draw=slice(3))
    theirs = pm.compute_log_likelihood(few, model=model, progressbar=False)["log_likelihood"]["y"]
    np.testing.assert_allclose(theirs, diagnostics.predictive_trace(few)["log_likelihood"]["y"], rtol=1e-6)


def log_intercept_prior(trace, intercept):
    scales = read_posterior(trace).likelihood.scales
    return stats.norm.logpdf(intercept[:, 0], scales.offset, scales.intercept_sd)


def test_successes_out_of_trials():
    design, f, offset, rng = tiny(15)
    trials = rng.integers(1, 6, len(f))
    y = rng.binomial(trials, special.expit(f + offset))

    def log_density(trace, f, intercept):
        fit = stats.binom.logpmf(y, trials, special.expit(f + intercept + offset)).sum(1)
        return fit + log_intercept_prior(trace, intercept)

    model = sparse_additive_model(design, y, family="binomial", trials=trials, offset=offset, **PRIOR)
    check(model, design, log_density, {"intercept": np.asarray}, lambda _: {})


def test_claims_with_a_learned_power():
    design, f, offset, rng = tiny(20)
    y = rng.gamma(2 * rng.poisson(1.5 * np.exp(0.66 * (f + offset))), np.exp(0.33 * (f + offset)) / 3)
    counts, typical, is_claim = np.arange(1, 30)[:, None], y[y > 0].mean(), y > 0

    def log_density(trace, f, intercept, log_scale, log_odds):
        share = special.expit(log_odds)
        power, mean = 1.05 + 0.9 * share, np.exp(f + intercept + offset)
        rate, size = (mean / typical) ** (2 - power) / (np.exp(2 * log_scale) * (2 - power)), (2 - power) / (power - 1)
        step, shapes = (mean / (rate * size))[:, None, is_claim], counts * size[..., None]
        terms = counts * np.log(rate[:, None, is_claim]) - special.gammaln(counts + 1) - special.gammaln(shapes)
        terms += shapes * np.log(y[is_claim] / step) - y[is_claim] / step
        prior = log_scale - 0.5 * (np.exp(log_scale) / read_posterior(trace).likelihood.scales.scale_spread) ** 2
        prior += stats.lognorm.logpdf(power, 0.3, scale=1.5) + np.log(share * (1 - share))
        return (
            special.logsumexp(terms, axis=1).sum(1) - rate.sum(1) + prior[:, 0] + log_intercept_prior(trace, intercept)
        )

    extras = {"intercept": np.asarray, "sigma": np.exp, "power": lambda odds: 1.05 + 0.9 * special.expit(odds)}
    model = sparse_additive_model(design, y, family="tweedie", offset=offset, **PRIOR)
    check(model, design, log_density, extras, lambda draws: {"power": draws["power"]})


def test_ordered_classes():
    design, f, offset, rng = tiny(30)
    y, weight = np.digitize(f + offset + rng.logistic(size=len(f)), [-1, 0, 1.2]), rng.integers(1, 3, len(f))
    below = ((np.bincount(y, weight) + 0.5) / (weight.sum() + 2)).cumsum()[:-1]

    def log_density(trace, f, intercept, *log_gaps):
        cuts = np.cumsum(np.hstack([0 * intercept, *np.exp(log_gaps)]), axis=1)
        cuts -= np.average(cuts, axis=1, weights=below * (1 - below))[:, None]
        cuts, predictor = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)), f + intercept + offset
        fit = np.log(special.expit(cuts[:, y + 1] - predictor) - special.expit(cuts[:, y] - predictor)) @ weight
        prior = stats.norm.logpdf(np.hstack(log_gaps), np.log(np.diff(special.logit(below)))).sum(1)
        return fit + prior + log_intercept_prior(trace, intercept)

    extras = {"intercept": np.asarray, "first": np.exp, "second": np.exp}
    model = sparse_additive_model(design, y, family="ordinal", offset=offset, sample_weight=weight, **PRIOR)
    check(model, design, log_density, extras, lambda draws: {"first": draws.gaps[..., 0], "second": draws.gaps[..., 1]})


def test_survival_with_ties_a_time_of_zero_and_delayed_entry():
    design, f, offset, rng = tiny(16)
    time, event = np.floor(8 * rng.exponential(np.exp(-f - offset))), np.arange(len(f)) % 4 > 0
    entry = np.floor(time * rng.random(len(f)) * (np.arange(len(f)) % 3 == 0))
    times, ties = np.unique(time[event], return_counts=True)
    assert (times[0], ties.max() > 1, entry.any()) == (0, True, True)
    is_own = event[:, None] & (time[:, None] == times)
    exposure = (time[:, None] >= times) * ((entry[:, None] < times) | (entry[:, None] == 0))
    exposure = np.where(is_own, (ties + 1) / (2 * ties), exposure)
    pieces = (3 * (ties.cumsum() - ties / 2) / 12).astype(int)

    def log_density(trace, f, *log_multipliers):
        log_multipliers, predictor = np.hstack(log_multipliers), f + offset - np.log(np.exp(offset).mean())
        hazard = np.exp(log_multipliers[:, pieces]) * ties / exposure.sum(0)
        fit = predictor @ event + np.log(hazard) @ ties - (np.exp(predictor) * (hazard @ exposure.T)).sum(1)
        return fit + 0.01 * (log_multipliers - np.exp(log_multipliers)).sum(1)

    y, extras = pd.DataFrame({"event": event, "time": time}), dict.fromkeys("abc", np.asarray)
    model = sparse_additive_model(design, y, family="survival", offset=offset, entry=entry, **PRIOR)
    check(
        model, design, log_density, extras, lambda draws: {"abc"[k]: np.log(draws.baseline[..., k]) for k in range(3)}
    )


def weigh_models(models, statistics):
    """Each model yields log weights and statistics of independent draws. Two halves give the error."""
    log_weights, values = (np.array(part) for part in zip(*map(statistics, models), strict=True))
    assert 1 / np.sum(special.softmax(log_weights) ** 2) > 2000, "The reference has too few effective draws."
    one, two = (np.tensordot(special.softmax(log_weights[:, half::2]), values[:, half::2], 2) for half in range(2))
    return (one + two) / 2, np.abs(one - two)


def test_three_classes():
    """The exact answer gives each class free coefficients, and centres them afterwards."""
    design, f, _, rng = tiny(24)
    offset = rng.normal(0, 0.5, (len(f), 3))
    y = (np.column_stack([1.5 * f, 0 * f, -design[:, 0, 1]]) + offset + rng.gumbel(size=offset.shape)).argmax(1)

    def describe(orders, predictor):
        chances = special.softmax(predictor[..., :3, :], axis=-1).reshape(*predictor.shape[:-2], -1)
        centred = predictor[..., 0, :] - predictor[..., 0, :].mean(axis=-1, keepdims=True)
        is_order = (np.broadcast_to(orders, (*chances.shape[:-1], 2))[..., None] == [1, 2]).reshape(
            *chances.shape[:-1], -1
        )
        return np.concatenate([is_order, chances, centred**2], axis=-1)

    def statistics(orders):
        used = design[:, np.arange(2) < np.array(orders)[:, None]]
        intercept = rng.normal(size=(300_000, 1, 3))
        predictor = used @ rng.normal(size=(len(intercept), used.shape[1], 3)) + intercept + offset
        fit = special.log_softmax(predictor, axis=-1)[:, np.arange(len(y)), y].sum(1)
        # The intercepts' differences are drawn with sd 1, and have sd 10 under the prior.
        squares = np.square(intercept - intercept.mean(axis=-1, keepdims=True)).sum(axis=(1, 2))
        return fit + 0.495 * squares + log_model_prior(orders, 1.3, 1.2), describe(orders, predictor)

    exact, slack = weigh_models(itertools.product(range(3), repeat=2), statistics)
    model = sparse_additive_model(design, y, family="multinomial", offset=offset, **PRIOR)
    trace = sample(4000, model=model)
    draws = describe(diagnostics.orders(trace).to_numpy(), np.log(trace["posterior"]["mu"].to_numpy()))
    assert errors(draws, exact, slack).max() < MOST_ERRORS
    check_graph(model, trace)


@pytest.mark.parametrize("case", ["gaussian", "forced against the data", "ball", "bernoulli"])
def test_monotone_curves(case):
    """The exact answer weighs draws from the prior. One column rises and has gaps, one falls, and one is a line."""
    rng, forced = np.random.default_rng(0), ["down"] * ("forced" in case)
    X = pd.DataFrame(rng.uniform(-1, 1, (20, 3)), columns=["up", "down", "line"])
    X = X.assign(line=X.up + 0.7 * X.line, up=X.up.mask(X.index % 7 == 0))
    f = 1.2 * (X.up > 0.2) - 0.5 + (0.5 if forced else -0.4) * X.down
    y = rng.binomial(1, special.expit(2 * f)) if case == "bernoulli" else rng.normal(f, 0.7)
    shapes, prior = (
        {"up": "increasing", "down": "decreasing", "line": "linear"},
        UniformBall(0.8) if case == "ball" else GaussianSlab(0.3, [SlabClass(1.0)]),
    )
    with pm.Model():
        term = SparseAdditive("f", X, shapes=shapes, forced=forced, **PRIOR | {"prior": prior})
        if case == "bernoulli":
            pm.Bernoulli("y", logit_p=term, observed=y)
        else:
            pm.Normal("y", term, 0.7, observed=y)
        trace = sample(3000)
    up, down, line = evaluate_blocks(read_posterior(trace).term.design, np.arange(3), len(BLEND) + 1)

    def describe(is_in, values):
        return np.concatenate([is_in, values, values**2], axis=-1)

    def statistics(orders):
        count, is_used = 200_000, np.repeat(orders, [2, 1, 1]) > 0
        free = rng.normal(0, 0.3, (count, 4)) * is_used
        if case == "ball":
            sizes = rng.exponential(size=(count, 5)) * np.append(is_used, True)
            free = 0.8 * np.sign(free) * sizes[:, :4] / sizes.sum(1, keepdims=True)
        blends = np.abs(free[:, 1:3, None]) * rng.dirichlet(BLEND, (count, 2))
        values = free[:, :1] * up[0] + blends[:, 0] @ up[1:] + blends[:, 1] @ down[:-1] + free[:, 3:] * line[0]
        fit = y * values - np.logaddexp(0, values) if case == "bernoulli" else -0.5 * ((y - values) / 0.7) ** 2
        return fit.sum(1) + log_model_prior(orders, 1.3, 1.2, [1] * len(forced)), describe(
            np.tile(orders, (count, 1)), values[:, :8]
        )

    models = [orders for orders in itertools.product(range(2), repeat=3) if orders[1] or not forced]
    draws = describe(diagnostics.orders(trace).to_numpy(), trace["posterior"]["f"].to_numpy()[..., :8])
    assert errors(draws, *weigh_models(models, statistics)).max() < MOST_ERRORS
