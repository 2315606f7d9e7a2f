"""Weights, offsets, rows that do not line up, and new rows."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from fits import quick_fit

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier, set_data, sparse_additive_model


def table(seed=0, n=200, p=30):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (n, p))).add_prefix("x")
    return rng, X, np.sin(3 * X.x0) + X.x1 + rng.normal(0, 0.3, n)


def fit(X, y, **kwargs):
    return quick_fit(X, y, draws=500, **kwargs)


def chosen(result):
    return set(np.flatnonzero(np.asarray(result.inclusion_) > 0.5).tolist())


@pytest.mark.parametrize("total", [1.0, 3.3e5])
def test_the_scale_of_relative_weights_is_irrelevant(total):
    rng, X, y = table()
    weight = rng.uniform(0.5, 1.5, len(y))
    result, reference = fit(X, y, sample_weight=total * weight / weight.sum()), fit(X, y, sample_weight=weight)
    assert chosen(result) == {0, 1}
    np.testing.assert_allclose(
        result.predict_interval(X, kind="mean"), reference.predict_interval(X, kind="mean"), atol=0.05
    )


def test_rounded_survey_weights_are_not_taken_for_copies():
    rng, X, y = table(p=10)
    with pytest.raises(ValueError, match="weight_kind"):
        fit(X, y, sample_weight=rng.integers(500, 3000, len(y)))


def test_a_join_that_repeats_every_row_does_not_make_noise_certain():
    _, X, y = table(n=60)
    rows = np.repeat(np.arange(60), 5)
    with pytest.warns(UserWarning, match="240 of 300 rows repeat"):
        joined = fit(X.iloc[rows], y.iloc[rows])
    assert chosen(joined) == {0, 1}
    np.testing.assert_array_equal(joined.predict(X), fit(X, y).predict(X))


def test_y_with_the_same_labels_in_another_order_is_refused():
    _, X, y = table()
    with pytest.raises(ValueError, match="index"):
        fit(X.sort_values("x5"), y)


def test_integer_column_labels_in_another_order_are_refused():
    _, X, y = table()
    X.columns = range(30)
    with pytest.raises(ValueError, match="out of order"):
        fit(X, y).predict(X[X.columns[::-1]])


def hourly():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"time": pd.date_range("2024-03-01", periods=120, freq="h", tz="Asia/Tokyo")})
    return X, fit(X, np.sin(np.arange(120) / 12) + rng.normal(0, 0.1, 120))


def test_times_that_lost_their_zone_are_refused():
    X, result = hourly()
    with pytest.raises((ValueError, TypeError), match="time"):
        result.predict(X.assign(time=X.time.dt.tz_localize(None)))


def test_plain_numbers_in_a_column_of_dates_are_refused():
    X, result = hourly()
    with pytest.raises((ValueError, TypeError), match="time"):
        result.predict(X.assign(time=np.arange(120) + 45352))


def test_the_interval_holds_a_trend_that_goes_on():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": np.repeat(np.arange(2000, 2020), 10), "other": rng.random(200)})
    result = fit(X, 2.0 * (X.year - 2000) + rng.normal(0, 1, 200))
    lower, upper = result.predict_interval(pd.DataFrame({"year": [2021, 2030, 2040], "other": 0.5}), kind="mean").T
    assert ((lower < [42, 60, 80]) & (upper > [42, 60, 80])).all()
    assert (np.diff(upper - lower) > 0).all()


def test_a_gap_that_training_never_had_widens_the_interval():
    _, X, y = table(n=1200)
    lower, upper = fit(X[:200], y[:200]).predict_interval(X[200:].assign(x0=np.nan), prob=0.9).T
    assert ((lower <= y[200:]) & (y[200:] <= upper)).mean() > 0.83


def test_an_unseen_level_widens_the_interval():
    rng = np.random.default_rng(0)
    effect, site = rng.normal(0, 2, 240), rng.integers(20, size=300)
    result = fit(pd.DataFrame({"site": [f"s{k}" for k in site]}), effect[site] + rng.normal(0, 0.3, 300))
    lower, upper = result.predict_interval(pd.DataFrame({"site": [f"s{k}" for k in range(20, 240)]}), prob=0.9).T
    y = effect[20:] + rng.normal(0, 0.3, 220)
    assert ((lower <= y) & (y <= upper)).mean() > 0.75


def test_many_seasons_go_to_the_date_and_not_to_its_proxy():
    """Temperature follows the seasons, but does nothing. The date's dictionary has to grow."""
    rng = np.random.default_rng(0)
    day = np.sort(rng.choice(3650, 800, replace=False))
    season = np.sin(2 * np.pi * day / 365.25)
    X = pd.DataFrame(
        {"day": pd.Timestamp("2010-01-01") + pd.to_timedelta(day, "D"), "temperature": season + rng.normal(0, 0.4, 800)}
    )
    assert chosen(fit(X, season + rng.normal(0, 0.3, 800))) == {0}


def test_a_flag_that_arrives_in_another_type_keeps_its_effect():
    rng, X, y = table(p=3)
    X["member"] = pd.Categorical(rng.random(len(y)) < 0.4)
    result = fit(X, y + 3 * X.member.astype(float))
    np.testing.assert_allclose(result.predict(X.assign(member=X.member.astype(float))), result.predict(X))


