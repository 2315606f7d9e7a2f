import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from exact import sample
from fits import problem, quick_fit

from pacbayes import diagnostics
from pacbayes.models import (
    SparseAdditiveClassifier,
    SparseAdditiveRegressor,
    SparseAdditiveSurvival,
    Splines,
    UniformBall,
    load_trace,
    save_trace,
    sparse_additive_model,
)
from pacbayes.models.additive.trace import read_posterior

X, y = problem()
X = X.assign(a=np.where(X.a > 0, "größer", "a/b"), b=X.b.mask(X.c > 0.5), c=pd.date_range("2020", periods=len(X)))


@pytest.fixture(scope="module")
def fit():
    return quick_fit(X, y)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "fit.nc"


@pytest.mark.parametrize(
    "options",
    [
        {"forced": ["a"], "dictionary": Splines(5), "alpha": np.float32(2), "max_size": np.int64(4)},
        {"prior": UniformBall(5), "dictionary": [np.sin, lambda t: t**3], "random_state": np.random.default_rng(0)},
        {"family": "student_t"},
    ],
)
def test_a_regressor_comes_back_whole(options, path):
    fit = quick_fit(X, y, **options)
    fit.save(path)
    loaded = SparseAdditiveRegressor.load(path)
    assert loaded.idata_.equals(fit.idata_)
    np.testing.assert_array_equal(loaded.predict_interval(X), fit.predict_interval(X))
    np.testing.assert_array_equal(loaded.predict(X, "gibbs"), fit.predict(X, "gibbs"))
    point = fit.model_.initial_point()
    assert loaded.model_.compile_logp()(point) == fit.model_.compile_logp()(point)


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (3, 5)])
def test_a_classifier_keeps_its_labels(labels, path):
    fit = quick_fit(X, pd.Series(np.array(labels)[1 * (y > 0)]), estimator=SparseAdditiveClassifier, draws=20)
    fit.save(path)
    assert SparseAdditiveClassifier.load(path).predict(X).tolist() == fit.predict(X).tolist()
    with pytest.raises(ValueError, match="holds a SparseAdditiveClassifier"):
        SparseAdditiveRegressor.load(path)


@pytest.mark.slow
def test_a_pymc_trace_predicts_in_a_new_process(path):
    trace = sample(50, model=sparse_additive_model(X, y))
    save_trace(trace, path)
    loaded = load_trace(path)
    assert diagnostics.coefficients(loaded).equals(diagnostics.coefficients(trace))
    xr.testing.assert_allclose(
        *(one["posterior"].to_dataset().drop_vars("f_state") for one in (loaded, trace)), rtol=1e-12
    )
    assert loaded.drop_nodes("posterior").equals(trace.drop_nodes("posterior"))
    code = "import sys; from pacbayes import diagnostics, models; "
    code += "print(diagnostics.predict(models.load_trace(sys.argv[1]))['mean'].iloc[0])"
    printed = subprocess.run([sys.executable, "-c", code, path], capture_output=True, check=True).stdout
    assert float(printed) == diagnostics.predict(trace, X)["mean"].iloc[0]


@pytest.mark.parametrize(("version", "boldness", "copies"), [(1, 1.0, ()), (2, 0.3, [[1, 4]]), (3, 0.3, [[1, 4]])])
def test_a_file_of_each_format_still_opens(version, boldness, copies):
    """The predictions are the ones that the fit gave before it was saved."""
    path = Path(__file__).parents[1] / "data" / f"format_{version}.nc"
    loaded, expected = SparseAdditiveRegressor.load(path), pd.read_csv(path.with_suffix(".csv"))
    prior = read_posterior(loaded.idata_).term.model_prior
    assert (prior.boldness, prior.copies) == (boldness, copies)
    rows = expected[loaded.feature_names_in_]
    np.testing.assert_allclose(loaded.predict(rows), expected["mean"], rtol=1e-9)
    np.testing.assert_allclose(loaded.predict(rows, "gibbs"), expected["gibbs"], rtol=1e-9)
    np.testing.assert_allclose(loaded.predict_interval(rows, kind="mean"), expected[["lower", "upper"]], rtol=1e-9)
    assert loaded.forced == ["a"]
    assert np.isfinite(loaded.model_.compile_logp()(loaded.model_.initial_point()))
    assert "wave" in diagnostics.median_model(loaded)


def test_a_failed_save_leaves_the_earlier_file_whole(fit, path):
    fit.save(path)
    before, unsavable = path.read_bytes(), fit.idata_.copy()
    unsavable["sample_stats"].attrs["note"] = {"a": "dict"}
    with pytest.raises(TypeError):
        save_trace(unsavable, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data[:100_000] + b"1234" + data[100_004:]],
    ids=["empty", "cut short", "overwritten"],
)
def test_a_damaged_file_is_refused(fit, damage, path):
    fit.save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match="damaged"):
        SparseAdditiveRegressor.load(path)


@pytest.mark.parametrize(("attrs", "message"), [({"pacbayes_format": 99}, "newer"), ({}, "not saved by pacbayes")])
def test_a_newer_or_foreign_file_is_refused(attrs, message, path):
    xr.Dataset(attrs=attrs).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(ValueError, match=message):
        load_trace(path)


def test_format_3_keeps_its_pairs_and_its_noise():
    path = Path(__file__).parents[1] / "data" / "format_3.nc"
    loaded, expected = SparseAdditiveRegressor.load(path), pd.read_csv(path.with_suffix(".csv"))
    assert (loaded.family_, loaded.outliers_.tolist()) == ("gaussian+trimmed+spread", [5])
    assert diagnostics.interactions(loaded).loc[1, ["first", "second"]].tolist() == ["line", "a"]
    intervals = loaded.predict_interval(expected[loaded.feature_names_in_])
    np.testing.assert_allclose(intervals, expected[["new_lower", "new_upper"]], rtol=1e-9)


def test_format_4_keeps_its_classes_shapes_and_baseline():
    folder = Path(__file__).parents[1] / "data"
    expected, classifier = pd.read_csv(folder / "format_4.csv"), SparseAdditiveClassifier.load(folder / "format_4.nc")
    rows, survival = (
        expected[classifier.feature_names_in_],
        SparseAdditiveSurvival.load(folder / "format_4_survival.nc"),
    )
    assert classifier.sharpness_ == 1.42
    np.testing.assert_allclose(classifier.predict_proba(rows), expected[classifier.classes_], rtol=1e-9)
    np.testing.assert_allclose(survival.predict_survival_function(rows, 0.3), expected[["survival"]], rtol=1e-5)
