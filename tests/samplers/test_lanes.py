import numba
import numpy as np
import pytest

from pacbayes.samplers.lanes import LANES, aligned, load, store, total


@numba.njit
def transformed(source, target, count):
    values = load(source, 1, count)
    store(target, 2, count, min(max((2 - values) * values / 4 + values, -1), 0.5))
    return total(values)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 7, LANES, LANES + 3])
def test_lanes_compute_as_numpy_does_and_touch_nothing_past_their_count(dtype, count):
    source, target = np.arange(-8, 16, dtype=dtype) / 4, np.full(24, np.nan, dtype)
    values, expected = source[1 : 1 + min(count, LANES)], target.copy()
    expected[2 : 2 + values.size] = np.clip((2 - values) * values / 4 + values, -1, 0.5)
    assert transformed(source, target, count) == values.sum()
    np.testing.assert_array_equal(target, expected)


def test_a_strided_array_is_refused():
    with pytest.raises(numba.TypingError):
        transformed(np.zeros(64)[::2], np.zeros(32), LANES)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_aligned_arrays_start_on_a_cache_line(dtype):
    arrays = [aligned(size, np.zeros(1, dtype)) for size in range(1, 20)]
    assert [(array.size, array.dtype, array.ctypes.data % 64) for array in arrays] == [
        (size, dtype, 0) for size in range(1, 20)
    ]