def test_precision_weights_set_each_rows_noise():
    rng, X, _ = table(n=2300, p=3)
    weight = rng.choice([1e3, 25e3], len(X))
    y = X.x0 + rng.normal(0, 30 / np.sqrt(weight))
    result = fit(X[:300], y[:300], sample_weight=weight[:300], weight_kind="precision")
    assert result.family_ == "gaussian"
    lower, upper = result.predict_interval(X[300:], sample_weight=weight[300:]).T
    covered = ((lower < y[300:]) & (y[300:] < upper)).groupby(weight[300:]).mean()
    np.testing.assert_allclose(covered, 0.9, atol=0.04)


def test_labels_repeated_by_a_join_are_not_counted_in_silence():
    _, X, y = table(n=60, p=3)
    with pytest.warns(UserWarning, match="60 distinct rows count as 300"):
        sparse_additive_model(pd.concat([X] * 5), np.tile(y > 0, 5), family="bernoulli")


@pytest.mark.parametrize("name", ["y", "sample_weight", "offset"])
def test_every_way_in_refuses_a_shuffled_index(name):
    _, X, y = table(p=3)
    given = {"y": y, "sample_weight": 1 + 0 * y, "offset": y / 2}
    given[name] = given[name].sort_index(ascending=False)
    for way_in in (sparse_additive_model, SparseAdditiveClassifier().fit):
        with pytest.raises(ValueError, match=f"index of {name}"):
            way_in(X, **given)


def test_a_trend_goes_on_and_its_interval_holds_a_flat_one_too():
    _, X, y = table(p=3)
    result, new = fit(X, y), X[:4].assign(x0=0.0, x2=0.0, x1=[1.0, 3.0, 6.0, 1e300])
    mean, (lower, upper) = result.predict(new), result.predict_interval(new, kind="mean").T
    assert mean[1] - mean[0] == pytest.approx(2, abs=0.6)
    assert (lower < mean[0] + 0.1).all()
    assert upper[2] > 6
    assert np.isfinite(upper).all()
    np.testing.assert_allclose(diagnostics.predict_draws(result, new).mean(("chain", "draw")), mean)


@pytest.mark.slow
def test_pymc_and_the_estimator_agree_on_new_values():
    rng, X, y = table(p=3)
    X["site"] = rng.choice(list("abcde"), len(X))
    result = quick_fit(X, y + X.x0 * X.x1 + (X.site == "a"), draws=50)
    new = X[:3].assign(x0=[np.nan, 0, 0], x1=[0, 4, 0], site=["a", "b", None])
    with result.model_:
        set_data(new)
        drawn = pm.sample_posterior_predictive(result.idata_, var_names=["mu"], predictions=True, progressbar=False)
    np.testing.assert_allclose(drawn["predictions"]["mu"], diagnostics.predict_draws(result, new))
    assert drawn["predictions"]["mu"].std(("chain", "draw")).min() > 0.25


@pytest.mark.parametrize(
    ("levels", "arrive"), [(["007", "012"], [7, 12]), ([0, 1], [False, True]), (["TRUE", "no"], [1, "no"])]
)
def test_levels_that_arrive_in_another_type_keep_their_effect(levels, arrive):
    rng, X, y = table(p=2)
    code = rng.integers(2, size=len(X))
    known = X.assign(kind=pd.Categorical(np.array(levels)[code]))
    result = quick_fit(known, y + code, draws=20)
    np.testing.assert_array_equal(result.predict(X.assign(kind=np.array(arrive)[code])), result.predict(known))


def test_an_offset_is_needed_wherever_the_fit_had_one():
    rng, X, _ = table(p=3)
    offset = np.log(rng.uniform(1, 30, len(X)))
    result = quick_fit(X, rng.poisson(np.exp(offset + X.x0)), offset=offset, family="poisson")
    assert np.std(np.log(result.predict(X, offset=offset)) - offset - X.x0) < 0.06
    np.testing.assert_allclose(result.predict(X, offset=offset + 1), np.e * result.predict(X, offset=offset))
    np.testing.assert_allclose(diagnostics.predict(result)["mean"], result.predict(X, offset=offset))
    with result.model_:
        for call in (result.predict, result.predict_interval, set_data, lambda X: diagnostics.predict(result, X)):
            with pytest.raises(ValueError, match="made with an offset"):
                call(X)
        set_data(X[:5], offset=np.zeros(5))
        drawn = pm.sample_posterior_predictive(result.idata_, var_names=["mu"], predictions=True, progressbar=False)
    np.testing.assert_allclose(
        drawn["predictions"]["mu"], result.idata_["posterior"]["mu"][..., :5] / np.exp(offset[:5])
    )
    with pytest.raises(ValueError, match="needs a fit that was made with one"):
        quick_fit(X, X.x0, draws=5).predict(X, offset=offset)


def test_large_effects_that_cancel_go_on_cancelling_just_beyond_the_range():
    """The signal is a small bump on spectra whose level varies over ten times as much."""
    rng, bump = np.random.default_rng(8), np.exp(-(np.linspace(-2, 2, 12) ** 2))
    level, y = rng.lognormal(0, 0.6, 130), rng.uniform(-1, 1, 130)
    level[120:] = level[:120].max() * np.linspace(1, 1.15, 10)
    X = np.outer(level, np.linspace(1, 1.5, 12)) + 0.1 * np.outer(y, bump) + rng.normal(0, 1e-3, (130, 12))
    fit = quick_fit(X[:120], y[:120] + rng.normal(0, 0.05, 120), family="gaussian", interactions=False)
    assert np.abs(fit.predict(X[120:]) - y[120:]).max() < 0.3
