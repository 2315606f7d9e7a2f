"""Pairs of columns that act together."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from fits import problem, quick_fit
from scipy.special import expit

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab, SparseAdditiveClassifier, SparseAdditiveRegressor, Splines

rng = np.random.default_rng(0)
ROWS = 500
X = pd.DataFrame(rng.uniform(-1, 1, (ROWS, 4)), columns=["$a$", "b", "c", "noise"]).assign(
    site=rng.choice(["north", "south", "east"], ROWS), shift=rng.choice(["day", "night"], ROWS)
)
X["b"] = 0.4 * X["$a$"] + 0.6 * X.b
X["c"] = X.c.mask(rng.random(ROWS) < 0.15)
TRUTH = 3 * X["$a$"] * X.b + np.where(X.site == "north", 1.5, -0.5) * X.c.fillna(1)
TRUTH += 1.5 * (X.site == "east") * (X["shift"] == "night")
PAIRS = {("$a$", "b"), ("c", "site"), ("site", "shift")}


def likely(fit):
    return {(row.first, row.second) for row in diagnostics.interactions(fit).query("probability > 0.9").itertuples()}


@pytest.fixture(scope="module")
def fit():
    yield quick_fit(X, TRUTH + rng.normal(0, 0.3, ROWS))
    plt.close("all")


def test_each_kind_of_pair_is_found(fit):
    assert likely(fit) == PAIRS
    assert np.std(fit.predict(X) - TRUTH) < 0.12
    assert list(diagnostics.interactions(fit)) == ["first", "second", "probability", "mcse", "effect"]


@pytest.mark.parametrize("family", ["poisson", "bernoulli"])
def test_pairs_are_found_under_other_families(family):
    draw = np.random.default_rng(1)
    if family == "poisson":
        assert likely(quick_fit(X, draw.poisson(np.exp(1 + TRUTH / 2)), family=family)) == PAIRS
    else:
        assert (
            likely(quick_fit(X, draw.random(ROWS) < expit(3 * TRUTH - 2), estimator=SparseAdditiveClassifier)) >= PAIRS
        )


def test_contributions_add_up(fit):
    new = X[:20].assign(b=X.b * 2)
    table = diagnostics.contributions(fit, new)
    assert "$a$ × b" in table
    assert table["(others)"].abs().max() < 0.05
    np.testing.assert_allclose(table.sum(axis=1), fit.predict(new))


def test_a_fit_with_pairs_is_saved_whole(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = SparseAdditiveRegressor.load(tmp_path / "fit.nc")
    assert loaded.idata_.equals(fit.idata_)
    np.testing.assert_array_equal(loaded.predict_interval(X), fit.predict_interval(X))


def test_a_pair_with_no_effect_alone_is_found_among_many_columns():
    table = np.random.default_rng(2).uniform(-1, 1, (250, 1500))
    y = table[:, 0] + 3 * table[:, 700] * table[:, 1400] + np.random.default_rng(3).normal(0, 0.5, 250)
    assert likely(quick_fit(table, y)) == {("x700", "x1400")}


def test_only_the_listed_pairs_are_drawn():
    listed = quick_fit(X, TRUTH + rng.normal(0, 0.3, ROWS), interactions=[("b", "$a$"), ("noise", "b")], draws=50)
    assert {*diagnostics.interactions(listed)[["first", "second"]].itertuples(index=False)} <= {
        ("$a$", "b"),
        ("b", "noise"),
    }
    assert likely(listed) == {("$a$", "b")}


@pytest.mark.parametrize(
    "options",
    [
        {"prior": GaussianSlab()},
        {"dictionary": Splines()},
        {"alpha": 2},
        {"beta": 2},
        {"delta": 9},
        {"interactions": False},
    ],
)
def test_a_prior_that_the_user_set_stays_additive(options):
    fit = quick_fit(*problem(), draws=5, tune=5, **options)
    assert "pairs" not in fit.idata_["posterior"]
    assert diagnostics.interactions(fit).empty


def test_a_surface_is_blank_where_there_are_no_data(fit):
    ax = diagnostics.plot_interaction(fit, "$a$", "b")
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$a\$", "b")
    surface = ax.collections[0]

    def level_at(point):
        return [
            level for level, path in zip(surface.layers, surface.get_paths(), strict=True) if path.contains_point(point)
        ]

    assert level_at((-0.9, 0.8)) == []
    assert level_at((0.8, 0.7))[-1] - level_at((0.0, 0.0))[-1] == pytest.approx(3 * 0.8 * 0.7, abs=0.5)


def test_a_category_gives_a_curve_for_each_level(fit):
    ax = diagnostics.plot_interaction(fit, "site", "c")
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    slopes = {name: np.polyfit(*line.get_data(), 1)[0] for name, line in zip(names, ax.lines, strict=True)}
    assert slopes == pytest.approx({"north": 1.5, "south": -0.5, "east": -0.5}, abs=0.2)


def test_two_categories_give_points(fit):
    ax = diagnostics.plot_interaction(fit, "site", "shift")
    sites = [label.get_text() for label in ax.get_xticklabels()]
    gaps = dict(zip(sites, np.abs(ax.lines[0].get_ydata() - ax.lines[1].get_ydata()), strict=True))
    assert gaps == pytest.approx({"north": 0, "south": 0, "east": 1.5}, abs=0.2)
    with pytest.raises(ValueError, match="two different columns"):
        diagnostics.plot_interaction(fit, "b", "b")
