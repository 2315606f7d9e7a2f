import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from exact import sample
from fits import misfit, problem, quick_fit, truth
from scipy.special import softmax

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab, SlabClass, SparseAdditiveSurvival, Splines, set_data
from pacbayes.models.additive.concordance import concordance

X, NEW = problem(500)[0].iloc[:, :4], problem(500, seed=1)[0].iloc[:, :4]
rng = np.random.default_rng(0)
TIME, END = np.sqrt(rng.exponential(np.exp(-truth(X)))), rng.exponential(3, len(X))
y = np.rec.fromarrays([TIME < END, np.minimum(TIME, END)], names="dead,days")


def survive(X, y, entry=None, **options):
    return quick_fit(X, y, estimator=SparseAdditiveSurvival, beside={"entry": entry}, **options)


@pytest.fixture(scope="module")
def fit():
    return survive(X, y)


def test_risks_and_survival_functions(fit, tmp_path):
    assert np.std(fit.predict(NEW) - truth(NEW)) < 0.2
    times = np.array([0, 0.3, 0.8, 1.5])
    mean, lower, upper = fit.predict_survival_function(NEW, times, 0.9)
    exact = np.exp(-np.exp(truth(NEW).to_numpy())[:, None] * times**2)
    assert np.abs(mean - exact).mean() < 0.025
    assert np.mean((lower <= exact) & (exact <= upper)) > 0.8
    assert (np.diff(fit.predict_survival_function(NEW.head())) <= 0).all()
    assert fit.score(X, y) > 0.7
    assert diagnostics.effects(fit).hazard_ratio_lower["line"] > 1.5
    assert not misfit(fit)
    fit.save(tmp_path / "fit.nc")
    loaded = SparseAdditiveSurvival.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(loaded.predict_survival_function(NEW, times), mean)


def test_a_line_agrees_with_coxs_partial_likelihood():
    order = np.argsort(-y.days)
    line, is_event = X.line.to_numpy()[order], y.dead[order]
    grid = np.linspace(-1, 3, 2001)
    chances = softmax((np.outer(grid, line) - np.logaddexp.accumulate(np.outer(grid, line), axis=1)) @ is_event)
    mean, sd = chances @ grid, np.cov(grid, aweights=chances, ddof=0) ** 0.5
    options = {"dictionary": Splines(1), "forced": ["line"], "prior": GaussianSlab(10, [SlabClass(1.0)]), "draws": 1000}
    slopes = (
        np.diff(diagnostics.predict_draws(survive(X[["line"]], y, **options), pd.DataFrame({"line": [0, 0.5]}))) * 2
    )
    # Five standard errors of 2,000 nearly independent draws.
    assert abs(slopes.mean() - mean) < 5 * sd / np.sqrt(2000)
    assert slopes.std() == pytest.approx(sd, rel=5 / np.sqrt(2 * 2000))


@pytest.mark.parametrize(
    "given",
    [
        pd.DataFrame({"days": y.days, "dead": y.dead}),
        pd.DataFrame({"days": y.days, "dead": 1 * y.dead}),
        np.column_stack([y.dead, y.days]),
        pd.DataFrame({"dead": pd.array(y.dead), "days": pd.to_timedelta(y.days, unit="D")}),
    ],
    ids=["time first", "numbers", "array", "durations"],
)
def test_each_form_of_y_is_read_alike(fit, given):
    assert fit.score(X, given) == fit.score(X, y)


def test_only_the_order_of_the_times_matters(fit):
    assert np.std(survive(X, np.column_stack([y.dead, np.expm1(5 * y.days)])).predict(NEW) - fit.predict(NEW)) < 0.03


def test_heavy_ties_and_times_of_zero_are_ordinary():
    tied = survive(X, np.column_stack([y.dead, np.floor(3 * y.days)]))
    assert np.std(tied.predict(NEW) - truth(NEW)) < 0.25
    assert tied.predict_survival_function(X, 0).mean() == pytest.approx(
        1 - np.mean(y.dead & (y.days < 1 / 3)), abs=0.02
    )
    assert not misfit(tied)


def test_delayed_entry():
    entry = rng.uniform(0, 1.2, len(X))
    kept, exact = y.days > entry, np.exp(-np.exp(truth(NEW)) * 0.8**2).mean()
    told, untold = (
        survive(X[kept], y[kept], given).predict_survival_function(NEW, 0.8).mean() for given in (entry[kept], None)
    )
    assert abs(told - exact) < 0.07 < abs(untold - exact)


def test_check_names_hazards_that_cross():
    crossing = np.column_stack([np.ones(len(X)), rng.exponential(size=len(X)) ** np.where(X.a > 0, 0.5, 2)])
    assert "the effect of 'a' changes with time" in misfit(survive(X, crossing))


def test_predicted_curves_follow_kaplan_meier(fit):
    lines = diagnostics.plot_survival(fit, 2).lines
    for seen, predicted in zip(lines[::2], lines[1::2], strict=True):
        assert np.abs(seen.get_ydata() - predicted.get_ydata()).max() < 0.1
    everyone = diagnostics.plot_ppc(fit).lines[0]
    ordered = y[np.argsort(y.days)]
    np.testing.assert_allclose(
        everyone.get_ydata()[1:-1], np.cumprod(1 - ordered.dead / np.arange(len(y), 0, -1))[ordered.dead], atol=1e-12
    )
    assert np.abs(diagnostics.plot_loo_pit(fit).lines[0].get_ydata()).max() < 0.07
    assert list(diagnostics.plot_components(fit))[:2] == ["wave", "line"]
    plt.close("all")


def test_the_concordance_counts_every_comparable_pair():
    time, is_event, risk, weight = (
        rng.integers(12, size=80),
        rng.random(80) < 0.6,
        rng.integers(9, size=80),
        rng.random(80),
    )
    precedes = is_event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~is_event))
    expected = np.average((np.sign(risk[:, None] - risk) + 1) / 2, weights=precedes * np.outer(weight, weight))
    assert concordance(time, is_event, risk, weight) == pytest.approx(expected)


@pytest.mark.slow
def test_the_ready_model_draws_times_at_new_rows(fit):
    with fit.model_:
        trace = sample(200)
        set_data(NEW.head(50), entry=np.full(50, 0.5))
        drawn = pm.sample_posterior_predictive(trace, predictions=True, progressbar=False, random_seed=0)[
            "predictions"
        ]["y"]
        set_data(X, y)
    assert drawn.min() > 0.5
    assert (drawn > 1).mean() == pytest.approx(np.exp(-0.75 * np.exp(truth(NEW.head(50)))).mean(), abs=0.05)


@pytest.mark.parametrize(
    ("response", "entry", "message"),
    [
        (np.column_stack([y.dead, y.days - 0.2]), None, "times must not be negative"),
        (np.column_stack([0 * y.dead, y.days]), None, "no events"),
        (np.column_stack([1 + y.dead, y.days]), None, "event column must be binary.*has 2"),
        (np.column_stack([y.dead, np.where(y.days > 1, np.nan, 1)]), None, "NaN"),
        (y.days, None, "structured array"),
        (y[:10], None, "X has 500 rows, but y has 10"),
        (y, y.days + 1, "`entry` must not come after"),
    ],
)
def test_unsuitable_times_are_named(response, entry, message):
    with pytest.raises(ValueError, match=message):
        survive(X, response, entry)
