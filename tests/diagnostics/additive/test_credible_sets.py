"""Credible sets and the evidence for a covariate, against the draws and the prior written out in full."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import comb

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab
from pacbayes.models.additive.trace import read_posterior
from pacbayes.samplers.additive.law import ModelLaw

pytestmark = pytest.mark.filterwarnings("error")

SHORT = {"family": "gaussian", "interactions": False, "draws": 500, "chains": 2, "max_thin": 2}
GROUPS = [{"a", "$b^$", "c"}, {"shop", "branch"}, {"gappy", "whole"}, {"alone"}]


@pytest.fixture(scope="module")
def twins(fit_quietly):
    """Near copies of a curve's column, of a category and of a column with a gap, among some that are not."""
    rng, n = np.random.default_rng(0), 200
    x, z, shop = rng.standard_normal(n), rng.standard_normal(n), rng.integers(4, size=n)
    X = pd.DataFrame(rng.standard_normal((n, 22)), columns=["alone", "kept", *map(str, range(20))])
    for name in ("a", "$b^$", "c"):
        X[name] = x + 0.01 * rng.standard_normal(n)
    X["shop"], X["branch"] = np.array(list("pqrs"))[shop], np.array(list("zwyx"))[np.r_[shop[0] - 1, shop[1:]]]
    X["gappy"], X["whole"] = np.where(np.arange(n) == np.abs(z).argmin(), np.nan, z), z
    y = np.cos(1.5 * x) + 0.3 * (shop % 2) + 0.5 * z + X["alone"] + X["kept"] + 0.3 * rng.standard_normal(n)
    return X, fit_quietly(X, y, forced=["kept"], **SHORT)


def test_sets_are_credible_minimal_and_disjoint(twins):
    _, fit = twins
    sets, is_in = diagnostics.credible_sets(fit), diagnostics.orders(fit) > 0
    assert sorted(map(sorted, sets["covariates"])) == sorted(map(sorted, GROUPS))
    assert sets["probability"].is_monotonic_decreasing
    for names, probability, _ in sets.itertuples(index=False):
        own = is_in.sel(covariate=list(names))
        assert probability == own.any("covariate").mean() >= 0.95
        assert np.all(np.diff(own.mean(["chain", "draw"])) <= 0)
        assert all(own.drop_sel(covariate=name).any("covariate").mean() < 0.95 for name in names)


def test_purity(twins):
    X, fit = twins
    curves = diagnostics.contributions(fit, covariates=X.columns)
    for names, _, purity in diagnostics.credible_sets(fit).itertuples(index=False):
        source = X if "a" in names else curves
        assert purity == pytest.approx(source[list(names)].corr().abs().min(axis=None))


def test_select_counts_a_set_as_one_discovery(twins):
    _, fit = twins
    chosen = diagnostics.select(fit, 0.02)
    assert sorted(map(sorted, chosen["covariates"])) == sorted(map(sorted, [*GROUPS, {"kept"}]))
    assert chosen.index.tolist() == [names[0] for names in chosen["covariates"]]
    assert chosen["fdr"].iloc[-1] == pytest.approx(1 - chosen["probability"].drop("kept").mean())
    singles = diagnostics.select(fit, 0.02, groups=False)["probability"]
    assert singles.equals(diagnostics.inclusion(fit)["probability"][singles.index])
    assert not GROUPS[0] & set(singles.index)


def test_sets_are_shown(twins):
    _, fit = twins
    ax, prior = diagnostics.plot_inclusion(fit), diagnostics.inclusion(fit)["prior"]
    names = [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()][:-1]
    assert all(np.ptp([names.index(name) for name in group]) == len(group) - 1 for group in GROUPS)
    assert sorted(text.get_text()[:8] for text in ax.texts) == ["any of 2", "any of 2", "any of 3", "forced"]
    (marks,) = (line for line in ax.lines if line.get_label() == "prior")
    np.testing.assert_array_equal(marks.get_xdata(), prior[names])
    ax.figure.canvas.draw()
    assert len(diagnostics.plot_inclusion(fit, kind="columns").get_legend().texts) == 4
    assert str(fit).count("At least one of") == 3
    assert diagnostics.effects(fit, ["whole", "kept"])["note"].tolist() == ["stands in for 'gappy'", "forced"]


