"""Padding, gaps, ends, labels and stacks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import pywt
import xarray as xr

from pacbayes.models import NoiseLevelWarning, denoise

pytestmark = pytest.mark.filterwarnings("error")
N = 2048
DOPPLER = pywt.data.demo_signal("Doppler", N) / pywt.data.demo_signal("Doppler", N).std()
NOISE = np.random.default_rng(0).standard_normal(N)
Y = DOPPLER + 0.2 * NOISE
CAMERA = pywt.data.camera()[::4, ::4].astype(float)
IMAGE = np.random.default_rng(1).normal(CAMERA, 20)
KEPT = np.delete(np.arange(400), [7, 90, 91, 92, 250])


def error(estimate, truth):
    return np.mean((np.asarray(estimate) - truth) ** 2)


def covered(result, truth):
    return np.abs(result.estimate - truth) <= 1.96 * result.standard_error


@pytest.mark.parametrize(("y", "width"), [(Y, (50, 20_000)), (IMAGE, 100), (IMAGE, 1)], ids=["zeros", "frame", "line"])
def test_padding_changes_nothing(y, width):
    result = denoise(np.pad(y, width))
    np.testing.assert_allclose(result.estimate, np.pad(denoise(y).estimate, width), atol=1e-6)
    assert result.noise_level.flat[0] == 0


def test_saturation_does_not_lower_the_noise_level():
    result = denoise(np.minimum(Y, 0.9))
    assert result.sigma == pytest.approx(0.2, rel=0.15)
    assert error(result.estimate, np.minimum(DOPPLER, 0.9)) < 0.2 * 0.2**2


def test_a_round_field_of_view():
    inside = np.hypot(*np.indices(CAMERA.shape) - 64) < 45
    truth = 100 + 80 * np.sin(np.indices(CAMERA.shape).sum(axis=0) / 9)
    result = denoise(inside * (truth + IMAGE - CAMERA))
    assert result.sigma == pytest.approx(20, rel=0.15)
    assert error(result.estimate[inside], truth[inside]) < 0.2 * 20**2


def test_gaps_are_filled_and_the_band_is_wider_there():
    missing = np.random.default_rng(2).random(N) < 0.05
    missing[1500:1530] = True
    result = denoise(np.ma.array(Y, mask=missing))
    assert error(result.estimate, DOPPLER) < 0.2 * 0.2**2
    assert result.standard_error[1515] > result.standard_error[1650]
    assert covered(result, DOPPLER)[missing].mean() > 0.85
    np.testing.assert_array_equal(np.isnan(result.y), missing)


def test_an_oscillation_is_carried_across_a_gap():
    tone = np.sin(0.7 * np.arange(N))
    y = tone + 0.2 * NOISE
    y[1000:1040] = np.nan
    assert error(denoise(y).estimate[1000:1040], tone[1000:1040]) < 0.2**2


@pytest.mark.parametrize("gap", [np.s_[900:1200], np.s_[-100:]], ids=["inside", "at the end"])
def test_the_band_admits_what_a_long_gap_hides(gap):
    y = Y.copy()
    y[gap] = np.nan
    assert covered(denoise(y), DOPPLER)[gap].mean() > 0.8


def test_dead_pixels_and_a_hole():
    missing = np.random.default_rng(3).random(CAMERA.shape) < 0.1
    missing[10:25, 90:110] = True
    result = denoise(np.where(missing, np.nan, IMAGE))
    assert result.sigma == pytest.approx(20, rel=0.1)
    assert error(result.estimate, CAMERA) < 0.4 * 20**2
    assert covered(result, CAMERA)[missing].mean() > 0.9


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-03-20", periods=400, freq="h", tz="Europe/Paris"),
        pd.date_range("2020", periods=400, tz="Europe/Paris"),
        pd.date_range("2020", periods=400, freq="min")[::-1],
        pd.bdate_range("2020", periods=400),
        pd.date_range("1980", periods=400, freq="MS"),
        pd.date_range("1900", periods=400, freq="QE"),
        pd.period_range("1980", periods=400, freq="M"),
        pd.timedelta_range(0, periods=400, freq="20ms"),
    ],
    ids=lambda index: index.freqstr,
)
def test_missing_stamps_are_gaps(index):
    result = denoise(pd.Series(Y[-400:], index).iloc[KEPT], 0.2)
    assert list(result.estimate.index) == list(index)
    np.testing.assert_array_equal(result.estimate, denoise(pd.Series(Y[-400:])[KEPT].reindex(range(400)), 0.2).estimate)


def test_skipped_numbers_are_gaps_too_but_are_not_added():
    series = pd.Series(Y[-400:], np.arange(400) / 360).iloc[KEPT]
    expected = denoise(series.reindex(np.arange(400) / 360).to_numpy(), 0.2).estimate[KEPT]
    pd.testing.assert_series_equal(denoise(series, 0.2).estimate, pd.Series(expected, series.index))


@pytest.mark.parametrize(
    ("index", "cause"),
    [
        (np.geomspace(1, 3, 100), "uneven.*not multiples"),
        (pd.to_datetime(np.random.default_rng(4).exponential(1e9, 100).cumsum()), "uneven"),
        (np.arange(100) ** 2, "uneven.*empty"),
        (pd.date_range("2020", periods=50).repeat(2), "repeats"),
        (pd.date_range("2020", periods=100)[np.r_[1, 0, 2:100]], "not sorted"),
    ],
)
def test_an_uneven_index_is_refused(index, cause):
    with pytest.raises(ValueError, match=cause):
        denoise(pd.Series(Y[:100], index))


def test_the_columns_of_a_frame_are_separate_signals():
    frame = pd.DataFrame({"a": Y, "b": 1000 * Y[::-1], "c": 20.0})
    result = denoise(frame)
    pd.testing.assert_frame_equal(result.estimate, frame.apply(lambda column: denoise(column).estimate))
    assert result.sigma.to_dict() == pytest.approx({"a": 0.2, "b": 200, "c": 0}, rel=0.1)
    np.testing.assert_array_equal(denoise(pl.DataFrame(frame.to_dict("list"))).estimate, result.estimate)
    assert list(denoise(frame, pd.Series({"c": 0, "b": 200, "a": 0.2})).sigma) == [0.2, 200, 0]


def test_a_stack_along_a_named_dimension(tmp_path):
    stack = xr.DataArray(Y.reshape(2, 2, 512).transpose(0, 2, 1), {"site": ["x", "y"]}, ["site", "time", "depth"])
    result = denoise(stack, 0.2, axis="time")
    xr.testing.assert_identical(result.estimate[1, :, 0], denoise(stack[1, :, 0], 0.2).estimate)
    assert result.noise.dims == ("site", "depth")
    result.to_xarray().to_netcdf(tmp_path / "saved.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "saved.nc"), result.to_xarray())


@pytest.mark.parametrize("n", [8, 16, 31])
@pytest.mark.parametrize("power", [1, 2])
def test_a_short_steep_signal_is_not_made_worse(n, power):
    truth = 3.0 * np.arange(n) ** power
    y = truth + 0.3 * NOISE[: 30 * n].reshape(30, n)
    with pytest.warns(NoiseLevelWarning, match="too few"):
        assert error(denoise(y, axis=1).estimate, truth) < 1.05 * error(y, truth)


def test_a_short_clean_step_comes_back():
    with pytest.warns(NoiseLevelWarning, match="too few"):
        np.testing.assert_array_equal(denoise([0, 0, 0, 1, 1]).estimate, [0, 0, 0, 1, 1])


def test_the_band_holds_at_the_ends():
    truths = np.outer(np.linspace(-1, 1, 40), np.arange(200) / 4)
    result = denoise(np.random.default_rng(5).normal(truths), 1, axis=1)
    assert covered(result, truths)[:, [0, -1]].mean() > 0.85
