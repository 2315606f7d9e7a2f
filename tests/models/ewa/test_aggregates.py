import numpy as np
import pandas as pd
import pytest
import pywt
import xarray as xr
from scipy.special import expit, logsumexp

from pacbayes.models import Independent, ListEWA, MarkovTree, ProjectionEWA, wavelet_tree

RNG = np.random.default_rng(0)
Y = RNG.normal(size=12) * 2
X = RNG.normal(size=(12, 3))
SETS = [[], [0], [0, 1], [1, 2]]


@pytest.mark.parametrize("basis", ["identity", "dct", "haar", "sym8", pywt.Wavelet("coif2")], ids=str)
@pytest.mark.parametrize("shape", [(1,), (3,), (151,), (1502,), (301, 77), (1, 9)], ids=str)
def test_a_basis_is_orthonormal_at_any_shape(basis, shape):
    first, second = np.random.default_rng(1).normal(size=(2, *shape))
    post = ProjectionEWA(first, 1, basis=basis, prior=Independent(1.0))
    assert post.inclusion.shape == post.coefficients.shape == shape
    assert np.vdot(post.coefficients, post.basis.analyze(second)) == pytest.approx(np.vdot(first, second), abs=1e-7)
    np.testing.assert_allclose(post.aggregate, first, atol=1e-9)


def test_wavelets_are_those_of_pywavelets_and_hold_a_constant_in_one_coefficient():
    y = np.random.default_rng(2).normal(size=64)
    np.testing.assert_allclose(
        ProjectionEWA(y, 1, basis="haar").coefficients, np.concatenate(pywt.wavedec(y, "haar")), atol=1e-12
    )
    constant = ProjectionEWA(np.ones((31, 13)), 1, basis="db2").coefficients.ravel()
    np.testing.assert_allclose(constant, np.sqrt(31 * 13) * np.eye(1, 31 * 13)[0], atol=1e-12)


def test_a_wavelet_lies_under_its_parent():
    basis = ProjectionEWA(np.zeros((8, 8)), 1, basis="haar").basis
    supports = np.array([np.abs(basis.synthesize(atom.reshape(8, 8))) > 1e-9 for atom in np.eye(64)])
    parent = wavelet_tree((8, 8))
    assert (supports[1:] <= supports[parent[1:]]).all()
    assert (supports[4:8].sum(axis=(1, 2)) * 4 == supports[parent[4:8]].sum(axis=(1, 2))).all()


def test_a_matrix_basis_rotates_the_problem():
    rotation = np.linalg.qr(np.random.default_rng(3).normal(size=(12, 12))).Q
    rotated, plain = ProjectionEWA(rotation @ Y, 1, basis=rotation), ProjectionEWA(Y, 1)
    np.testing.assert_allclose(rotated.aggregate, rotation @ plain.aggregate)
    assert rotated.log_normalizer == pytest.approx(plain.log_normalizer)


def test_defaults_follow_the_units():
    np.testing.assert_allclose(ProjectionEWA(1e6 * Y, 1e6).inclusion, ProjectionEWA(Y, 1).inclusion)


def test_named_weights():
    settings = {"sigma": 1, "prior": Independent()}
    np.testing.assert_allclose(ProjectionEWA.leung_barron(Y, **settings).inclusion, expit((Y**2 - 2) / 4))
    np.testing.assert_allclose(ProjectionEWA.dai(Y, **settings).inclusion, expit((Y**2 - 4) / 20))
    np.testing.assert_array_equal(ProjectionEWA.model_selection(Y, **settings).inclusion, Y**2 > 2)


def test_stein_risk():
    post, subset = ProjectionEWA(Y, 0.7, basis="dct"), np.arange(12) < 5
    assert post.stein_risk(subset) == pytest.approx(np.mean((Y - post.project(subset)) ** 2) + 0.49 * (10 / 12 - 1))


@pytest.mark.parametrize(
    "make",
    [
        lambda y: ProjectionEWA(y, 0.8, temperature=0.2, basis="dct"),
        lambda y: ProjectionEWA(y, 0.8, temperature=0.2, basis="db2", prior=MarkovTree(wavelet_tree(12))),
        lambda y: ListEWA.from_columns(y, X, SETS, 0.8, temperature=0.2),
    ],
)
def test_degrees_of_freedom_are_the_divergence(make):
    slopes = [(make(Y + step).aggregate - make(Y - step).aggregate) / 2e-6 for step in 1e-6 * np.eye(12)]
    assert make(Y).degrees_of_freedom == pytest.approx(np.trace(slopes), rel=1e-6)


def test_the_path_of_estimated_risks_is_unbiased():
    rng = np.random.default_rng(4)
    truth = np.r_[np.full(20, 4.0), np.zeros(180)]
    errors = []
    for _ in range(150):
        post = ProjectionEWA(rng.normal(truth), 1, prior=Independent(0.1))
        path = post.temperature_path([2 / 200, 20 / 200])
        losses = [np.mean((post.with_temperature(t).aggregate - truth) ** 2) for t in path.temperature.values]
        errors.append(path.estimated_risk.values - losses)
    assert np.all(np.abs(np.mean(errors, axis=0)) < 4 * np.std(errors, axis=0) / np.sqrt(len(errors)))


