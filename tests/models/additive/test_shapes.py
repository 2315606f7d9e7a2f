from datetime import timedelta

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from exact import sample
from fits import quick_fit

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier, SparseAdditiveRegressor, Splines, sparse_additive_model

rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.lognormal(size=300), "price": rng.random(300), "age": rng.lognormal(size=300)})
X = X.assign(hour=rng.integers(24, size=300), weekend=rng.random(300) < 0.4, kind=rng.choice(list("ab"), 300))
X["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=300), unit="D")
X.loc[::20, "price"] = np.nan
SHAPES = {"dose": "increasing", "price": "decreasing", "age": "linear", "hour": ("periodic", 24)}
SHAPES["when"] = "periodic", "year"
# The data contradict every shape a little, and two shaped columns act in pairs.
WAVE = np.cos(2 * np.pi * X.hour / 24 + 1) * (2 * X.weekend - 0.5) + 0.01 * X.hour
y = (
    np.sin(np.minimum(X.dose, 2.2)) * 3
    + 2 * np.abs(X.price.fillna(0.5) - 0.8)
    + np.sqrt(X.age) * (1 + X.weekend)
    + WAVE
)
y = (y + np.sin(2 * np.pi * X.when.dt.day_of_year / 365) + rng.normal(0, 0.3, 300)).to_numpy()


@pytest.fixture(scope="module")
def fit():
    return quick_fit(X, y, shapes=SHAPES, family="gaussian")


def along(fit, name, values):
    """Each draw's predictions as one column moves, for several rows: (draws, rows, values)."""
    rows = X.head(6).loc[np.repeat(range(6), len(values))].assign(**{name: np.tile(values, 6)})
    return diagnostics.predict_draws(fit, rows).to_numpy().reshape(-1, 6, len(values))


def assert_shapes_hold(fit):
    wide = np.r_[-1e4, np.linspace(-5, 30, 150), 1e4]
    assert np.diff(along(fit, "dose", wide)).min() > -1e-9
    assert np.diff(along(fit, "price", wide / 20)).max() < 1e-9
    assert np.abs(np.diff(along(fit, "age", np.linspace(-100, 100, 41)), 2)).max() < 1e-9
    hours = np.array([0, 3.5, 23.99])
    np.testing.assert_allclose(along(fit, "hour", hours), along(fit, "hour", hours - 48), atol=1e-9)
    np.testing.assert_allclose(along(fit, "hour", [23.999999]), along(fit, "hour", [0]), atol=1e-4)
    days = pd.to_datetime(["2020-03-05", "2021-10-20"])
    np.testing.assert_allclose(along(fit, "when", days), along(fit, "when", days + pd.Timedelta(days=2922)), atol=0.01)


def test_shapes_hold_in_every_draw_at_any_value_and_within_pairs(fit):
    assert_shapes_hold(fit)
    pairs = diagnostics.interactions(fit)
    assert {("age", "weekend"), ("hour", "weekend")} <= set(
        pairs[pairs.probability > 0.9][["first", "second"]].itertuples(False, None)
    )
    assert not pairs[["first", "second"]].isin(["dose", "price"]).any(axis=None)
    assert np.std(fit.predict(X) - y) < 0.6
    assert diagnostics.effects(fit).loc[list(SHAPES), "straight"].isna().all()


@pytest.mark.slow
def test_shapes_hold_in_the_ready_model_and_its_prior():
    with sparse_additive_model(X, y, shapes=SHAPES, forced=["dose"], interactions=True) as model:
        assert np.isfinite(list(model.point_logps().values())).all()
        trace, prior = sample(100), pm.sample_prior_predictive(100, random_seed=0)
    prior["posterior"] = prior["prior"]
    assert_shapes_hold(trace)
    assert np.diff(along(prior, "dose", np.linspace(-5, 30, 50))).min() > -1e-9
    state = model.compile_logp(model["f_state"])
    assert np.isfinite(
        [state(model.initial_point() | {"f_state": draw}) for draw in prior["prior"]["f_state"].values[0]]
    ).all()


def test_a_saved_fit_keeps_its_shapes(tmp_path):
    fit = quick_fit(X, y, shapes=SHAPES | {"when": ("periodic", timedelta(days=7))}, draws=20, family="gaussian")
    fit.save(tmp_path / "fit.nc")
    loaded = SparseAdditiveRegressor.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(loaded.predict(X), fit.predict(X))
    assert pd.Timedelta(loaded.shapes.pop("when")[1]) == pd.Timedelta("7D")
    assert loaded.shapes.items() < SHAPES.items()


def test_a_shape_that_the_data_oppose_leaves_the_column_out():
    fit = quick_fit(X[["dose", "age"]], np.log(X.dose) + np.log(X.age) + y / 10, shapes={"dose": "decreasing"})
    assert fit.inclusion_[0] < 0.2 < 0.99 < fit.inclusion_[1]


@pytest.mark.parametrize("dictionary", [Splines(1), "trigonometric"])
def test_shapes_hold_under_any_dictionary(dictionary):
    assert_shapes_hold(quick_fit(X, y, shapes=SHAPES, dictionary=dictionary, draws=20, family="gaussian"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shapes": {"height": "linear"}}, "'height', which is not a column"),
        ({"shapes": {"dose": "convex"}}, "shape of 'dose' must be"),
        ({"shapes": {"hour": "periodic"}}, "shape of 'hour' must be"),
        ({"shapes": {"kind": "increasing"}}, "'kind', which is read as a category"),
        ({"shapes": {"hour": ("periodic", -24)}}, "period of 'hour' must be a positive number"),
        ({"shapes": {"hour": ("periodic", "year")}}, "period of 'hour' must be a positive number"),
        ({"shapes": {"hour": ("periodic", 1)}}, "whole periods apart"),
        ({"shapes": {"when": ("periodic", 7)}}, "period of 'when' must be a duration"),
        ({"shapes": {"when": ("periodic", "often")}}, "period of 'when' must be a duration"),
        ({"shapes": {"dose": "increasing"}, "interactions": [("dose", "age")]}, "'dose', which is constant, monotone"),
        ({"shapes": {"dose": "increasing"}, "estimator": SparseAdditiveClassifier}, "classes that have no order"),
    ],
)
def test_an_impossible_shape_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        quick_fit(X, np.arange(len(X)) % 3, **options)
