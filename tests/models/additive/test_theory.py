from math import log

import pytest

from pacbayes.models import complexity_term, practical_temperature, theorem_temperature


def test_temperatures_act_as_the_stated_noise_variances():
    assert 100 / (2 * theorem_temperature(100, radius=3, noise_bound=1)) == pytest.approx(72)
    assert 100 / (2 * theorem_temperature(100, radius=3, noise_bound=5)) == pytest.approx(120)
    assert 100 / (2 * practical_temperature(100, sigma=3)) == pytest.approx(18)


def test_complexity_counts_covariates_and_coefficients():
    expected = [(2 + 5 * log(50) + log(10)) / 50, log(10) / 50]
    assert complexity_term(50, [[3, 0, 2], [0, 0, 0]], epsilon=0.1) == pytest.approx(expected)


def test_the_theorem_needs_a_radius_above_one():
    with pytest.raises(ValueError, match="radius"):
        theorem_temperature(100, 0.5, 1)
