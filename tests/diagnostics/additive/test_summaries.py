"""The summaries, against plain computations on a term whose dictionary values the test supplies."""

from collections import Counter

import arviz as az
import numpy as np
import pytest

from pacbayes import diagnostics


@pytest.fixture(scope="module")
def dense(fit_quietly):
    """A fit with doubtful covariates, its dictionary values, its weights and its coefficients."""
    rng = np.random.default_rng(0)
    values, weight = rng.standard_normal((60, 6, 3)), rng.integers(3, size=60)
    y = values[:, 0] @ [1, -1, 0.5] + 0.3 * values[:, 1, 0] + 0.2 * values[:, 2, 0] + rng.standard_normal(60)
    fit = fit_quietly(values, y, weight, forced=[5], max_thin=1)
    return fit, values, weight, diagnostics.coefficients(fit).to_numpy()


def test_coefficients_and_orders_rebuild_the_trace(dense):
    fit, values, _, theta = dense
    posterior, orders = fit.idata_.posterior, diagnostics.orders(fit)
    rebuilt = posterior["intercept"].to_numpy()[..., None] + np.einsum("cdjk,njk->cdn", theta, values)
    np.testing.assert_allclose(rebuilt, posterior["mu"], atol=1e-10)
    np.testing.assert_array_equal(theta != 0, np.arange(3) < orders.to_numpy()[..., None])
    np.testing.assert_array_equal((orders > 0).sum("covariate"), posterior["size"])
    assert diagnostics.orders(fit, ["x2", 0]).equals(orders.sel(covariate=["x2", "x0"]))
    np.testing.assert_array_equal(diagnostics.coefficients(fit, "x1")[:, :, 0], theta[:, :, 1])


def test_inclusion(dense):
    fit, values, weight, theta = dense
    table, orders = diagnostics.inclusion(fit), (theta != 0).sum(axis=-1)
    np.testing.assert_allclose(table["probability"], (orders > 0).mean(axis=(0, 1)))
    for position, row in enumerate(table.itertuples()):
        is_in = orders[..., position] > 0
        curves = theta[is_in, position] @ values[:, position].repeat(weight, axis=0).T
        assert row.effect == pytest.approx(curves.std(axis=1).mean())
        assert row.order == np.quantile(orders[is_in, position], 0.5, method="lower")
        if 0.05 < row.probability < 0.95:
            # The log of an error from 20 batches has a standard deviation of 1 / sqrt(38).
            assert abs(np.log(row.mcse / az.mcse(1.0 * is_in))) < 4 / np.sqrt(38)
    assert table["probability"].between(0.05, 0.95).any()


def test_top_and_median_models(dense):
    fit, *_, theta = dense
    is_in = theta.any(axis=-1).reshape(-1, 6)
    visits = Counter(tuple(f"x{position}" for position in np.flatnonzero(draw)) for draw in is_in)
    top = diagnostics.top_models(fit, 100)
    assert dict(zip(top["covariates"], top["probability"], strict=True)) == {
        active: times / len(is_in) for active, times in visits.items()
    }
    assert top["probability"].is_monotonic_decreasing
    assert top["size"].tolist() == [len(active) for active in top["covariates"]]
    assert diagnostics.top_models(fit, 2).equals(top.head(2))
    assert diagnostics.median_model(fit) == [f"x{position}" for position in np.flatnonzero(is_in.mean(axis=0) >= 0.5)]


@pytest.mark.parametrize("fdr", [0.001, 0.1, 0.3, 0.9])
def test_select_gives_the_longest_list_within_the_rate(dense, fdr):
    fit, *_, theta = dense
    is_out = ~theta.any(axis=-1).reshape(-1, 6)[:, :5]
    ranked = np.argsort(is_out.mean(axis=0))
    longest = max(count for count in range(6) if count == 0 or is_out[:, ranked[:count]].mean() <= fdr)
    assert set(diagnostics.select(fit, fdr).index) == {"x5", *(f"x{position}" for position in ranked[:longest])}


def test_contributions_at_new_rows(dense):
    fit, *_, theta = dense
    new = np.random.default_rng(1).standard_normal((7, 6, 3))
    table = diagnostics.contributions(fit, new, ["x2", "x0"])
    expected = np.einsum("jk,njk->nj", theta.mean(axis=(0, 1)), new)
    np.testing.assert_allclose(table[["x2", "x0"]], expected[:, [2, 0]])
    np.testing.assert_allclose(table["(others)"], expected[:, [1, 3, 4, 5]].sum(axis=1))
    np.testing.assert_allclose(table.sum(axis=1), fit.predict(new))


def test_a_table_keeps_its_names_and_its_index(table, fit):
    X, truth, _ = table
    assert diagnostics.median_model(fit) == list(truth)
    assert diagnostics.inclusion(fit).loc["constant", :"prior"].tolist() == [0, 0, 0, 0, 0]
    parts = diagnostics.contributions(fit, X)
    assert parts.index.equals(X.index)
    # With noise 0.4, a curve of at most 12 functions is off by about 0.4 sqrt(12 / 300).
    assert ((parts[list(truth)] - truth).std() < 2 * 0.4 * np.sqrt(12 / 300)).all()


@pytest.mark.slow
def test_each_term_of_a_users_model(own_trace):
    assert diagnostics.median_model(own_trace, term="f") == ["x0"]
    assert diagnostics.median_model(own_trace, term="g") == ["x2"]
    values = own_trace.posterior["g"].to_numpy()
    np.testing.assert_allclose(diagnostics.predict_draws(own_trace, term="g"), values, atol=1e-10)
    ends = np.quantile(values, [0.1, 0.9], axis=(0, 1))
    summary = diagnostics.predict(own_trace, prob=0.8, term="g")
    np.testing.assert_allclose(summary.T, [values.mean(axis=(0, 1)), *ends], atol=1e-10)
    np.testing.assert_allclose(diagnostics.contributions(own_trace, term="g").sum(axis=1), summary["mean"])
    with pytest.raises(ValueError, match="`term=`"):
        diagnostics.inclusion(own_trace)
    with pytest.raises(ValueError, match="needs the likelihood"):
        diagnostics.predict(own_trace, kind="observation", term="f")


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson", "quantile"])
def test_predict_summarises_mu(family_fit, family):
    fit = family_fit(family)
    mu, summary = fit.idata_.posterior["mu"].to_numpy(), diagnostics.predict(fit, prob=0.8)
    np.testing.assert_allclose(diagnostics.predict_draws(fit), mu)
    np.testing.assert_allclose(summary["mean"], mu.mean(axis=(0, 1)))
    inside = (summary["mean_lower"].to_numpy() <= mu) & (mu <= summary["mean_upper"].to_numpy())
    np.testing.assert_allclose(inside.mean(axis=(0, 1)), 0.8, atol=3 / 600)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit: diagnostics.orders(fit, "height"), "'height', which is not a column"),
        (lambda fit: diagnostics.select(fit, 5), "`fdr`"),
        (lambda fit: diagnostics.top_models(fit, 0), "`count`"),
        (lambda fit: diagnostics.predict(fit, prob=90), "`prob`"),
        (lambda fit: diagnostics.predict(fit, kind="median"), "`kind`"),
    ],
)
def test_bad_arguments_are_named(fit, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(fit)
