"""Every prior against a sum over all subsets, in exact rational arithmetic where it matters."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from scipy.special import beta, logsumexp, rel_entr

from pacbayes.models import BetaBinomial, Complexity, Independent, MarkovTree, Nested, ProjectionEWA, SizePrior

KINDS = ["independent", "blocks", "beta_binomial", "complexity", "size", "nested", "tree"]


def random_prior(kind, n, rng):
    """Return a prior, often with zeros, and its mass function up to a constant."""

    def probabilities(size):
        return rng.choice([0.0, 1.0, *rng.random(6)], size)

    def bernoulli(probability, subset):
        return np.where(subset, probability, 1 - probability).prod()

    masses = rng.random(n + 1) * (rng.random(n + 1) < 0.6)
    masses[rng.integers(n + 1)] = 0.5
    a, b = rng.uniform(0.1, 5, 2)
    rate, root, after_in, after_out = probabilities((4, n))
    block = rng.integers(0, min(n, 3), n)
    label = rng.permutation(n)
    parent = np.empty(n, int)
    parent[label] = [rng.choice([-1, *label[:node], *label[:node]]) for node in range(n)]

    def block_mass(J):
        whole = all(np.ptp(J[block == k]) == 0 for k in set(block))
        return whole * math.prod(bernoulli(rate[k], J[block == k][0]) for k in set(block))

    return {
        "independent": (Independent(rate), lambda J: bernoulli(rate, J)),
        "blocks": (Independent(rate[block], blocks=block), block_mass),
        "beta_binomial": (BetaBinomial(a, b), lambda J: beta(a + J.sum(), b + n - J.sum())),
        "complexity": (Complexity(a), lambda J: np.exp(-a * J.sum()) / math.comb(n, J.sum())),
        "size": (SizePrior(masses), lambda J: masses[J.sum()] / math.comb(n, J.sum())),
        "nested": (Nested(masses), lambda J: masses[J.sum()] * J[: J.sum()].all()),
        "tree": (
            MarkovTree(parent, root=root, after_in=after_in, after_out=after_out),
            lambda J: bernoulli(np.where(parent < 0, root, np.where(J[parent], after_in, after_out)), J),
        ),
    }[kind]


def brute_force(y, temperature, penalty, mass):
    """Return the possible subsets, their prior and posterior masses and the log normaliser, for σ = 1."""
    n = y.size
    subsets = np.array([J for J in map(np.array, itertools.product((0, 1), repeat=n)) if mass(J) > 0])
    prior = np.array([mass(J) for J in subsets])
    prior /= prior.sum()
    squares, price = np.array([Fraction(value) ** 2 for value in y]), Fraction(2, n) + Fraction(penalty)
    scores = [
        -(sum(squares[J == 0], Fraction()) / n + price * int(J.sum()) - 1) / Fraction(temperature) for J in subsets
    ]
    best = max(scores)
    weights = prior * np.exp([float(score - best) for score in scores])
    return subsets, prior, weights / weights.sum(), float(best) + np.log(weights.sum())


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("outlier", "heat"), [(3, 12), (3, 0.5), (1e5, 12), (1e5, 1e-3), (3, 1e-12), (1e5, 1e-12), (3, 1e9)]
)
def test_exact_quantities(kind, outlier, heat):
    rng = np.random.default_rng(0)
    for n in [1, 2, 3, 5, 6, 7, 7, 7]:
        prior, mass = random_prior(kind, n, rng)
        y = rng.normal(size=n) * rng.choice([2, 2, outlier], n)
        post = ProjectionEWA(y, sigma=1, temperature=heat / n, penalty=0.7 / n, prior=prior)
        subsets, prior_masses, weights, log_normalizer = brute_force(y, heat / n, 0.7 / n, mass)

        np.testing.assert_allclose(post.inclusion, weights @ subsets, atol=1e-10)
        sizes = np.bincount(subsets.sum(axis=1), weights, n + 1)
        np.testing.assert_allclose(post.size_probabilities, sizes, atol=1e-10)
        assert post.kl_to_prior == pytest.approx(rel_entr(weights, prior_masses).sum(), abs=1e-9)
        assert post.log_normalizer == pytest.approx(log_normalizer, rel=1e-10, abs=1e-10)
        (mode,) = np.flatnonzero((subsets == post.most_probable_subset).all(axis=1))
        assert weights[mode] == pytest.approx(weights.max())


def goodness_of_fit(outcomes, probabilities):
    """Return the p-value of a chi-square test, with the rare outcomes pooled with the most common one."""
    expected = probabilities * outcomes.size
    cells = np.where(expected < 5, expected.argmax(), np.arange(expected.size))
    observed, expected = np.bincount(cells[outcomes], minlength=cells.size), np.bincount(cells, expected, cells.size)
    return stats.chisquare(observed[expected > 0], expected[expected > 0]).pvalue


@pytest.mark.parametrize("kind", KINDS)
def test_draws_follow_the_posterior_and_no_other(kind):
    rng = np.random.default_rng(1)
    y = np.array([2.0, 0.3, -1.8, 1.2, 0.1, -2.2])
    prior, mass = random_prior(kind, y.size, rng)
    draws = ProjectionEWA(y, sigma=1, temperature=0.5, penalty=0, prior=prior).draw(5000, random_state=rng)
    subsets, prior_masses, weights, _ = brute_force(y, 0.5, 0, mass)
    matches = (draws[:, None] == subsets).all(axis=2)
    assert matches.any(axis=1).all()
    assert goodness_of_fit(matches.argmax(axis=1), weights) > 1e-4
    assert goodness_of_fit(matches.argmax(axis=1), prior_masses) < 1e-4


def log_partition(prior, evidence):
    law = prior.tilt(evidence)
    return law.inclusion @ evidence - law.kl_to_prior()


def log_symmetric_sums(evidence):
    """Return log Σ_{|J| = k} exp(Σ_{i in J} evidence[i]) for every k, by the quadratic recursion."""
    sums = np.zeros(1)
    for value in evidence:
        sums = np.logaddexp(np.r_[sums, -np.inf], np.r_[-np.inf, sums + value])
    return sums


@pytest.mark.parametrize("allowed", [slice(None), slice(3, 9), slice(1400, 1401), slice(None, None, 7)])
def test_size_prior_far_in_the_tails_of_a_long_signal(allowed):
    rng = np.random.default_rng(2)
    n = 3001
    evidence = rng.normal(size=n) + 40 * (rng.random(n) < 0.02)
    masses = np.zeros(n + 1)
    masses[allowed] = 1
    law = SizePrior(masses).tilt(evidence)

    log_subset_masses = np.where(masses > 0, -np.log(masses.sum()), -np.inf) - log_symmetric_sums(np.zeros(n))
    log_weights = log_subset_masses + log_symmetric_sums(evidence)
    assert log_partition(SizePrior(masses), evidence) == pytest.approx(logsumexp(log_weights), abs=1e-9)
    np.testing.assert_allclose(law.size_probabilities(), np.exp(log_weights - logsumexp(log_weights)), atol=1e-9)
    for i in (0, n - 1, evidence.argmax()):
        with_i = logsumexp(log_subset_masses[1:] + evidence[i] + log_symmetric_sums(np.delete(evidence, i)))
        assert law.inclusion[i] == pytest.approx(np.exp(with_i - logsumexp(log_weights)), rel=1e-9)
    counts = np.sum([law.draw(rng) for _ in range(400)], axis=0)
    tails = np.minimum(stats.binom.cdf(counts, 400, law.inclusion), stats.binom.sf(counts - 1, 400, law.inclusion))
    assert tails.min() > 1e-4 / n


@pytest.mark.parametrize("shape", ["chain", "star", "binary"])
def test_size_law_of_a_large_tree_has_the_right_generating_function(shape):
    n = 20_000
    parent = {"chain": np.arange(n) - 1, "star": np.minimum(np.arange(n) - 1, 0), "binary": (np.arange(n) - 1) // 2}
    prior = MarkovTree(parent[shape], after_in=0.95, after_out=0.05)
    evidence = np.random.default_rng(3).normal(size=n) / 300
    sizes = prior.tilt(evidence).size_probabilities()
    for shift in (-2e-4, 2e-4):
        expected = log_partition(prior, evidence + shift) - log_partition(prior, evidence)
        assert np.log(sizes @ np.exp(shift * np.arange(n + 1))) == pytest.approx(expected, abs=1e-9)


def test_exact_ties_share_the_weight_at_zero_temperature():
    masses = np.eye(1, 501, 100)[0]
    post = ProjectionEWA.model_selection(np.full(500, 1e5), sigma=1, prior=SizePrior(masses))
    np.testing.assert_allclose(post.inclusion, 0.2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Independent(1.5), "between 0 and 1"),
        (lambda: Independent(np.nan), "between 0 and 1"),
        (lambda: Independent([0.1, 0.2]), "needs 3 values"),
        (lambda: Independent([0.1, 0.2, 0.3], blocks=[0, 0, 1]), "same probability"),
        (lambda: BetaBinomial(0, 1), "a must be"),
        (lambda: Complexity(-1), "a must be"),
        (lambda: Nested([1, 1, 1]), "needs 4 values"),
        (lambda: SizePrior([0, 0, 0, 0]), "not all of them 0"),
        (lambda: MarkovTree([-1, 2, 1]), "cycle"),
        (lambda: MarkovTree([-1, 0, 3]), "integers from 0 to 2"),
        (lambda: MarkovTree([-1, 0]), "needs 3 values"),
    ],
)
def test_bad_prior(make, message):
    with pytest.raises(ValueError, match=message):
        ProjectionEWA([1, 2, 3], sigma=1, prior=make())
