import numpy as np
import pymc as pm
import pytest
import xarray as xr

from pacbayes.diagnostics.ewa.check import ewa_findings, is_ewa_trace
from pacbayes.models import Independent, ProjectionEWA


@pytest.fixture(scope="module")
def trace():
    y = np.r_[30.0, np.random.default_rng(0).normal(size=19)]
    with ProjectionEWA(y, 1, prior=Independent(0.3)).to_pymc():
        return pm.sample(300, chains=4, cores=1, progressbar=False, random_seed=0, compute_convergence_checks=False)


def failures(trace):
    return {name: sentence for name, passed, sentence in ewa_findings(trace) if not passed}


def with_posterior(trace, posterior):
    return xr.DataTree.from_dict({"posterior": posterior, "constant_data": trace["constant_data"].to_dataset()})


def test_exact_draws_pass(trace):
    assert is_ewa_trace(trace)
    assert [passed for _, passed, _ in ewa_findings(trace)] == [True, True]


def test_other_traces_are_not_claimed(trace):
    assert not is_ewa_trace(xr.DataTree.from_dict({"posterior": trace["posterior"].to_dataset()}))
    assert not is_ewa_trace(xr.DataTree.from_dict({"constant_data": xr.Dataset({"X": 1.0})}))


@pytest.mark.parametrize("draws", [2, 30])
def test_a_short_run_fails(trace, draws):
    short = with_posterior(trace, trace["posterior"].to_dataset().isel(draw=slice(draws)))
    assert "Take more draws" in failures(short)["effective draws"]


def test_one_wrong_indicator_is_named(trace):
    posterior = trace["posterior"].to_dataset().copy(deep=True)
    posterior["J"][0, :, 7] = 1
    assert "coefficient 7 " in failures(with_posterior(trace, posterior))["exact inclusion"]


def test_a_trace_without_the_subset_fails(trace):
    assert "var_names" in failures(with_posterior(trace, trace["posterior"].to_dataset()[["mu"]]))["draws"]
