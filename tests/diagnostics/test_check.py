"""`check` passes healthy runs, and fails each broken one for the right reason."""

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

from pacbayes import diagnostics
from pacbayes.models import (
    Independent,
    ProjectionEWA,
    SparseAdditiveRegressor,
    Splines,
    UniformBall,
    sparse_additive_model,
)


def simulate(function, noise=0.3):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (200, 8))
    return X, function(X) + noise * rng.standard_normal(len(X))


def message(report, name):
    return next(finding.message for finding in report.findings if finding.name == name)


def edited(trace, group, **variables):
    trace = trace.copy()
    trace[group] = trace[group].to_dataset().assign(variables)
    return trace


def test_passes_a_healthy_estimator(fit):
    report = diagnostics.check(fit)
    assert report.ok, report
    assert report
    assert report.notes == []
    assert str(report).startswith("All 7 checks passed.")
    draws = fit.idata_.posterior["sigma"].to_numpy()
    assert report.mixing.loc["sigma"].tolist() == pytest.approx([float(az.rhat(draws)), float(az.ess(draws))])


def test_needs_no_y(fit):
    trace = fit.idata_.copy()
    trace["observed_data"] = trace["observed_data"].isel(row=slice(5))
    assert diagnostics.check(trace).ok
    del trace["observed_data"]
    assert diagnostics.check(trace).ok


def test_passes_a_bare_two_chain_sample():
    with sparse_additive_model(*simulate(lambda X: np.sin(3 * X[:, 0]) + X[:, 1])):
        report = diagnostics.check(pm.sample(chains=2, cores=1, random_seed=0, progressbar=False))
    assert report.ok, report


@pytest.mark.slow
def test_covers_both_terms_and_the_other_variables(own_trace):
    report = diagnostics.check(own_trace)
    assert report.ok, report
    assert {"level[b]", "noise", "f: fit at row 0", "g: fit at row 0"} <= set(report.mixing.index)
    assert not report.mixing.index.str.contains("state").any()
    assert {"f: inclusion", "g: max_size", "divergences"} <= {finding.name for finding in report.findings}


@pytest.mark.slow
def test_finds_the_one_stuck_entry_of_a_large_variable(own_trace):
    draws = np.random.default_rng(0).standard_normal((2, 1000, 500))
    draws[0, :, 377] += 1
    report = diagnostics.check(edited(own_trace, "posterior", u=(("chain", "draw", "unit"), draws)))
    assert "for 'u[377]';" in message(report, "R-hat")


@pytest.mark.slow
def test_fails_divergences(own_trace):
    stats = own_trace.sample_stats
    report = diagnostics.check(edited(own_trace, "sample_stats", diverging=stats.diverging | (stats.draw == 5)))
    assert report.failed == ["divergences"]
    assert "in 2 draws" in message(report, "divergences")


@pytest.mark.slow
def test_fails_a_correction_that_undoes_the_moves(own_trace):
    stats = own_trace.sample_stats
    rarely = stats.correction_offered * (stats.draw % 100 == 0)
    assert diagnostics.check(edited(own_trace, "sample_stats", correction_accepted=rarely)).failed == ["moves"]


@pytest.mark.parametrize(("draws", "chains"), [(1, 1), (3, 2), (40, 4)])
def test_fails_a_short_run(table, fit_quietly, draws, chains):
    report = diagnostics.check(fit_quietly(table[0], table[2], draws=draws, tune=20, chains=chains))
    assert not report
    assert "ESS" in report.failed
    assert "`draws`" in message(report, "ESS")
    assert any("One chain" in note for note in report.notes) == (chains == 1)


def test_names_the_covariates_of_chains_stuck_in_different_modes(fit_quietly):
    """Two copies of a column give the same fit, so that R-hat cannot see which one a chain holds."""
    X, y = simulate(lambda X: 2 * X[:, 0])
    X = pd.DataFrame(X).add_prefix("x").rename(columns={"x0": "<i>$a"}).assign(twin=X[:, 0])
    trace = fit_quietly(X, y, draws=4000, chains=1).idata_
    is_in = diagnostics.orders(trace, ["<i>$a", "twin"]).to_numpy()[0] > 0
    modes = [np.flatnonzero((is_in == alone).all(axis=1))[:800] for alone in ([True, False], [False, True])]
    stuck = trace.copy()
    for group in ("posterior", "sample_stats"):
        chains = [trace[group].to_dataset().isel(draw=draws).assign_coords(draw=range(800)) for draws in modes]
        stuck[group] = xr.concat(chains, "chain").assign_coords(chain=[0, 1])
    report = diagnostics.check(stuck)
    assert report.failed == ["inclusion"]
    assert "'<i>$a' (0.00 to 1.00), 'twin' (0.00 to 1.00)." in message(report, "inclusion")
    assert "&lt;i&gt;$a" in report._repr_html_()
    assert "<i>" not in report._repr_html_()


@pytest.mark.parametrize(
    ("limit", "tight", "roomy", "remedy"),
    [
        ("max_size", {"max_size": 2}, {"max_size": 8}, "max_size=4"),
        ("dictionary", {"dictionary": Splines(5)}, {"dictionary": Splines(20)}, "'x0'. Fit again with dictionary=Spl"),
        ("radius", {"prior": UniformBall(1.0)}, {"prior": UniformBall(20.0)}, "UniformBall(2)"),
    ],
)
def test_fails_a_limit_only_when_it_binds(fit_quietly, limit, tight, roomy, remedy):
    X, y = simulate(lambda X: np.sin(7 * X[:, 0]) + 2 * X[:, 1] + 2 * X[:, 2])
    report = diagnostics.check(fit_quietly(X, y, draws=300, max_thin=1, **tight))
    assert limit in report.failed
    assert remedy in message(report, limit)
    assert limit not in diagnostics.check(fit_quietly(X, y, draws=300, max_thin=1, **roomy)).failed


def test_notes_a_fixed_delta(fit_quietly):
    report = diagnostics.check(fit_quietly(*simulate(lambda X: X[:, 0]), delta=500.0))
    assert report.ok, report
    assert "`delta` fixed" in str(report)


def test_judges_exact_draws_of_an_aggregate():
    y = np.random.default_rng(0).normal([0] * 12 + [3] * 4)
    with ProjectionEWA(y, sigma=1.0, prior=Independent(0.3)).to_pymc():
        trace = pm.sample(chains=2, cores=1, random_seed=0, progressbar=False)
    assert diagnostics.check(trace).ok
    assert not diagnostics.check(trace.isel(draw=slice(20))).ok
    assert list(diagnostics.plot_rank(trace)) == ["size"]


def test_refuses_what_is_not_a_fit():
    with pytest.raises(TypeError, match="fitted estimator"):
        diagnostics.check(SparseAdditiveRegressor())
    with pytest.raises(ValueError, match="no sparse additive term"):
        diagnostics.check(az.from_dict({"posterior": {"a": np.zeros((2, 10))}}))
