"""Saved fits, copies of a fit, and the PyMC model."""

import os
import pickle
import subprocess
import sys
from importlib.metadata import version

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from exact import sample

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveRegressor, sparse_additive_model

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(-1, 1, (200, 400))).add_prefix("x").assign(site=rng.choice(["northern", "southern"], 200))
y = np.sin(3 * X.x0) + X.x1 + (X.site == "northern") + rng.normal(0, 0.3, 200)


@pytest.fixture(scope="module")
def fit():
    return SparseAdditiveRegressor(random_state=0).fit(X, y)


def test_a_small_fit_is_a_small_file(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    assert (tmp_path / "fit.nc").stat().st_size < 5e6


def test_saving_over_a_private_file_keeps_it_private(fit, tmp_path):
    """The file holds the training data."""
    path = tmp_path / "fit.nc"
    path.touch(mode=0o600)
    fit.save(path)
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_a_full_disk_is_an_error_and_leaves_nothing_behind(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    before = (tmp_path / "fit.nc").read_bytes()
    script = """
import resource, signal
from pacbayes.models import SparseAdditiveRegressor
fit = SparseAdditiveRegressor.load("fit.nc")
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    fit.save("fit.nc")
except OSError:
    print("refused")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "refused")
    assert os.listdir(tmp_path) == ["fit.nc"]
    assert (tmp_path / "fit.nc").read_bytes() == before


def test_damage_to_the_text_is_noticed(fit, tmp_path):
    """A level's name is changed where it stands as plain text, and single bytes are changed all through the file."""
    fit.save(tmp_path / "fit.nc")
    whole = (tmp_path / "fit.nc").read_bytes()
    damaged = [whole.replace(b"northern", b"nprthern")]
    damaged += [whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :] for k in range(999, len(whole), len(whole) // 12)]
    for number, content in enumerate(damaged):
        (tmp_path / f"{number}.nc").write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            SparseAdditiveRegressor.load(tmp_path / f"{number}.nc")


def test_a_fit_still_pickles_after_its_model_was_read(fit):
    assert isinstance(fit.model_, pm.Model)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fit)).predict(X), fit.predict(X))


@pytest.mark.slow
def test_a_trace_in_a_model_rebuilt_on_new_rows_is_refused():
    """A common PyMC habit. The rebuilt model fits another dictionary, so the coefficients mean something else."""
    old, options = (
        X.iloc[:, :5],
        {"var_names": ["mu"], "sample_vars": ["mu"], "predictions": True, "progressbar": False},
    )
    idata = sample(50, model=sparse_additive_model(old, y))
    for new in (old[:40] / 2, old[:6]):
        with pytest.raises(ValueError, match="set_data"):
            pm.sample_posterior_predictive(idata, sparse_additive_model(new, y[: len(new)]), **options)
    same = pm.sample_posterior_predictive(idata, sparse_additive_model(old, 2 * y), **options)
    np.testing.assert_allclose(same["predictions"]["mu"], idata["posterior"]["mu"])


def test_arviz_summarises_a_fit_in_a_table_that_a_person_can_read(fit):
    summary = az.summary(diagnostics.to_arviz(fit))
    assert len(summary) < 60
    assert any("x0" in str(name) for name in summary.index)
    assert not any("state" in str(name) for name in summary.index)


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Estimated shape")
@pytest.mark.slow
def test_arviz_plots_and_compares_a_fit(fit):
    readable = diagnostics.to_arviz(fit, ["x0", "x7"])
    np.testing.assert_allclose(readable["posterior"]["inclusion"].mean(("chain", "draw")), fit.inclusion_[[0, 7]])
    assert "effect" in az.plot_trace(readable).viz["plot"]
    assert "y" in az.plot_ppc_dist(readable).viz["plot"]
    assert az.loo(readable).elpd / len(y) == pytest.approx(-np.log(0.3 * np.sqrt(2 * np.pi * np.e)), abs=0.2)
    plt.close("all")


def test_the_file_names_the_release_that_wrote_it(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    assert xr.load_datatree(tmp_path / "fit.nc").attrs["pacbayes_version"] == version("pacbayes")
