import numpy as np
import pytest
from scipy import stats

from pacbayes.models import Complexity, Independent, OracleInequality, ProjectionEWA, lowest_temperature

N, SIGMA = 64, 0.5
UNIT = SIGMA**2 / N
TRUTH = SIGMA * np.r_[6.0, -4, 3, 2, 1.5, 0.5, np.zeros(N - 6)]
SUP_NORM = 6 * SIGMA


def noisy(seed=0):
    return np.random.default_rng(seed).normal(TRUTH, SIGMA)


@pytest.mark.parametrize("slack", [0, 0.4, 1])
def test_lowest_temperature_is_the_infimum_over_exponents(slack):
    by_exponent = [lowest_temperature(N, SIGMA, slack=slack, exponent=p) for p in 1 + np.geomspace(0.1, 1e4, 3000)]
    lowest = lowest_temperature(N, SIGMA, slack=slack)
    assert lowest <= min(by_exponent) <= 1.002 * lowest


def test_corollaries_one_and_two_as_printed():
    p, temperature = 2.5, 14 * UNIT
    first, second = temperature * N * (p - 1) - 4 * p * SIGMA**2, temperature * N - 2 * p * SIGMA**2
    inexact = OracleInequality(N, SIGMA, temperature, exponent=p)
    assert inexact.epsilon == pytest.approx(4 * p * SIGMA**2 / second)
    assert inexact.size_coefficient == pytest.approx(8 * p * temperature * SIGMA**4 / (first * second))
    sharp = OracleInequality(N, SIGMA, temperature, exponent=p, slack=0, sup_norm=SUP_NORM)
    assert sharp.leading_constant == 1
    assert sharp.size_coefficient == pytest.approx(
        4 * p * UNIT * (2 * SIGMA**2 / first + SUP_NORM**2 / temperature / N)
    )
    assert sharp.kl_coefficient == pytest.approx(2 * temperature)


def admitted(temperature, exponents, slacks):
    """Yield every inequality on a grid that admits the temperature."""
    for p in exponents:
        for slack in slacks:
            if lowest_temperature(N, SIGMA, slack=slack, exponent=p) < temperature:
                yield OracleInequality(N, SIGMA, temperature, exponent=p, slack=slack, sup_norm=SUP_NORM)


@pytest.mark.parametrize("exponent", [None, 3.3])
@pytest.mark.parametrize("cost", [1.0, 6.0, 40.0])
def test_corollary_three_in_both_directions(exponent, cost):
    temperature = 12 * UNIT
    grid = list(admitted(temperature, [exponent] if exponent else np.linspace(1.55, 5.95, 45), np.linspace(0, 1, 41)))
    sharpest = OracleInequality.sharpest(N, SIGMA, temperature, cost * UNIT, sup_norm=SUP_NORM, exponent=exponent)
    assert sharpest.epsilon <= min(other.epsilon for other in grid if other.penalty <= cost * UNIT) + 1e-9

    constant = sharpest.leading_constant
    cheapest = OracleInequality.least_penalized(N, SIGMA, temperature, constant, sup_norm=SUP_NORM, exponent=exponent)
    assert cheapest.leading_constant == pytest.approx(constant)
    assert cheapest.penalty <= min(other.penalty for other in grid if other.leading_constant <= constant) + 1e-12
    assert cheapest.penalty == pytest.approx(sharpest.minimal_penalty)


def test_the_infimum_is_below_every_law_and_mixing_helps():
    post = ProjectionEWA(noisy(), SIGMA)
    subsets = post.draw(2, random_state=0)
    singles = [post.oracle_bound(TRUTH, rho=subset) for subset in subsets]
    theorem = OracleInequality.sharpest(N, SIGMA, post.temperature, post.penalty, sup_norm=SUP_NORM)
    mixed = post.oracle_bound(TRUTH, rho=subsets[[0, 1, 1]], weights=[2, 1, 1])
    assert mixed == pytest.approx(np.mean(singles) - theorem.kl_coefficient * np.log(2))
    others = [post.oracle_bound(TRUTH, rho=post.with_temperature(heat * UNIT)) for heat in (0, 4, 12, 100)]
    assert post.oracle_bound(TRUTH) < min(mixed, *others)


