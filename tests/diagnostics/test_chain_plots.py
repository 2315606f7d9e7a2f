"""Trace and rank plots tolerate constants and ties, and still see chains that differ."""

import arviz as az
import numpy as np
import pytest

from pacbayes import diagnostics

pytestmark = pytest.mark.filterwarnings("error")


def leaves_envelope(ax):
    edge = ax.collections[0].get_paths()[0].vertices
    upper = np.unique(edge[edge[:, 1] > 0], axis=0)[:, 1]
    return any((np.abs(line.get_ydata()) > upper).any() for line in ax.lines)


def test_trace_draws_each_chain(fit):
    panels = diagnostics.plot_trace(fit, covariates="$x^$ / kg")
    assert set(panels) == {"size", "intercept", "risk", "sigma", "effect of $x^$ / kg"}
    np.testing.assert_array_equal([line.get_ydata() for line in panels["sigma"].lines], fit.idata_.posterior["sigma"])
    effect = np.mean([line.get_ydata() for line in panels["effect of $x^$ / kg"].lines])
    assert effect == pytest.approx(diagnostics.inclusion(fit).loc["$x^$ / kg", "effect"])
    panels["size"].figure.canvas.draw()


@pytest.mark.slow
def test_a_users_variables(own_trace):
    assert set(diagnostics.plot_trace(own_trace)) == {"noise", "f_size", "g_size"}
    assert list(diagnostics.plot_rank(own_trace, "level")) == ["level[a]", "level[b]", "level[c]"]
    with pytest.raises(ValueError, match="`var_names` has 'f_state'"):
        diagnostics.plot_trace(own_trace, "f_state")


def test_constants():
    trace = az.from_dict({"posterior": {"size": np.full((2, 100), 4)}})
    assert [set(line.get_ydata()) for line in diagnostics.plot_trace(trace)["size"].lines] == [{4}, {4}]
    assert [text.get_text() for text in diagnostics.plot_rank(trace)["size"].texts] == ["4 in every draw"]


@pytest.mark.parametrize("chains", [2, 4])
def test_ranks_of_sticky_integers_raise_an_alarm_only_if_the_chains_differ(chains):
    rng = np.random.default_rng(0)
    sticky = {f"size {index}": rng.poisson(0.5, (chains, 200)).repeat(10, axis=1) for index in range(8)}
    stuck = rng.poisson(0.5, (chains, 2000)) + (np.arange(chains) == 0)[:, None]
    healthy = diagnostics.plot_rank(az.from_dict({"posterior": sticky}))
    # At a level of 1%, two alarms in eight have a chance of 0.003.
    assert sum(leaves_envelope(ax) for ax in healthy.values()) <= 1
    assert leaves_envelope(diagnostics.plot_rank(az.from_dict({"posterior": {"size": stuck}}))["size"])


def test_ranks_need_two_chains(fit):
    with pytest.raises(ValueError, match="at least 2 chains"):
        diagnostics.plot_rank(fit.idata_.isel(chain=[0]))
