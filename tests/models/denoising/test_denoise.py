import numpy as np
import pandas as pd
import pytest
import pywt
import xarray as xr
from scipy import fft

from pacbayes.models import NoiseLevelWarning, ProjectionEWA, denoise, estimate_sigma

pytestmark = pytest.mark.filterwarnings("error")
both_modes = pytest.mark.parametrize("mode", ["tuned", "theorem"])
CLASSICS = ["Blocks", "Bumps", "HeaviSine", "Doppler"]


def demo(name, signal_to_noise, n=2048):
    """A demo signal, scaled for unit noise."""
    signal = pywt.data.demo_signal(name, None if name in ("Gabor", "sineoneoverx") else n).real
    return signal_to_noise * signal / signal.std()


def power_law(exponent, signal_to_noise, n=2048):
    signal = fft.idct(np.random.default_rng(0).normal(size=n) * np.arange(1, n + 1) ** (-exponent / 2))
    return signal_to_noise * signal / signal.std()


def noisy(truth, seed=1):
    return np.random.default_rng(seed).normal(truth)


def error(estimate, truth):
    return np.mean((estimate - truth) ** 2)


def coverage(result, truth, prob=0.95):
    lower, upper = result.band(prob)
    return np.mean((lower <= truth) & (truth <= upper))


def ideal_projection_risk(truth):
    """The risk of an oracle that sees the truth, and picks a wavelet and the coefficients to keep."""
    bases = ("haar", "db2", "sym8")
    return min(np.minimum(ProjectionEWA(truth, 1, basis=basis).coefficients ** 2, 1).mean() for basis in bases)


@pytest.mark.parametrize("name", CLASSICS)
def test_the_default_rivals_an_oracle(name):
    truth = demo(name, 7)
    losses = [error(denoise(noisy(truth, seed)).estimate, truth) for seed in range(10)]
    assert np.mean(losses) < 2 * ideal_projection_risk(truth)


def test_the_default_beats_a_wavelet_oracle_on_an_image():
    truth = pywt.data.camera()[100:356, 100:356] / 20
    result = denoise(noisy(truth))
    assert error(result.estimate, truth) < ideal_projection_risk(truth)
    assert 0.93 < coverage(result, truth) < 0.99


def test_a_random_walk_is_filtered_about_as_well_as_it_can_be():
    step, rng = 0.3, np.random.default_rng(2)
    truths = rng.normal(0, step, (10, 2048)).cumsum(axis=1)
    losses = [error(denoise(rng.normal(truth)).estimate, truth) for truth in truths]
    kalman_smoother = step / np.sqrt(step**2 + 4)
    assert np.mean(losses) < kalman_smoother + 4 * np.std(losses) / np.sqrt(len(losses))


@pytest.mark.parametrize("signal_to_noise", [3, 7])
@pytest.mark.parametrize("name", pywt.data.demo_signal("list"))
def test_no_demo_signal_is_made_worse(name, signal_to_noise):
    truth = demo(name, signal_to_noise)
    result = denoise(noisy(truth))
    assert error(result.estimate, truth) < error(result.y, truth)
    assert result.sigma == pytest.approx(1, abs=0.25)


@both_modes
@pytest.mark.parametrize("signal_to_noise", [3, 7])
def test_bands_cover_at_their_level(mode, signal_to_noise):
    truths = [demo(name, signal_to_noise) for name in CLASSICS]
    results = [(denoise(noisy(truth, seed), mode=mode), truth) for truth in truths for seed in range(5)]
    assert 0.93 < np.mean([coverage(result, truth) for result, truth in results]) < 0.99
    assert np.mean([coverage(result, truth, 0.5) for result, truth in results]) < 0.75


def test_noise_is_found_under_a_sloping_spectrum():
    estimates = [estimate_sigma(noisy(power_law(1.5, 3), seed)) for seed in range(10)]
    assert np.mean(estimates) == pytest.approx(1, abs=4 * np.std(estimates) / np.sqrt(10))


@pytest.mark.parametrize("name", ["Doppler", "HiSine", "LinChirp"])
def test_stretches_of_a_long_signal_show_its_noise(name):
    # The stretches hold 2**17 samples. If a quarter of them count, this is four standard errors.
    assert estimate_sigma(noisy(demo(name, 7, 2**19))) == pytest.approx(1, abs=4 * 2**-8)


@pytest.mark.parametrize(
    ("truth", "reason"),
    [
        (3 * noisy(np.zeros(2048), seed=5), "looks like white noise"),
        (power_law(1.5, 30), "rough"),
        (np.arange(12.0), "too few"),
    ],
    ids=["white", "rough", "short"],
)
def test_it_says_when_noise_cannot_be_told_from_signal(truth, reason):
    with pytest.warns(NoiseLevelWarning, match=f"{reason}.*Pass sigma="):
        result = denoise(noisy(truth))
    assert reason in repr(result)
    assert not denoise(noisy(truth), sigma=1).sigma_doubt


