"""Predictive checks take the form that suits the response, pass a right model and expose a wrong one."""

import subprocess
import sys

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy import stats

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier

pytestmark = pytest.mark.filterwarnings("error")


def is_flagged(ax):
    return ax.texts[0].get_text().startswith("p=0.00")


@pytest.mark.parametrize(
    ("family", "ylabel"),
    [
        ("gaussian", "density"),
        ("bernoulli", "share of rows with y = 1"),
        ("poisson", "rows"),
        ("negative_binomial", "share of rows below"),
        ("quantile", "share of y below it"),
    ],
)
def test_ppc_suits_the_family(family_fit, family, ylabel):
    assert diagnostics.plot_ppc(family_fit(family)).get_ylabel() == ylabel


def test_the_rootogram_counts_every_row(family_fit):
    fit = family_fit("poisson")
    seen, y = diagnostics.plot_ppc(fit).lines[-1].get_ydata(), fit.idata_.observed_data["y"].to_numpy()
    assert seen.sum() == len(y)
    assert seen[:-1].tolist() == [np.sum(y == count) for count in range(len(seen) - 1)]


def test_an_outlier_does_not_hide_the_rest(fit_quietly):
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(400, 2))
    y = np.r_[1e6, X[1:, 0] + rng.standard_normal(399)]
    ax = diagnostics.plot_ppc(fit_quietly(X, y, family="student_t", draws=50, tune=100))
    assert np.ptp(ax.get_xlim()) < 20


def test_a_quantile_is_judged_at_its_level(family_fit):
    fit = family_fit("quantile")
    shares = diagnostics.plot_ppc(fit).lines[-1].get_ydata()
    assert np.mean(shares) == pytest.approx(0.8, abs=3 * np.sqrt(0.8 * 0.2 / 250))
    ax = diagnostics.plot_loo_pit(fit)
    assert not ax.texts
    assert ax.collections[-1].get_segments()[0][:, 0].tolist() == [0.8, 0.8]


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negative_binomial", "student_t"])
def test_loo_pit_passes_the_right_family(family_fit, family):
    assert not is_flagged(diagnostics.plot_loo_pit(family_fit(family)))


def test_loo_pit_exposes_overdispersed_counts(family_fit, fit_quietly):
    trace = family_fit("negative_binomial").idata_
    X, y = trace.constant_data["X"].to_numpy(), trace.observed_data["y"].to_numpy() // 5
    assert is_flagged(diagnostics.plot_loo_pit(fit_quietly(X, y, family="poisson", draws=200, chains=2, max_thin=1)))


def test_loo_leaves_each_row_out():
    """Each row has its own success probability with a Beta(4, 4) prior. Without the row, that is 1/2."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=50)
    chance = rng.beta(4 + y, 5 - y, (2, 1000, 50))
    groups = {
        "posterior": {"chance": chance},
        "observed_data": {"y": y},
        "posterior_predictive": {"y": rng.binomial(1, chance)},
        "log_likelihood": {"y": stats.bernoulli.logpmf(y, chance)},
    }
    observed = diagnostics.plot_loo_pit(az.from_dict(groups)).lines[-1]
    # In sample, every probability would be 1/18 away.
    assert np.abs(observed.get_xdata() - 0.5).mean() < 2 * 0.5 / np.sqrt(2000)


def test_separable_classes(fit_quietly):
    X = np.random.default_rng(0).standard_t(1, (100, 2))
    fit = fit_quietly(X, X[:, 0] > 0, estimator=SparseAdditiveClassifier, draws=200, chains=2, max_thin=1)
    chances, shares = diagnostics.plot_loo_pit(fit).lines[-1].get_data()
    assert (chances[0], shares[0], chances[-1], shares[-1]) == pytest.approx((0, 0, 1, 1), abs=0.05)


@pytest.mark.slow
def test_a_users_model(own_trace):
    assert diagnostics.plot_ppc(own_trace).get_xlabel() == "height"
    assert not is_flagged(diagnostics.plot_loo_pit(own_trace))
    with pytest.raises(ValueError, match="compute_log_likelihood"):
        diagnostics.plot_loo_pit(own_trace.drop_nodes("log_likelihood"))
    with pytest.raises(ValueError, match="sample_posterior_predictive"):
        diagnostics.plot_ppc(own_trace.drop_nodes("posterior_predictive"))
    with pytest.raises(ValueError, match="The trace has 'height'"):
        diagnostics.plot_ppc(own_trace, var_name="y")


@pytest.mark.slow
def test_a_saved_fit_gives_the_same_pictures_in_a_new_process(fit, tmp_path):
    plots = ["components", "inclusion", "draws", "trace", "rank", "ppc", "loo_pit"]
    fit.save(tmp_path / "fit.nc")
    script = f"""
import matplotlib.pyplot as plt
from pacbayes import diagnostics, models
plt.switch_backend("agg")
trace = models.load_trace("fit.nc")
print(diagnostics.check(trace).mixing.to_json())
for plot in {plots}:
    getattr(diagnostics, "plot_" + plot)(trace)
    plt.savefig(plot + ".png")
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True, text=True)
    assert run.stdout.strip() == diagnostics.check(fit).mixing.to_json()
    for plot in plots:
        getattr(diagnostics, f"plot_{plot}")(fit)
        plt.savefig(tmp_path / "here.png")
        assert np.array_equal(plt.imread(tmp_path / "here.png"), plt.imread(tmp_path / f"{plot}.png")), plot