@pytest.mark.parametrize(("slack", "extra_penalty"), [(1, 1), (0.5, 1), (0, 1), (1, 300)])
@pytest.mark.parametrize("prior", [Independent(0.1), Complexity(1)], ids=repr)
def test_the_theorem_holds_at_its_level(prior, slack, extra_penalty):
    eta, runs = 0.1, 200
    settings = {"slack": slack, "sup_norm": SUP_NORM}
    penalty = extra_penalty * OracleInequality(N, SIGMA, 12 * UNIT, **settings).penalty
    theorem = OracleInequality(N, SIGMA, 12 * UNIT, penalty=penalty, **settings)
    failures = 0
    for seed in range(runs):
        post = ProjectionEWA(noisy(seed), SIGMA, penalty=penalty, prior=prior)
        failures += np.mean((post.aggregate - TRUTH) ** 2) > post.oracle_bound(TRUTH, eta=eta, inequality=theorem)
    assert failures <= stats.binom.ppf(0.999, runs, eta)


def test_a_larger_penalty_must_enter_the_bound():
    """The bound as Corollary 3 prints it, with the minimal penalty's A, is below the loss here."""
    truth = np.full(N, 10 * SIGMA)
    post = ProjectionEWA(truth + noisy() - TRUTH, SIGMA, penalty=500 * UNIT, prior=Independent())
    used, minimal = (OracleInequality(N, SIGMA, 12 * UNIT, penalty=penalty) for penalty in (post.penalty, None))
    printed = ProjectionEWA(post.y, SIGMA, prior=post.prior).oracle_bound(truth, inequality=minimal)
    assert printed < np.mean((post.aggregate - truth) ** 2) < post.oracle_bound(truth, inequality=used)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ProjectionEWA.leung_barron(noisy(), sigma=SIGMA).oracle_bound(TRUTH), r"above .* \(4 σ²/n\)"),
        (lambda: ProjectionEWA.model_selection(noisy(), sigma=SIGMA).oracle_bound(TRUTH), r"above .* \(4 σ²/n\)"),
        (lambda: ProjectionEWA(noisy(), SIGMA, penalty=0).oracle_bound(TRUTH), r"penalty above .* \(0.5 σ²/n\)"),
        (lambda: OracleInequality(N, SIGMA, 6 * UNIT), r"above .* \(6 σ²/n\)"),
        (lambda: OracleInequality(N, SIGMA, 1, exponent=1), "exceed 1"),
        (lambda: OracleInequality(N, SIGMA, 1, slack=2), "between 0 and 1"),
        (lambda: OracleInequality(N, SIGMA, 1, slack=0.5), "pass sup_norm"),
        (lambda: OracleInequality(N, SIGMA, 12 * UNIT, penalty=UNIT / 2), "needs a penalty"),
        (lambda: ProjectionEWA(noisy(), SIGMA).oracle_bound(TRUTH, eta=1), "eta"),
        (lambda: ProjectionEWA(noisy(), SIGMA).oracle_bound(TRUTH[1:]), "shape"),
        (
            lambda: ProjectionEWA(noisy(), SIGMA).oracle_bound(TRUTH, inequality=OracleInequality(N, SIGMA, 1)),
            "has temp",
        ),
        (lambda: ProjectionEWA(noisy(), SIGMA).oracle_bound(TRUTH, rho=ProjectionEWA(noisy(), SIGMA)), "same size and"),
    ],
)
def test_no_bound_outside_the_theorem(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_no_bound_when_the_truth_exceeds_the_stated_norm():
    theorem = OracleInequality(N, SIGMA, 12 * UNIT, slack=0, sup_norm=SUP_NORM / 2)
    with pytest.raises(ValueError, match="sup_norm is below"):
        ProjectionEWA(noisy(), SIGMA, penalty=theorem.penalty).oracle_bound(TRUTH, inequality=theorem)
