import numpy as np
import pytest
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter
from scipy.signal import lfilter

from pacbayes.models.denoising.local_fourier import LocalFourier
from pacbayes.models.denoising.noise import frequencies
from pacbayes.models.denoising.wavelets import ShiftedWavelets

WAVELETS = ["haar", "db2", "db3", "sym8"]
# The first halves at every level, the second at some, and the next two at none. The last is too long to be mirrored.
LENGTHS = [2048, 2048 + 64, 2051, 300, 10_001]


def white(n):
    return np.random.default_rng(0).standard_normal(n)


def frames(n):
    wavelets = [ShiftedWavelets(name, n.bit_length() - 4, n, float) for name in WAVELETS]
    return wavelets + [LocalFourier(width, n, float) for width in (32, 256)]


@pytest.mark.parametrize("n", LENGTHS)
def test_synthesis_undoes_analysis(n):
    for frame in frames(n):
        np.testing.assert_allclose(frame.synthesize(frame.analyze(white(n))), white(n), atol=1e-9)


@pytest.mark.parametrize("n", LENGTHS)
def test_keeping_every_coefficient_costs_each_sample_one_degree_of_freedom(n):
    for frame in frames(n):
        np.testing.assert_allclose(frame.spread(np.ones_like(frame.analyze(white(n))[0])), 1)
        np.testing.assert_allclose(frame.gather(np.ones(n)), 1)


@pytest.mark.parametrize("name", WAVELETS)
def test_thinned_wavelets_are_evenly_spread_among_all_shifts(name):
    n, levels = 1024, 7
    thinned, full = (ShiftedWavelets(name, levels, n, float, is_thinned=flag) for flag in (True, False))
    coarsest = thinned.analyze(white(n))[0, thinned.edges[1] : thinned.edges[2]]
    every_shift = full.analyze(white(n)).reshape(levels + 1, -1)[1]
    distances = np.abs(coarsest[:, None] - every_shift)
    assert coarsest.size == 16 * 2 * n // 2**levels
    assert distances.min(axis=1).max() < 1e-12
    if name != "haar":  # whose coefficients recur in the reflection
        assert np.diff(np.sort(distances.argmin(axis=1))).max() < 2 * 2**levels / 16


@pytest.mark.parametrize("name", WAVELETS)
def test_centred_details_are_the_wavelets_around_each_sample(name):
    spike = np.eye(1, 512, 250)[0]
    details = ShiftedWavelets(name, 3, 512, float, is_thinned=False).centred_details(spike)
    for level, (detail, (_, expected)) in enumerate(zip(details, pywt.swt(spike, name, 3)[::-1], strict=True)):
        np.testing.assert_allclose(np.sort(np.abs(detail)), np.sort(np.abs(expected)), atol=1e-12)
        assert abs(detail**2 @ np.arange(512) - 250) <= 2**level


@pytest.mark.parametrize("width", [32, 128, 256, 2048])
def test_local_fourier_coefficients_are_those_of_each_window(width):
    signal, hop = white(2051), width // 4
    window = np.sin(np.pi * (np.arange(width) + 0.5) / width) ** 2
    padded = np.pad(signal, (3 * hop, 3 * hop + -signal.size % hop), mode="symmetric")
    expected = np.fft.rfft(sliding_window_view(padded, width)[::hop] * window / np.linalg.norm(window)).T
    frame = LocalFourier(width, signal.size, float)
    np.testing.assert_allclose(frame.analyze(signal), [expected.real, expected.imag], atol=1e-12)
    energy = np.ascontiguousarray(np.abs(expected) ** 2)
    np.testing.assert_allclose(frame.local_energy(energy), uniform_filter(energy, (3, 7)))


@pytest.mark.parametrize("frame", [ShiftedWavelets("db2", 4, 2**16, float), LocalFourier(32, 2**16, float)])
def test_a_frame_knows_the_variance_of_coloured_noise(frame):
    energy = np.sum(frame.analyze(lfilter([0.8], [1, -0.6], white(2**16))) ** 2, axis=0)
    ratios = energy / frame.band_variances(0.64 / (1.36 - 1.2 * np.cos(frequencies(1))))
    # Each band holds at least 2**11 independent squares, so this is four standard errors.
    np.testing.assert_allclose([band.mean() for band in np.split(ratios.ravel(), frame.edges[1:-1])], 1, rtol=4 * 2**-5)
