"""The parts of the default prior that the paper lacks: shared weight among copies, and boldness."""

import itertools

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from exact import MOST_ERRORS, sample, worst_error
from fits import quick_fit
from scipy import special, stats

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab, SlabClass, Splines, sparse_additive_model
from pacbayes.models.additive.trace import read_posterior, read_regression

ROWS, NOISE, BOLDNESS = 5, 0.3, 0.1
SIZES, WEIGHTS = np.array([0.2, 0.6, 2.0]), np.array([1.0, 0.5, 2.0])
SLAB = GaussianSlab(1.0, [SlabClass(size, weight=w) for size, w in zip(SIZES, WEIGHTS, strict=True)], BOLDNESS)
X = np.random.default_rng(0).normal(size=(ROWS, 6))
X[:, 1], X[:, 2] = X[:, 0], 3 - 2 * X[:, 0]
y = X[:, 0] - X[:, 5] + np.random.default_rng(1).normal(0, NOISE, ROWS)
# Each covariate is out, or in one of the three classes.
MODELS = np.array(list(itertools.product(range(4), repeat=6)))


def log_prior():
    is_in = MODELS > 0
    size, counts = is_in.sum(1), (MODELS[..., None] == [1, 2, 3]).sum(1)
    weight = 3.0 ** -is_in[:, :3].sum(1)
    among_sets = weight / np.bincount(size, weight / 3.0**size)[size]
    first, rest = WEIGHTS[0], BOLDNESS * WEIGHTS[1:].sum()
    classes = special.betaln(first + counts[:, 0], rest + size - counts[:, 0]) - special.betaln(first, rest)
    classes += special.betaln(*(WEIGHTS[1:] + counts[:, 1:]).T) - special.betaln(*WEIGHTS[1:])
    return special.log_softmax(size * np.log(0.99) - size**2 / (2 * ROWS) + np.log(among_sets) + classes)


def model():
    return sparse_additive_model(X, y, prior=SLAB, dictionary=Splines(1), delta=ROWS / (2 * NOISE**2))


@pytest.mark.slow
def test_prior_draws_and_logp_follow_the_formula():
    with model() as ready:
        trace = pm.sample_prior_predictive(4000, random_seed=0)
    trace["posterior"] = trace["prior"]
    posterior, expected = read_posterior(trace), log_prior()
    blocks, drawn = posterior.blocks, np.zeros((len(posterior), 6), int)
    drawn[blocks.draw, blocks.block] = blocks.slab + 1
    for summary in (lambda m: (m > 0) @ 2 ** np.arange(6), lambda m: (m == 1).sum(1) + 7 * (m == 2).sum(1)):
        chances = np.bincount(summary(MODELS), np.exp(expected))
        observed = np.bincount(summary(drawn), minlength=len(chances))
        assert (np.abs(observed - 4000 * chances) <= MOST_ERRORS * np.sqrt(4000 * chances) + 1).all()

    logp, slots = ready.compile_logp([ready["f_state"]]), 7
    for state, classes in zip(posterior.states[:40], drawn, strict=False):
        size, used = np.count_nonzero(classes), state[:slots][state[:slots] >= 6].astype(int) % 6
        sd = np.r_[SIZES[classes[used] - 1], np.ones(6 - size)]
        rest = stats.norm(0, sd).logpdf(state[slots:]).sum() - np.log(special.perm(slots, size) * 6 ** (slots - size))
        point = {"f_state": state, "intercept": np.zeros(())}
        assert logp(point) == pytest.approx(expected[classes @ 4 ** np.arange(5, -1, -1)] + rest)


def test_the_posterior_matches_enumeration():
    lines, variance = stats.zscore(X), np.r_[0, SIZES**2][MODELS]
    covariance = np.einsum("ik,mk,jk->mij", lines, variance, lines) + NOISE**2 * np.eye(ROWS) + (5 * y.std()) ** 2
    precision, centred = np.linalg.inv(covariance), y - y.mean()
    weights = special.softmax(log_prior() - 0.5 * (np.linalg.slogdet(covariance)[1] + precision @ centred @ centred))
    mean = variance * (precision @ centred @ lines)
    spread = variance - variance**2 * np.einsum("ik,mij,jk->mk", lines, precision, lines)
    exact = {
        "order_probability": np.c_[weights @ (MODELS == 0), weights @ (MODELS > 0)],
        "size_probability": np.bincount((MODELS > 0).sum(1), weights),
        "coef_mean": weights @ mean,
        "coef_second_moment": weights @ (mean**2 + spread),
        "max_error": 1e-9,
    }
    assert worst_error(sample(5000, model=model()), exact) < MOST_ERRORS


def term_of(table, **options):
    response = np.random.default_rng(0).normal(size=len(table))
    return read_regression(quick_fit(table, response, draws=5, tune=5, **options).idata_).term


def test_copies_are_found_whatever_their_units_or_labels():
    rng = np.random.default_rng(2)
    heat, kind, flag = rng.normal(size=40), rng.integers(3, size=40), rng.random(40) < 0.2
    gaps = np.where(flag, np.nan, rng.normal(size=40))
    columns = [heat, 32 + 1.8 * heat, np.array(list("abc"))[kind], np.array(list("zxy"))[kind], flag, ~flag, gaps, gaps]
    others = [heat + 1e-3 * rng.normal(size=40), np.exp(heat), np.ones(40), np.ones(40)]
    table = pd.DataFrame(dict(enumerate([*columns, *others])))
    assert term_of(table).model_prior.copies == [[0, 1], [2, 3], [4, 5], [6, 7]]
    assert not term_of(table, alpha=2.0).model_prior.copies


@pytest.mark.slow
def test_copies_of_a_column_gain_it_no_favour():
    table = np.random.default_rng(3).normal(size=(30, 30))
    with sparse_additive_model(np.c_[table, np.tile(table[:, :1], 29)], table[:, 1], max_size=1):
        trace = pm.sample_prior_predictive(3000, random_seed=0)
    trace["posterior"] = trace["prior"]
    chosen = diagnostics.orders(trace).to_numpy()[0].nonzero()[1]
    assert stats.chisquare(np.bincount(np.where(chosen < 30, chosen, 0))).pvalue > 1e-4


def test_only_the_default_classes_on_a_very_wide_table_are_timid():
    wide = np.random.default_rng(4).normal(size=(50, 2000))
    assert term_of(wide).model_prior.boldness < 0.03
    assert term_of(wide.T).model_prior.boldness > 0.99
    assert term_of(wide, prior=GaussianSlab(boldness=0.7)).model_prior.boldness == 0.7
    assert term_of(wide, prior=GaussianSlab(classes=SLAB.classes)).model_prior.boldness == 1
    with pytest.raises(ValueError, match="boldness"):
        GaussianSlab(boldness=0)


def test_columns_that_measure_the_same_things_make_a_wide_table_timid():
    rng = np.random.default_rng(5)
    own, shared = rng.normal(size=(150, 300)), rng.normal(size=(150, 3))[:, np.arange(300) % 3]
    assert term_of(own).model_prior.boldness > 0.9
    assert term_of(own + shared).model_prior.boldness < 0.01
    assert term_of((own + shared)[:, :100]).model_prior.boldness > 0.9
    assert term_of(np.tile(own, 2)).model_prior.boldness == term_of(own).model_prior.boldness