def test_a_list_of_least_squares_fits():
    prior = np.array([1, 2, 0, 5]) / 8
    post = ListEWA.from_columns(Y, X, SETS, 1.5, temperature=0.4, penalty=0.1, prior=8 * prior)
    fits = np.array([X[:, columns] @ np.linalg.lstsq(X[:, columns], Y)[0] for columns in SETS])
    ranks = np.array([0, 1, 2, 2])
    risks = np.mean((Y - fits) ** 2, axis=1) + 1.5**2 * (2 * ranks / 12 - 1)
    log_normalizer = logsumexp(-(risks + 0.1 * ranks) / 0.4, b=prior)
    weights = prior * np.exp(-(risks + 0.1 * ranks) / 0.4 - log_normalizer)
    np.testing.assert_allclose(post.stein_risks, risks)
    np.testing.assert_allclose(post.weights, weights)
    np.testing.assert_allclose(post.aggregate, weights @ fits)
    assert post.log_normalizer == pytest.approx(log_normalizer)


def test_an_aggregate_of_regressions_predicts():
    post = ListEWA.from_columns(Y, X, SETS, 1.5)
    slopes = [np.linalg.lstsq(X * np.isin(range(X.shape[1]), columns), Y)[0] for columns in SETS]
    np.testing.assert_allclose(post.coefficients, post.weights @ np.array(slopes), atol=1e-12)
    np.testing.assert_allclose(post.predict(X), post.aggregate)
    np.testing.assert_allclose(post.predict(2 * X[:3]), 2 * post.aggregate[:3])


def test_new_rows_are_read_by_name():
    table = pd.DataFrame(X, columns=list("abc")).assign(copy=X[:, 0], note="unused")
    post = ListEWA.from_columns(Y, table, [["a", "copy"], ["a", "copy", "b"]], 1.5)
    assert post.coefficients["a"] == pytest.approx(post.coefficients["copy"])
    new = table[["b", "copy", "a"]].iloc[[5, 2]]
    pd.testing.assert_series_equal(post.predict(new), pd.Series(post.aggregate[[5, 2]], [5, 2]))
    for bad, message in [(new[["a", "copy"]], "one column 'b'"), (new.assign(b=np.nan), "'b'.*missing"), (X, "shape")]:
        with pytest.raises(ValueError, match=message):
            post.predict(bad)
    with pytest.raises(ValueError, match="from_columns"):
        ListEWA(Y, [X], 1).predict(X)


def test_sigma_comes_from_the_largest_member():
    (squares,) = np.linalg.lstsq(X, Y)[1]
    assert ListEWA.from_columns(Y, X, [[0], [0, 1, 2], [1, 2]]).sigma == pytest.approx(np.sqrt(squares / 9))
    with pytest.raises(ValueError, match="Pass sigma"):
        ListEWA.from_columns(Y, np.eye(12), [range(12)])


def test_a_design_counts_by_its_span():
    designs = [X, X * [1e-6, 1, 1e6], np.c_[X, X.sum(axis=1)], X @ np.linalg.pinv(X)]
    np.testing.assert_allclose(ListEWA(Y, designs, 1).weights, 0.25)


@pytest.mark.parametrize("make", [ProjectionEWA, lambda y, sigma: ListEWA.from_columns(y, X, SETS, sigma)])
def test_labelled_results_survive_netcdf(make, tmp_path):
    y = pd.Series(Y, pd.date_range("2020", periods=12, name="day", tz="UTC"))
    post = make(y, 1.0)
    assert post.aggregate.index.equals(y.index)
    for dataset in (post.to_xarray(), post.temperature_path()):
        dataset.to_netcdf(tmp_path / "saved.nc")
        xr.testing.assert_identical(xr.load_dataset(tmp_path / "saved.nc"), dataset)
    assert post.to_xarray()["aggregate"].dims == ("day",)


def test_display_escapes_names():
    post = ListEWA(Y, {"<b>$x$": X}, 1)
    assert "<b>$x$" in repr(post)
    assert "&lt;b&gt;$x$" in post._repr_html_()
    assert "12 σ²/n" in repr(ProjectionEWA(Y, 3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"basis": "bior2.2"}, "not orthogonal.*'sym'"),
        ({"basis": "dmey"}, "not orthogonal"),
        ({"basis": "fourier"}, "Unknown basis"),
        ({"basis": np.ones((12, 12))}, "not orthonormal"),
        ({"basis": np.eye(3)}, r"shape \(12, 12\)"),
        ({"temperature": -1}, "temperature must be"),
        ({"penalty": np.inf}, "penalty must be"),
        ({"sigma": 0}, "sigma must be"),
        ({"sigma": 1e-90}, "units of y"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        ProjectionEWA(Y, **{"sigma": 1} | settings)
