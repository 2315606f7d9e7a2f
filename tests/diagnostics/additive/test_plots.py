"""What the component and selection plots draw, read back from their artists."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib import dates

from pacbayes import diagnostics

pytestmark = pytest.mark.filterwarnings("error")


def curve(ax):
    return next(line for line in ax.lines if line.get_color() == "C0" and line.get_marker() != "_").get_data()


def dots(ax, marker="o"):
    return next(line for line in ax.lines if line.get_color() == "0.4" and line.get_marker() == marker).get_data()


def labels(axis):
    return [label.get_text().replace(r"\$", "$") for label in axis.get_ticklabels()]


@pytest.fixture(scope="module")
def panels(fit):
    panels = diagnostics.plot_components(fit)
    # Rendering would fail if a name were read as a formula.
    plt.gcf().canvas.draw()
    return panels


def test_default_panels_are_the_median_model(table, panels):
    assert set(panels) == set(table[1])
    assert panels["<b>age</b>"].get_xlabel() == "<b>age</b>"


@pytest.mark.parametrize("name", ["<b>age</b>", "$x^$ / kg", "day", "dose"])
def test_each_curve_is_its_own_in_the_datas_units(table, fit, panels, name):
    X, (grid, mean) = table[0], curve(panels[name])
    assert np.abs(grid[[0, -1]] - X[name].agg(["min", "max"]).to_numpy()).max() <= 1e-12 * np.ptp(grid)
    new = X.iloc[[0] * len(grid)].assign(**{name: grid})
    np.testing.assert_allclose(mean, diagnostics.contributions(fit, new, name)[name], atol=1e-8)


def test_dates_are_on_a_date_axis(panels):
    assert [date.year for date in dates.num2date(panels["day"].get_xlim())] == [2018, 2021]


def test_the_band_holds_its_share_of_the_draws(table, fit):
    X = table[0][table[0]["smoker"] == 0].iloc[:1]
    ax = diagnostics.plot_components(fit, "<b>age</b>", prob=0.5)["<b>age</b>"]
    # The functions are centred, so ψ_j(x) is the prediction at x less its mean over the training column.
    ages = table[0]["<b>age</b>"].to_numpy()
    draws = diagnostics.predict_draws(fit, X.iloc[[0] * len(ages)].assign(**{"<b>age</b>": ages}))
    expected = np.quantile((draws - draws.mean("row")).isel(row=ages.argmax()), [0.25, 0.75])
    edge = ax.collections[0].get_paths()[0].vertices
    np.testing.assert_allclose(np.unique(edge[edge[:, 0] >= ages.max(), 1].round(10)), expected, atol=1e-8)


def test_partial_residuals(table, fit, panels):
    X, _, y = table
    places, heights = dots(panels["$x^$ / kg"])
    np.testing.assert_allclose(places, X["$x^$ / kg"])
    np.testing.assert_allclose(heights, y - fit.predict(X) + diagnostics.contributions(fit)["$x^$ / kg"], atol=1e-8)


def test_levels_few_values_and_gaps_are_points(table, fit, panels):
    X = table[0]
    parts = diagnostics.contributions(fit, X)
    by_level = parts["region"].groupby(X["region"].fillna("missing")).mean().sort_values()
    assert labels(panels["region"].xaxis) == by_level.index.tolist() == ["north", "missing", "$_^$", "east"]
    np.testing.assert_allclose(curve(panels["region"])[1], by_level)
    places, _ = dots(panels["region"])
    assert by_level.index[places.round().astype(int)].tolist() == X["region"].fillna("missing").tolist()
    assert labels(panels["smoker"].xaxis) == ["0", "1"]
    np.testing.assert_allclose(curve(panels["smoker"])[1], parts["smoker"].groupby(X["smoker"]).mean())
    (side,) = panels["dose"].child_axes
    np.testing.assert_allclose(curve(side)[1], parts["dose"][X["dose"].isna()].mean())
    assert len(dots(side)[0]) == X["dose"].isna().sum()


@pytest.mark.parametrize("family", ["bernoulli", "poisson"])
def test_pooled_residuals_follow_the_curve_on_the_link_scale(family_fit, family):
    fit = family_fit(family)
    ax = diagnostics.plot_components(fit, "x0")["x0"]
    (places, heights), mu = dots(ax), diagnostics.predict(fit)["mean"]
    information = (mu * (1 - mu) if family == "bernoulli" else mu).sum() / len(places)
    assert np.median(np.abs(heights - np.interp(places, *curve(ax)))) < 2 / np.sqrt(information)
    assert ax.get_ylabel().startswith("effect on log")


def test_awkward_columns(fit_quietly):
    rng, n = np.random.default_rng(0), 200
    x = rng.uniform(-1, 1, n)
    X = pd.DataFrame(
        {
            "wild": np.r_[1e6, x[1:]],
            "skewed": rng.lognormal(0, 2, n),
            "empty": np.nan,
            "constant": 3.0,
            "many": [f"level {code}" for code in rng.integers(60, size=n)],
            "few days": pd.to_datetime(rng.choice(["2020-01-01", "2021-06-30"], n)),
            "unweighted": np.r_[x[:-1][::-1], 50.0],
        }
    )
    y = x + 0.1 * rng.standard_normal(n) + 100 * (np.arange(n) == 7)
    fit = fit_quietly(X, y, np.arange(n) < n - 1, family="student_t", draws=50, tune=100)
    panels = diagnostics.plot_components(fit, X.columns)
    plt.gcf().canvas.draw()
    assert (panels["wild"].get_xscale(), panels["skewed"].get_xscale()) == ("symlog", "log")
    assert dots(panels["skewed"], "^")[0].tolist().count(X["skewed"][7]) == 1
    assert panels["skewed"].get_ylim()[1] < 10
    assert panels["unweighted"].get_xlim()[1] < 2
    assert labels(panels["few days"].xaxis) == ["2020-01-01", "2021-06-30"]
    assert panels["many"].get_xlabel() == f"many ({X['many'][:-1].nunique()} levels)"


@pytest.mark.slow
def test_a_users_term_takes_given_residuals_and_axes(own_trace):
    _, axes = plt.subplots(1, 2)
    panels = diagnostics.plot_components(own_trace, [2, 0], term="g", residuals=np.full(150, 0.1), axes=axes)
    assert panels == {"x2": axes[0], "x0": axes[1]}
    np.testing.assert_allclose(dots(axes[0])[1], diagnostics.contributions(own_trace, term="g")["x2"] + 0.1)


def test_inclusion_bars(fit):
    ax, probability = diagnostics.plot_inclusion(fit), diagnostics.inclusion(fit)["probability"]
    *names, last = labels(ax.yaxis)
    expected = [*probability[names], probability.drop(names).max()]
    assert [bar.get_width() for bar in ax.patches] == expected == sorted(expected, reverse=True)
    assert last == f"best of {len(probability) - len(names)} more"
    ax.figure.canvas.draw()


def test_inclusion_by_column(table, fit):
    ax = diagnostics.plot_inclusion(fit, kind="columns")
    assert [text.get_text().replace(r"\$", "$") for text in ax.texts] == list(table[1])
    for (position, _), (_, height) in ax.collections[0].get_segments():
        assert height == fit.inclusion_[int(position)]
    ax.figure.canvas.draw()


def test_draws_shows_each_draw_of_each_chain(fit):
    short = fit.idata_.isel(draw=slice(100))
    ax = diagnostics.plot_draws(short)
    is_in = diagnostics.orders(short, labels(ax.yaxis)).to_numpy() > 0
    np.testing.assert_array_equal(ax.images[0].get_array()[..., 3], is_in.reshape(400, -1).T)
    ax.figure.canvas.draw()


@pytest.mark.slow
def test_ten_thousand_columns_stay_legible(fit_quietly):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(40, 10_000))
    fit = fit_quietly(X, 10 * X[:, 7000] + 0.1 * rng.standard_normal(40), draws=50, tune=100, chains=2)
    for ax in (diagnostics.plot_inclusion(fit), diagnostics.plot_draws(fit)):
        assert labels(ax.yaxis)[0] == "x7000"
        assert len(labels(ax.yaxis)) <= 41
    assert next(iter(diagnostics.plot_components(fit))) == "x7000"
    with pytest.raises(ValueError, match="1 to 100 `covariates`"):
        diagnostics.plot_components(fit, range(10_000))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"covariates": []}, "`covariates`"), ({"residuals": [1.0]}, "`residuals`"), ({"axes": []}, "`axes`")],
)
def test_bad_arguments_are_named(fit, options, cause):
    with pytest.raises(ValueError, match=cause):
        diagnostics.plot_components(fit, **options)
