"""Tables as people bring them."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pymc as pm
import pytest
from exact import sample
from fits import problem, quick_fit, truth

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab, SparseAdditive, SparseAdditiveRegressor, set_data, sparse_additive_model

X, y = problem()
rng = np.random.default_rng(1)
WHOLE = (10 * X).round()
KIND = rng.choice(["north", "south", "east", "west"], len(X))
KIND_EFFECT = pd.Series(KIND).map({"north": 1.0, "south": -1.0, "east": 0.0, "west": 0.5}).to_numpy()


@pytest.fixture(scope="module")
def fit():
    return quick_fit(X, y)


def assert_same_fit(one, other, X_one, X_other):
    np.testing.assert_allclose(one.inclusion_, other.inclusion_, atol=1e-9)
    np.testing.assert_allclose(one.predict(X_one), other.predict(X_other), atol=1e-6)


FORMS = {
    "array": lambda X: X.to_numpy(),
    "lists": lambda X: X.to_numpy().tolist(),
    "polars": lambda X: pl.DataFrame(X.to_dict("list")),
    "integers": lambda X: X.astype(int),
    "float32": lambda X: X.astype("float32"),
    "nullable": lambda X: X.astype("Int64"),
    "objects": lambda X: X.astype(object),
    "text": lambda X: X.astype(str),
    "csv": lambda X: pd.read_csv(io.StringIO(X.to_csv(index=False))),
    "other labels": lambda X: X.set_axis(X.index + 1000),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_fit(form):
    other = quick_fit(FORMS[form](WHOLE), pd.Series(y))
    assert_same_fit(quick_fit(WHOLE, y), other, WHOLE, FORMS[form](WHOLE))
    assert form in ("array", "lists") or list(other.feature_names_in_) == list(X)


def test_booleans_are_zeros_and_ones():
    flags = X.assign(a=X.a > 0, b=(X.b > 0).astype("boolean"))
    assert_same_fit(quick_fit(flags, y), quick_fit(flags.astype(float), y), flags, flags)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X[["line", "wave", *"abcdef"]], "out of order: 'line', 'wave'"),
        (lambda X: X.rename(columns={"a": "z"}), "missing: 'a'; not seen in training: 'z'"),
        (lambda X: X.rename(columns={"a": "b"}), "repeated column names: 'b'"),
        (lambda X: X.drop(columns="c"), "missing: 'c'"),
        (lambda X: X.to_numpy()[:, :3], "has 3 features"),
        (lambda X: X.assign(d="tall"), "'d' must hold numbers"),
    ],
)
def test_other_columns_at_predict_are_named(fit, change, message):
    with pytest.raises(ValueError, match=message):
        fit.predict(change(X))


def test_constant_and_empty_columns_are_never_selected(fit):
    padded = X.assign(one=1.0, text="same", nothing=np.nan)
    other = quick_fit(padded, y)
    assert not other.inclusion_[-3:].any()
    assert np.abs(other.predict(padded) - fit.predict(X)).max() < 0.05


def test_copies_share_inclusion():
    copied = quick_fit(X.assign(copy=X.wave), y, draws=1000)
    is_in = diagnostics.orders(copied, ["wave", "copy"]) > 0
    assert is_in.any("covariate").all()
    assert abs(copied.inclusion_[0] - copied.inclusion_[-1]) < 0.1


def test_few_values_give_few_functions():
    table = X.assign(two=1.0 * (X.a > 0), three=X.b.round())
    few = quick_fit(table, y + table.two + 2 * table.three**2)
    assert diagnostics.orders(few, ["two", "three"]).max(["chain", "draw"]).to_numpy().tolist() == [1, 2]


def test_categories_do_not_depend_on_the_order_or_type_of_levels():
    forms = [KIND, pd.Categorical(KIND, ["west", "unused", "east", "south", "north"]), np.char.add(KIND, " ")]
    forms.append([name + ("\u00e9" if row % 2 else "e\u0301") for row, name in enumerate(KIND)])
    tables = [X.assign(kind=form) for form in forms]
    first, *others = (quick_fit(table, y + KIND_EFFECT) for table in tables)
    assert first.inclusion_[-1] == 1
    assert np.std(first.predict(tables[0]) - truth(X) - KIND_EFFECT) < 0.12
    for other, table in zip(others, tables[1:], strict=True):
        assert_same_fit(first, other, tables[0], table)


def test_an_unseen_level_gets_the_average_effect():
    fit = quick_fit(X.assign(kind=KIND), y + KIND_EFFECT, interactions=False)
    with pytest.warns(UserWarning, match="'kind'.*'up'"):
        unseen = fit.predict(X.assign(kind="up"))
    assert unseen.mean() == pytest.approx(fit.predict(X.assign(kind=KIND)).mean())


def test_an_identifier_is_left_out():
    table = X.assign(patient=[f"P-{row}" for row in range(len(X))])
    with pytest.warns(UserWarning, match="'patient'.*identifier"):
        fit = quick_fit(table, y)
    assert fit.inclusion_[-1] == 0
    np.testing.assert_array_equal(fit.predict(table.assign(patient="new")), fit.predict(table))


def test_missing_values_have_their_own_effect():
    is_missing = rng.random(len(X)) < 0.25
    table, expected = X.assign(wave=X.wave.mask(is_missing)), np.where(is_missing, 2 + X.line, truth(X))
    fit = quick_fit(table, expected + y - truth(X))
    assert fit.idata_["observed_data"].sizes["row"] == len(X)
    assert np.std(fit.predict(table) - expected) < 0.12
    assert np.isfinite(fit.predict(table.assign(line=np.nan))).all()


def with_value(values, position, value):
    values = values.copy()
    (values.iloc if isinstance(values, pd.DataFrame) else values)[position] = value
    return values


def as_term(X, y):
    with pm.Model():
        SparseAdditive("f", X, prior=GaussianSlab(1.0))


@pytest.mark.parametrize("way_in", [quick_fit, sparse_additive_model, as_term])
@pytest.mark.parametrize(
    ("table", "message"),
    [
        (with_value(X, (5, 2), np.inf), "'a'.*infinity.*row 5"),
        (X.assign(a=[f"{value:.2f}".replace(".", ",") for value in X.a]), "'a' seems to hold numbers"),
        (X.assign(b=[f"{row} kg" for row in range(len(X))]), "'b' seems to hold numbers"),
        (X.assign(c=with_value(X.c.astype(str).to_numpy(), 3, "?")), r"'c' seems to hold numbers.*'\?'"),
        (X.assign(d=pd.date_range("2020", periods=len(X)).strftime("%d %b %Y")), "'d' seems to hold numbers or dates"),
        (X.assign(d=pd.date_range("2020", periods=len(X)).strftime("%B %d, %Y")), "'d' seems to hold numbers or dates"),
        (X[[]], "empty"),
        (np.broadcast_to(0.0, (len(X), 10**8)), r"would need [\d,.]+ GB"),
    ],
)
def test_a_bad_table_is_named(way_in, table, message):
    with pytest.raises(ValueError, match=message):
        way_in(table, y)


@pytest.mark.parametrize("way_in", [quick_fit, sparse_additive_model])
@pytest.mark.parametrize(
    ("table", "response", "message"),
    [
        (X, with_value(y, 7, np.nan), "y must not hold NaN.*row 7"),
        (X, with_value(y, 8, -np.inf), "infinity.*row 8"),
        (X, y[1:], "120 rows, but y has 119"),
        (X[:0], y[:0], "no rows"),
        (X, KIND, "y must hold numbers"),
    ],
)
def test_a_bad_response_is_named(way_in, table, response, message):
    with pytest.raises(ValueError, match=message):
        way_in(table, response)


@pytest.mark.parametrize("constant", [0.0, 7.0, 1e12])
def test_a_constant_response_is_predicted(constant):
    fit = quick_fit(X, np.full(len(X), constant))
    np.testing.assert_allclose(fit.predict(X), constant, rtol=1e-9, atol=1e-9)
    assert fit.inclusion_.max() < 0.1


def test_units_offsets_and_dates_change_nothing():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(WHOLE.line, unit="D")
    plain = quick_fit(WHOLE, y)
    for line in (days, days.dt.strftime("%Y-%m-%d"), days.dt.date, WHOLE.line * 86400 + 1.7e9):
        table = WHOLE.assign(wave=WHOLE.wave * 2.0**-30, line=line)
        other = quick_fit(table, 1000 * y + 1e6)
        np.testing.assert_allclose(other.inclusion_, plain.inclusion_, atol=1e-9)
        np.testing.assert_allclose((other.predict(table) - 1e6) / 1000, plain.predict(WHOLE), atol=1e-4)


@pytest.mark.parametrize("wild", [1e3, -1e9])
@pytest.mark.parametrize("column", [0, 1])
def test_one_wild_value_leaves_the_curve_resolved(wild, column):
    fit = quick_fit(with_value(X, (0, column), wild), y)
    assert np.std(fit.predict(X[1:]) - truth(X[1:])) < 0.12


@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_pure_noise_selects_nothing():
    """Now and then, one of 300 columns does fit the noise. So this judges the median of several tables."""
    draw = np.random.default_rng(0).normal
    fits = [SparseAdditiveRegressor(random_state=0).fit(draw(size=(100, 300)), draw(size=100)) for _ in range(5)]
    assert np.median([fit.inclusion_.max() for fit in fits]) < 0.5
    assert np.median([np.std(fit.predict(draw(size=(200, 300)))) for fit in fits]) < 0.15


@pytest.mark.parametrize("function", [lambda X: 2 * X.a - X.b, truth])
def test_an_exact_function_is_recovered(function):
    fit = quick_fit(X, function(X))
    assert np.abs(fit.predict(X) - function(X)).max() < 0.01


def test_a_weight_counts_copies_and_zero_drops_the_row():
    weight = rng.integers(3, size=len(X))
    table = X.assign(kind=np.where(weight > 0, KIND, "dropped"), wave=X.wave.where(weight > 0, 1e6))
    copies = np.repeat(np.arange(len(X)), weight)
    kept = table[weight > 0]
    assert_same_fit(
        quick_fit(table, y, weight), quick_fit(table.iloc[copies], y[copies], weight_kind="counts"), kept, kept
    )


def test_a_forced_covariate_is_always_in():
    assert quick_fit(X, y, forced=["c", 5]).inclusion_[[4, 5]].tolist() == [1, 1]


@pytest.mark.parametrize("way_in", ["ready model", "term"])
@pytest.mark.slow
def test_a_messy_table_through_pymc(way_in):
    table = X.assign(kind=KIND, a=X.a.mask(X.b > 0.5), one=1)
    if way_in == "term":
        with pm.Model() as model:
            term = SparseAdditive("mu", table, prior=GaussianSlab(1.5), forced=["a"])
            pm.Normal("y", term + KIND_EFFECT.mean(), 0.25, observed=y + KIND_EFFECT, shape=term.shape)
    else:
        model = sparse_additive_model(table, y + KIND_EFFECT, forced=["a"], sample_weight=np.full(len(X), 1.5))
    with model:
        trace = sample(200)
        set_data(table[:9])
        new = pm.sample_posterior_predictive(trace, var_names=["mu", "y"], predictions=True, progressbar=False)
    probability = diagnostics.inclusion(trace)["probability"]
    assert probability[["wave", "line", "kind", "a", "one"]].tolist() == [1, 1, 1, 1, 0]
    np.testing.assert_allclose(new["predictions"]["mu"], trace["posterior"]["mu"][..., :9])
    assert new["predictions"]["y"].shape == (2, 200, 9)