def test_a_stand_in_has_the_whole_effect_of_its_set(twins):
    X, fit = twins
    orders, row = diagnostics.orders(fit), diagnostics.effects(fit, ["whole"]).iloc[0]
    is_sole = (orders.sel(covariate="whole") > 0) & (orders.sel(covariate="gappy") == 0)
    ends = diagnostics.predict_draws(fit, X.iloc[[0, 0]].assign(whole=[row["from"], row["to"]]))
    assert row["effect"] == pytest.approx(ends.diff("row").where(is_sole).mean())
    # The standard error of a slope is 0.3 / sqrt(200).
    assert abs(row["slope"] - 0.5) < 4 * 0.3 / np.sqrt(200)
    assert diagnostics.effects(fit.idata_.isel(draw=slice(40)), ["whole"])["note"].iloc[0].startswith("shares its")


def test_what_the_prior_alone_makes_probable_is_no_set(fit_quietly):
    """Ten rows say nothing about such faint effects, so the posterior is the prior."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((10, 1)) + 0.1 * rng.standard_normal((10, 40))
    fit = fit_quietly(X, rng.standard_normal(10), prior=GaussianSlab(1e-6), alpha=0.9, **SHORT)
    assert (fit.idata_.posterior["size"] > 0).mean() > 0.95
    sets = diagnostics.credible_sets(fit)
    assert sets.empty
    assert sets.columns.tolist() == ["covariates", "probability", "purity"]


def test_a_fit_with_nothing_in_it(fit_quietly):
    rng = np.random.default_rng(0)
    fit = fit_quietly(rng.standard_normal((30, 3)), rng.standard_normal(30), alpha=1e12, **SHORT)
    assert not fit.inclusion_.any()
    assert all(call(fit).empty for call in (diagnostics.credible_sets, diagnostics.select, diagnostics.effects))
    assert diagnostics.inclusion(fit)["bayes_factor"].isna().all()
    assert diagnostics.effects(fit, [0])["effect"].isna().all()
    assert not fit.feature_importances_.any()
    assert "with 0 in the model" in str(fit)
    assert not diagnostics.plot_inclusion(fit, kind="columns").texts


@pytest.mark.parametrize("beta", [None, 2.0])
def test_the_prior_is_the_sum_over_all_sets(fit_quietly, beta):
    """Given β too, a column's weight is its sum of β^-m over orders. A flag has 1 order, and a number has 12."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.standard_normal((40, 3)), rng.integers(2, size=(40, 2)), np.ones(40)])
    fit = fit_quietly(X, rng.standard_normal(40), alpha=1.5, beta=beta, max_size=3, forced=[0], draws=4, tune=0)
    sets = np.array([each for each in product([0, 1], repeat=4) if sum(each) <= 3])
    masses = np.array([1 - 2.0**-12] * 2 + [0.5] * 2) if beta else np.ones(4)
    chances = 1.5 ** -sets.sum(axis=1) / comb(4, sets.sum(axis=1)) * (masses**sets).prod(axis=1)
    chances /= chances.sum()
    np.testing.assert_allclose(diagnostics.inclusion(fit)["prior"], [1, *chances @ sets, 0])
    law = ModelLaw(read_posterior(fit).term.prior)
    assert law.chance_of_any(np.array([4, 1])) == pytest.approx(chances @ sets[:, [0, 3]].any(axis=1))


def test_bayes_factors(twins):
    table = diagnostics.inclusion(twins[1])
    odds = table[["probability", "prior"]] / (1 - table[["probability", "prior"]])
    doubtful = table["probability"].between(0, 1, "neither")
    np.testing.assert_allclose(table["bayes_factor"][doubtful], (odds["probability"] / odds["prior"])[doubtful])
    assert table.loc["alone", "bayes_factor"] == pytest.approx(1000 / odds.loc["alone", "prior"])
    assert np.isnan(table.loc["kept", "bayes_factor"])


@pytest.mark.slow
def test_exact_copies_stay_together_and_share_alike(fit_quietly):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 100))
    X[:, :30] = X[:, :1]
    fit = fit_quietly(X, X[:, 0] + 0.5 * rng.standard_normal(100))
    (names,) = diagnostics.credible_sets(fit)["covariates"]
    assert set(names) == {f"x{position}" for position in range(30)}
    copies = diagnostics.inclusion(fit).iloc[:30]
    assert (copies["probability"] - copies["probability"].mean()).abs().max() < 4 * copies["mcse"].mean()


@pytest.mark.slow
def test_a_column_and_its_size_stand_in_for_each_other(fit_quietly):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (200, 50))
    X[:, 1] = np.abs(X[:, 0])
    sets = diagnostics.credible_sets(fit_quietly(X, X[:, 0] ** 2 + 0.3 * rng.standard_normal(200)), 0.99)
    assert set(sets.loc[1, "covariates"]) == {"x0", "x1"}
    assert sets.loc[1, "purity"] > 0.9