@both_modes
@pytest.mark.parametrize("shape", [(1,), (3,), (151,), (1502,), (301, 77), (1, 40), (200, 2), (8, 90)], ids=str)
def test_any_shape(shape, mode):
    truth = np.full(shape, 5.0)
    result = denoise(noisy(truth), 1, mode=mode)
    assert result.estimate.shape == result.standard_error.shape == shape
    assert np.isfinite(result.estimate).all()
    assert (result.standard_error > 0).all()
    if truth.size > 3:
        assert error(result.estimate, truth) < 0.25


@pytest.mark.parametrize("shape", [(40_000,), (700, 30)], ids=str)
def test_tiles_leave_no_seams(shape):
    truth = 30 * np.sin(np.indices(shape)[0] / 100)
    assert np.abs(denoise(noisy(truth), 1).estimate - truth).max() < 3


@both_modes
@pytest.mark.parametrize(
    "truth", [demo("Bumps", 5, 500), pywt.data.camera()[100:164, 200:250] / 20], ids=["1-D", "2-D"]
)
def test_the_result_follows_units_and_offset(truth, mode):
    plain, scaled = denoise(noisy(truth), mode=mode), denoise(1e-6 * noisy(truth) + 3, mode=mode)
    np.testing.assert_allclose(1e6 * (scaled.estimate - 3), plain.estimate, atol=1e-3)
    np.testing.assert_allclose(1e6 * scaled.standard_error, plain.standard_error, atol=1e-3)


def test_a_wild_value_spoils_nothing_else():
    truth = demo("HeaviSine", 5)
    truth[700] = 1e9
    assert error(denoise(noisy(truth)).estimate, truth) < 0.1


def test_integers_come_back_as_unclipped_floats():
    y = (100 + 8 * noisy(demo("Blocks", 4, 1000))).astype(np.uint8)
    np.testing.assert_array_equal(denoise(y).estimate, denoise(y.astype(float)).estimate, strict=True)
    assert denoise(np.array([-300, 70_000] * 20), 1).estimate[:2] == pytest.approx([-300, 70_000], abs=1)


def test_labels_are_kept(tmp_path):
    series = pd.Series(noisy(demo("Bumps", 5, 500)), pd.date_range("2020", periods=500, name="day"), name="flow")
    result = denoise(series)
    for part in (result.estimate, *result.band()):
        assert part.index.equals(series.index)
        assert part.name == "flow"
    result.to_xarray().to_netcdf(tmp_path / "saved.nc")
    xr.testing.assert_identical(xr.load_dataset(tmp_path / "saved.nc"), result.to_xarray())

    image = xr.DataArray(noisy(np.eye(20)), {"lat": np.arange(20) / 2, "lon": -np.arange(20)}, attrs={"units": "K"})
    estimate = denoise(image, 1).estimate
    xr.testing.assert_identical(estimate, image.copy(data=denoise(image.to_numpy(), 1).estimate))


@both_modes
@pytest.mark.parametrize(
    "y",
    [np.zeros(100), np.full(7, 3.5), np.repeat([0.0, 1.0], 75), np.zeros((9, 9)), np.tri(40)],
    ids=["zeros", "constant", "step", "blank image", "edge"],
)
def test_noiseless_input_comes_back(y, mode):
    result = denoise(y, mode=mode)
    np.testing.assert_array_equal(result.estimate, y)
    np.testing.assert_array_equal(result.band(), [y, y])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, np.nan, 3], {"mode": "theorem"}, "NaN.*only the default"),
        (pd.DataFrame({"a": [1, 2], "b": [None, None]}, dtype="Int64"), {}, "signal b has only NaN"),
        ([1, np.inf], {}, "infinite"),
        ([], {}, "non-empty"),
        (np.ones((4, 4, 3)), {}, "channels"),
        ([1j, 2], {}, "real and imaginary"),
        (["a", "b"], {}, "array of numbers"),
        ([1, 2], {"sigma": -1}, "sigma must be a finite number ≥ 0"),
        ([1, 2], {"sigma": np.nan}, "sigma must be a finite number ≥ 0"),
        ([1, 2], {"sigma": [1, 2, 3]}, "does not match"),
        ([1, 2], {"sigma": [1, -2]}, "finite number ≥ 0"),
        ([1, 2], {"noise": "pink"}, "noise must be one of"),
        ([1, 2], {"axis": "time"}, "not an axis"),
        (np.ones((4, 4)), {"axis": 0, "channel_axis": 0}, "different axes"),
        ([1, 2], {"mode": "fast"}, "'tuned' or 'theorem'"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(ValueError, match=message):
        denoise(y, **options)


def test_only_the_theorem_mode_with_a_known_sigma_claims_the_bound():
    truth = demo("Doppler", 5, 512)
    covered = denoise(noisy(truth), 1, mode="theorem")
    assert (covered.mode, covered.covered_by_theorem) == ("theorem", True)
    assert error(covered.estimate, truth) < covered.oracle_bound(truth, eta=0.5) < covered.oracle_bound(truth)
    for result in (denoise(noisy(truth), 1), denoise(noisy(truth), mode="theorem")):
        assert "does not apply" in result._repr_html_()
        with pytest.raises(ValueError, match="covers only"):
            result.oracle_bound(truth)
