"""Effects, curves and importances, against predictions at rows that the tests build."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel

from pacbayes import diagnostics
from pacbayes.diagnostics.additive.curves import rank_band
from pacbayes.models import SparseAdditiveRegressor
from pacbayes.models.tables.encoding import read_table

pytestmark = pytest.mark.filterwarnings("error")

AGE, WEIGHT = "<b>age</b>", "$x^$ / kg"
GRADES = ["low", "middling", "high"]
SHORT = {"family": "gaussian", "draws": 100, "tune": 100, "chains": 2, "max_thin": 1}


def draws_at(fit, X, name, value):
    """The prediction, averaged over the rows, with one column set to a value."""
    value = {"dose": np.nan}.get(name) if value == "missing" else value
    return diagnostics.predict_draws(fit, X.assign(**{name: value})).mean("row").to_numpy().ravel()


def summary(draws, prob=0.9):
    return [draws.mean(), *np.quantile(draws, [(1 - prob) / 2, (1 + prob) / 2])]


@pytest.fixture(scope="module")
def paired(fit_quietly):
    """A pair, an ordered category whose effects are out of its order, and columns that are awkward to summarise."""
    rng, n = np.random.default_rng(0), 200
    X = pd.DataFrame({"a": rng.uniform(0, 2, n), "b": rng.exponential(size=n), "rare": 1.0 * (rng.random(n) < 0.1)})
    X["grade"] = pd.Categorical(rng.choice([*GRADES, None], n), ["unused", *GRADES], ordered=True)
    X["wait"], X["constant"], X["empty"] = pd.to_timedelta(rng.uniform(0, 9, n), "D"), 1.0, np.nan
    X["when"] = pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(rng.integers(99, size=n), "D")
    y = X["a"] * X["b"] + (X["grade"] == "middling") - (X["grade"] == "high") + 0.2 * rng.standard_normal(n)
    return X, y, fit_quietly(X, y, forced=["rare", "wait"], **SHORT)


def test_effects_are_differences_of_predictions(table, fit):
    X, truth, _ = table
    effects = diagnostics.effects(fit, prob=0.8)
    assert set(effects.index) == set(truth)
    for name, row in effects.iterrows():
        change = draws_at(fit, X.head(1), name, row["to"]) - draws_at(fit, X.head(1), name, row["from"])
        np.testing.assert_allclose(row[["effect", "lower", "upper"]].tolist(), summary(change, 0.8), atol=1e-8)
    assert effects.loc[AGE, ["from", "to"]].tolist() == np.sort(X[AGE])[[74, 224]].tolist()
    assert set(effects.loc["region", "from"]) == {X["region"].mode()[0]}
    assert effects.loc["dose", "to"].iloc[1] == "missing"


def test_slopes_and_straightness(table, fit):
    effects, orders = diagnostics.effects(fit), diagnostics.orders(fit)
    line, day = effects.loc[WEIGHT], effects.loc["day"]
    assert abs(line["slope"] - 1 / 200) < line["slope_upper"] - line["slope_lower"]
    assert line["straight"] == (orders.sel(covariate=WEIGHT) == 1).mean() > 0
    assert effects.loc[AGE, "straight"] == 0
    assert day["slope"] == pytest.approx(day["effect"] / (day["to"] - day["from"]).days)
    assert effects.loc[["region", "smoker"], "straight"].isna().all()


def test_chosen_comparisons(fit):
    effects = diagnostics.effects(fit, [AGE, "region"], at={AGE: [60, 40], "region": "east"})
    assert effects["from"].tolist() == [60, "east", "east", "east"]
    row = effects.loc[AGE]
    assert row["effect"] == pytest.approx(diagnostics.curve(fit, AGE, [60, 40])["mean"].diff().iloc[1])
    assert [row["slope_lower"], row["slope_upper"]] == [row["upper"] / -20, row["lower"] / -20]


@pytest.mark.parametrize(("family", "ratio"), [("bernoulli", "odds_ratio"), ("poisson", "rate_ratio")])
def test_ratios_and_the_response_scale(family_fit, family, ratio):
    trace = family_fit(family).idata_
    fit = trace.isel(draw=np.flatnonzero(trace.posterior["pairs"].sum("chain") == 0))
    row, X = diagnostics.effects(fit).loc["x1"], fit.constant_data["X"].to_numpy().copy()

    def predictor_at(value):
        """On the link scale, the other effects average to zero over the training rows."""
        X[:, 1] = value
        mu = diagnostics.predict_draws(fit, X)
        return np.log(mu / (1 - mu) if family == "bernoulli" else mu).mean("row").to_numpy().ravel()

    expected = np.exp(summary(predictor_at(row["to"]) - predictor_at(row["from"])))
    np.testing.assert_allclose(row[[ratio, f"{ratio}_lower", f"{ratio}_upper"]].tolist(), expected)
    predictor = predictor_at(0.5)
    response = np.exp(predictor) / (1 + np.exp(predictor) * (family == "bernoulli"))
    np.testing.assert_allclose(diagnostics.curve(fit, 1, 0.5, scale="response").iloc[0, :3], summary(response))


def test_in_a_pair_an_effect_is_the_average_over_the_rows(paired):
    X, _, fit = paired
    row = diagnostics.effects(fit).loc["a"]
    change = draws_at(fit, X, "a", row["to"]) - draws_at(fit, X, "a", row["from"])
    np.testing.assert_allclose(row[["effect", "lower", "upper"]].tolist(), summary(change))
    assert row["note"] == "varies with 'b'"
    assert "Probable pairs: 'a × b'" in str(fit)


def test_awkward_columns(paired):
    X, _, fit = paired
    effects = diagnostics.effects(fit, X.columns)
    assert effects.loc["rare", ["from", "to"]].tolist() == [0, 1]
    assert effects.loc[["constant", "empty"], "effect"].isna().all()
    assert isinstance(effects.loc["wait", "from"], pd.Timedelta)
    assert effects.loc["when", "from"] in set(X["when"])
    for name in X:
        curve = diagnostics.curve(fit, name)
        # Dates are given to the millisecond.
        np.testing.assert_allclose(diagnostics.curve(fit, name, curve.index), curve, atol=1e-7)


def test_an_identifier_has_no_curve_and_no_effect(fit_quietly):
    X = pd.DataFrame({"id": list("abcdefghijkl"), "x": np.arange(12.0)})
    with pytest.warns(UserWarning, match="identifier"):
        fit = fit_quietly(X, np.sin(X["x"]), **SHORT)
    assert diagnostics.curve(fit, "id").empty
    assert diagnostics.effects(fit, "id")["effect"].isna().all()
    assert not diagnostics.plot_components(fit, "id")["id"].get_xticklabels()


def test_an_ordered_category_keeps_its_order(paired, fit_quietly, tmp_path):
    X, y, fit = paired
    fit.save(tmp_path / "fit.nc")
    loaded = SparseAdditiveRegressor.load(tmp_path / "fit.nc")
    assert diagnostics.effects(loaded).loc["grade", ["from", "to"]].to_numpy().tolist() == [
        ["low", level] for level in ("middling", "high", "missing")
    ]
    ticks = diagnostics.plot_components(loaded, "grade")["grade"].get_xticklabels()
    for texts in (ticks, diagnostics.plot_interaction(loaded, "a", "grade").get_legend().texts):
        assert [text.get_text() for text in texts] == [*GRADES, "missing"]
    unordered = fit_quietly(X.astype({"grade": object}), y, forced=["rare", "wait"], **SHORT)
    np.testing.assert_array_equal(unordered.predict(X), loaded.predict(X))
    schema, _ = read_table(pl.DataFrame({"grade": pl.Series(["high", "low"] * 3, dtype=pl.Enum(GRADES))}))
    assert schema.ordered == {0: [1, 0]}


@pytest.mark.slow
def test_forced_covariates_are_always_shown(fit_quietly):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 46))
    fit = fit_quietly(X, X[:, :45].sum(axis=1) + 0.1 * rng.standard_normal(300), forced=[45], **SHORT)
    assert list(diagnostics.plot_components(fit))[12:] == ["x45"]
    for plot in (diagnostics.plot_inclusion, diagnostics.plot_draws):
        assert "x45" in [label.get_text() for label in plot(fit).get_yticklabels()]
    assert diagnostics.plot_inclusion(fit, kind="columns").texts[-1].get_text() == "x45"


@pytest.mark.parametrize(
    ("name", "at"),
    [(AGE, [30, 90.5]), ("day", ["2019-06-01", "2020-02-29"]), ("region", ["east", None]), ("smoker", [True])],
)
def test_a_curve_takes_values_as_users_write_them(table, fit, name, at):
    new = table[0].head(len(at)).assign(**{name: at})
    np.testing.assert_allclose(diagnostics.curve(fit, name, at)["mean"], diagnostics.contributions(fit, new)[name])


def test_the_plot_draws_the_curve(fit):
    curve = diagnostics.curve(fit, "dose").iloc[:-1]
    edge = diagnostics.plot_components(fit, "dose", band="simultaneous")["dose"].collections[0].get_paths()[0].vertices
    assert set(edge[:, 1]) == {*curve["simultaneous_lower"], *curve["simultaneous_upper"]}


def test_a_rank_band_of_independent_points_is_sidaks():
    draws = np.random.default_rng(0).uniform(size=(20_000, 5))
    _, lower, upper = rank_band(draws, 0.9)
    # Each step narrows the band by at most two draws at each point.
    assert 0.9 <= ((lower <= draws) & (draws <= upper)).all(axis=1).mean() < 0.9 + 10 / 20_000
    tail = (1 - 0.9 ** (1 / 5)) / 2
    np.testing.assert_allclose([lower, 1 - upper], tail, atol=4 * np.sqrt(tail / 20_000))


def test_a_simultaneous_band_holds_the_draws_and_the_roughest_of_them(table, fit):
    ages, orders = table[0][AGE], diagnostics.orders(fit, AGE).to_numpy().ravel()
    draws = diagnostics.predict_draws(fit, table[0].iloc[[0] * len(ages)].assign(**{AGE: ages.to_numpy()}))
    draws, curve = (draws - draws.mean("row")).to_numpy().reshape(len(orders), -1), diagnostics.curve(fit, AGE, ages)
    lower, upper = curve[["simultaneous_lower", "simultaneous_upper"]].to_numpy().T
    is_held = ((draws > lower - 1e-9) & (draws < upper + 1e-9)).all(axis=1)
    assert 0.9 <= is_held[orders >= np.quantile(orders, 0.75, method="lower")].mean() <= is_held.mean() < 1


def test_a_doubtful_curves_simultaneous_band_holds_its_pointwise_one(table, fit):
    for name in table[0].columns[:4]:
        curve = diagnostics.curve(fit, name)
        assert (curve["simultaneous_lower"] <= curve["lower"]).all()
        assert (curve["simultaneous_upper"] >= curve["upper"]).all()


def test_importances(table, fit, paired):
    X, truth, _ = table
    spreads = diagnostics.contributions(fit, covariates=X.columns)[X.columns].std()
    np.testing.assert_allclose(fit.feature_importances_, spreads / spreads.sum(), atol=1e-12)
    assert X.columns[SelectFromModel(fit, prefit=True).get_support()].tolist() == list(truth)
    variances = diagnostics.contributions(paired[2]).var()
    a, b = np.sqrt(variances[["a", "b"]] + variances["a × b"] / 2)
    # The improbable pairs add a little too.
    assert np.divide(*paired[2].feature_importances_[:2]) == pytest.approx(a / b, rel=1e-3)
    assert not hasattr(SparseAdditiveRegressor(), "feature_importances_")


@pytest.mark.slow
def test_recursive_elimination():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (100, 8))
    y = X[:, 2] ** 2 + X[:, 5] + 0.1 * rng.standard_normal(100)
    search = RFE(SparseAdditiveRegressor(n_jobs=1, random_state=0, **SHORT), n_features_to_select=2, step=3)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        search.fit(X, y)
    assert search.get_support(indices=True).tolist() == [2, 5]


def test_a_printed_fit(table, fit):
    assert all(name in str(fit) for name in table[1])
    assert str(fit).startswith(f"{fit!r}\n300 rows and 19 covariates")
    assert str(SparseAdditiveRegressor()) == "SparseAdditiveRegressor()"


@pytest.mark.slow
def test_a_users_term(own_trace):
    assert diagnostics.credible_sets(own_trace, term="g")["covariates"].tolist() == [("x2",)]
    assert diagnostics.effects(own_trace, term="g").columns.name == "effect on g"
    with pytest.raises(ValueError, match="needs the likelihood"):
        diagnostics.curve(own_trace, 0, scale="response", term="f")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit: diagnostics.curve(fit, "height"), "`name` has 'height'"),
        (lambda fit: diagnostics.curve(fit, AGE, scale="log"), "`scale`"),
        (lambda fit: diagnostics.curve(fit, AGE, []), "non-empty"),
        (lambda fit: diagnostics.curve(fit, AGE, ["old"]), "must hold numbers"),
        (lambda fit: diagnostics.curve(fit, AGE, [None]), "no gaps"),
        (lambda fit: diagnostics.curve(fit, "day", [2020]), "plain numbers"),
        (lambda fit: diagnostics.curve(fit, "region", "west"), "'west', which 'region' did not have.*'north'"),
        (lambda fit: diagnostics.effects(fit, at={AGE: 40}), "two or more"),
        (lambda fit: diagnostics.effects(fit, prob=95), "`prob`"),
        (lambda fit: diagnostics.credible_sets(fit, 1), "`prob`"),
        (lambda fit: diagnostics.plot_components(fit, band="wide"), "`band`"),
    ],
)
def test_bad_arguments_are_named(fit, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(fit)
