import numpy as np
import pandas as pd
import pytest

from pacbayes.diagnostics import plot_estimate, plot_temperature_path, plot_weights
from pacbayes.models import Independent, ListEWA, ProjectionEWA, denoise

TRUTH = 5 * np.sin(np.arange(200) / 15)
Y = np.random.default_rng(0).normal(TRUTH)
# Matplotlib cannot draw this as a formula.
NAME = r"$\notamacro$ <b>"


def line(ax, label):
    (found,) = [line for line in ax.lines if line.get_label() == label]
    return found.get_xydata()


def test_a_signal_is_drawn_with_its_band_and_labels():
    result = denoise(pd.Series(Y, pd.Index(np.arange(200) / 2, name=NAME), name=NAME), 1)
    ax = plot_estimate(result, 0.8, truth=TRUTH, window=slice(50, 90))
    ax.figure.canvas.draw()
    np.testing.assert_allclose(line(ax, "estimate")[::2], np.c_[np.arange(200) / 2, result.estimate][50:90])
    np.testing.assert_allclose(line(ax, "truth")[::2, 1], TRUTH[50:90])
    (band,) = ax.collections
    assert band.get_label() == "80% band"
    assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(result.band(0.8)[1].iloc[50:90].max())
    assert "notamacro" in ax.get_xlabel()


def test_one_spike_in_a_long_signal_stays_visible():
    y = np.zeros(200_000)
    y[123_457] = 50
    post = ProjectionEWA(y, 1, prior=Independent(0.01))
    curve = line(plot_estimate(post), "estimate")
    assert len(curve) < 5000
    assert curve[curve[:, 1].argmax()] == pytest.approx([123_457, 50], rel=0.01)
    tops = np.array(plot_weights(post).collections[0].get_segments())[:, 1]
    assert tops[tops[:, 1] > 0.5] == pytest.approx(np.array([[123_457, 1]]), rel=0.01)


def test_an_image_gets_a_panel_for_each_layer():
    image = Y.reshape(10, 20)
    result = denoise(image, 1)
    data, estimate, width = (ax.images[0].get_array() for ax in plot_estimate(result))
    np.testing.assert_array_equal(data, image)
    np.testing.assert_array_equal(estimate, result.estimate)
    np.testing.assert_allclose(width, 1.96 * result.standard_error, rtol=1e-4)
    post = ProjectionEWA(image, 1, basis="haar")
    np.testing.assert_array_equal(plot_weights(post).images[0].get_array(), post.inclusion)


def test_a_frame_gets_a_panel_for_each_column():
    result = denoise(pd.DataFrame({"a": Y, "b": np.where(TRUTH > 4.9, np.nan, -Y)}), 1)
    axes = plot_estimate(result, window=slice(50))
    assert [ax.get_ylabel() for ax in axes] == ["a", "b"]
    np.testing.assert_allclose(line(axes[1], "estimate")[::2, 1], result.estimate["b"][:50])


def test_a_colour_image_is_drawn_in_colour():
    result = denoise(np.outer([1, 2, 3], Y).reshape(3, 10, 20), 1, channel_axis=0)
    _, estimate, width = (ax.images[0].get_array() for ax in plot_estimate(result))
    colours = np.moveaxis(result.estimate, 0, -1)
    np.testing.assert_allclose(estimate, (colours - colours.min()) / np.ptp(colours), atol=1e-9)
    assert width.shape == (10, 20)


def test_a_long_list_shows_its_heaviest_members_and_the_rest():
    post = ListEWA(Y, {f"{NAME} {k}": np.eye(200)[:, k] for k in range(30)}, 1)
    ax = plot_weights(post)
    ax.figure.canvas.draw()
    bars = [bar.get_width() for bar in ax.patches]
    assert (len(bars), bars[0], sum(bars)) == pytest.approx((21, post.weights.max(), 1))
    assert ax.get_yticklabels()[0].get_text().endswith(f" {post.weights.argmax()}")


def test_the_temperature_path_marks_the_lowest_risk_and_the_one_in_use():
    post = ProjectionEWA(2 * Y, 2, basis="dct")
    ax, risk = plot_temperature_path(post), post.temperature_path()["estimated_risk"]
    assert line(ax, "lowest")[0] == pytest.approx([float(risk.idxmin()) * 200 / 4, float(risk.min()) / 4])
    assert line(ax, "in use")[0] == pytest.approx([12, post.estimated_risk / 4])


@pytest.mark.parametrize("plot", [plot_estimate, plot_weights, plot_temperature_path])
def test_other_objects_are_refused(plot):
    with pytest.raises(TypeError, match=r"ProjectionEWA.*ndarray"):
        plot(Y)
