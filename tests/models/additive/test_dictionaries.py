import numpy as np
import pytest
from fits import problem, quick_fit, truth

from pacbayes.models import Dictionary, Splines, Trigonometric
from pacbayes.models.additive.blocks import damp_rare_values, fit_design
from pacbayes.samplers.additive.kernels.blocks import evaluate_blocks

rng = np.random.default_rng(0)


def functions(x, dictionary, count):
    design = fit_design(x[:, None], np.ones(len(x)), {}, dictionary)
    return evaluate_blocks(design, np.zeros(1, int), count)[0]


@pytest.mark.parametrize("x", [rng.uniform(size=300), rng.normal(size=300), rng.lognormal(0, 2, 300)])
def test_splines_are_the_line_and_then_standardised_curves(x):
    values = functions(x, Splines(), 12)
    np.testing.assert_allclose(values[0], (x - x.mean()) / x.std(), atol=1e-9)
    np.testing.assert_allclose(values.mean(axis=1), 0, atol=1e-9)
    np.testing.assert_allclose(values[2:].std(axis=1), 1)
    np.testing.assert_allclose(values[1:] @ values[0], 0, atol=1e-7)


@pytest.mark.parametrize("share", [0.5, 0.2, 0.01])
def test_a_flag_expects_the_same_effect_as_a_number_or_a_category_and_no_more_for_being_rare(share):
    flag = 1.0 * (np.arange(1000) < 1000 * share)
    designs = [fit_design(flag[:, None], np.ones(1000), levels, Splines()) for levels in ({}, {0: 2})]
    designs = [damp_rare_values(design, np.ones(1000)) for design in designs]
    number, category = (evaluate_blocks(design, np.zeros(1, int), 2)[0] for design in designs)
    steps = [np.linalg.norm(values[:, 0] - values[:, -1]) for values in (number, category)]
    assert steps[0] == pytest.approx(steps[1])
    assert 1 <= steps[0] <= 2 + 1e-9


def test_only_a_value_that_fills_most_of_the_weight_damps_a_column():
    x, weight = np.random.default_rng(0).lognormal(0, 2, 300), np.r_[np.ones(299), 9 * 299]
    columns = np.c_[x, np.where(np.arange(300) < 270, 0, x), np.where(np.arange(300) < 270, np.nan, x)]
    for weights, expected in ((np.ones(300), [1, (0.09 / 0.73) ** 0.5, 1]), (weight, [(0.09 / 0.73) ** 0.5])):
        design = fit_design(columns, weights, {}, Splines())
        factors = damp_rare_values(design, weights).mixing[:, 1, 0] / design.mixing[:, 1, 0]
        np.testing.assert_allclose(factors[: len(expected)], expected)


@pytest.mark.slow
def test_a_rare_flag_with_a_large_effect_is_found_among_many():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((400, 3000)) < 0.02)
    fit = quick_fit(X, 5 * X[:, 1234] + rng.normal(size=400))
    assert fit.inclusion_[1234] > 0.99
    assert np.ptp(fit.predict(np.outer([0, 1], np.arange(3000) == 1234))) == pytest.approx(5, abs=1.5)


def test_splines_are_orthogonal_and_ever_rougher_on_even_data():
    values = functions(np.linspace(0, 1, 5000), Splines(24), 24)
    np.testing.assert_allclose(values[3:] @ values[3:].T / 5000, np.eye(21), atol=0.02)
    np.testing.assert_allclose(np.diff(values[:3, ::500], 4), 0, atol=1e-3)
    assert (np.diff(np.sign(values)) != 0).sum(axis=1).tolist() == list(range(1, 25))


@pytest.mark.parametrize(
    ("dictionary", "formula"),
    [
        (Trigonometric(3), lambda t: [np.cos(np.pi * t), np.sin(np.pi * t), np.cos(2 * np.pi * t)]),
        (Dictionary([np.exp, np.abs, np.square]), lambda t: [np.exp(t), np.abs(t), t**2]),
    ],
)
def test_other_dictionaries_are_their_formula_centred(dictionary, formula):
    t = np.r_[-1, 1, rng.uniform(-1, 1, 100)]
    expected = np.array(formula(t))
    np.testing.assert_allclose(functions(5 + 3 * t, dictionary, 3), expected - expected.mean(1)[:, None], atol=1e-4)


@pytest.mark.parametrize("dictionary", ["trigonometric", [np.square, lambda t: np.sin(np.pi * t)]])
def test_other_dictionaries_fit(dictionary):
    X, y = problem()
    periodic = np.sin(np.pi * X.a)
    assert np.std(quick_fit(X, y - truth(X) + periodic, dictionary=dictionary).predict(X) - periodic) < 0.12
