import numpy as np
import pymc as pm
import pytest
from exact import sample
from fits import problem, quick_fit, truth
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveClassifier, SparseAdditiveRegressor, Splines, UniformBall
from pacbayes.models.additive import fitting
from pacbayes.models.additive.trace import read_posterior

X, y = problem()
SHORT = {"draws": 40, "tune": 40, "chains": 2, "n_jobs": 1}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([SparseAdditiveRegressor(**SHORT), SparseAdditiveClassifier(**SHORT)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("error")
def test_a_healthy_default_fit_is_silent_and_right(capsys):
    fit = SparseAdditiveRegressor(random_state=0, progressbar=False).fit(X, y)
    assert (fit.inclusion_ > 0.5).tolist() == [True, True] + [False] * 6
    new = problem(500, seed=1)[0]
    assert np.std(fit.predict(new) - truth(new)) < 0.1
    assert not capsys.readouterr().out


def test_the_trace_is_the_one_that_pymc_gives():
    fit = quick_fit(X, y)
    with fit.model_:
        theirs = sample(20, tune=20)
        recomputed = pm.compute_deterministics(fit.idata_["posterior"].dataset, progressbar=False)
    for group in ("posterior", "sample_stats", "observed_data", "constant_data"):
        assert {name: data.dims for name, data in fit.idata_[group].items()} == {
            name: data.dims for name, data in theirs[group].items() if name != "y_data"
        }
    for name in ("mu", "risk", "size"):
        np.testing.assert_allclose(fit.idata_["posterior"][name], recomputed[name], atol=1e-9)


def test_the_mean_and_the_gibbs_estimator_come_from_the_draws():
    fit = quick_fit(X, y)
    draws = fit.idata_["posterior"]["mu"].to_numpy().reshape(-1, len(X))
    np.testing.assert_allclose(fit.predict(X), draws.mean(axis=0))
    assert np.isclose(draws, fit.predict(X, estimator="gibbs")).all(axis=1).sum() == 1
    inside = (draws[..., None] > fit.predict_interval(X, 0.8, kind="mean")).mean(axis=0)
    np.testing.assert_allclose(inside, np.tile([0.9, 0.1], (len(X), 1)), atol=0.006)


def test_a_short_run_warns_once():
    with pytest.warns(ConvergenceWarning, match="not converged.*diagnostics.check") as caught:
        SparseAdditiveRegressor(**SHORT).fit(X, y)
    assert len(caught) == 1


def test_a_fixed_delta_warns_of_its_intervals():
    with pytest.warns(UserWarning, match="follows delta"):
        quick_fit(X, y, delta=10).predict_interval(X)


@pytest.mark.parametrize(("options", "limit"), [({"max_size": 1}, "cap of 1"), ({"prior": UniformBall(0.5)}, "radius")])
def test_a_limit_that_the_user_set_is_reported(options, limit):
    with pytest.warns(ConvergenceWarning, match=limit):
        SparseAdditiveRegressor(**SHORT, **options, random_state=0).fit(X, y)


def test_the_cap_is_raised_when_it_binds(caplog):
    rng = np.random.default_rng(0)
    table = rng.normal(size=(400, 90))
    with caplog.at_level("INFO", "pymc"):
        fit = quick_fit(table, table[:, :60].sum(axis=1) + rng.normal(size=400), draws=50)
    assert "max_size=100" in caplog.text
    assert fit.inclusion_[:60].min() == 1


@pytest.mark.parametrize("frequency", [17, 30], ids=["partly within reach", "out of reach"])
def test_the_dictionary_is_enlarged_when_it_binds(frequency, caplog):
    table, noisy = problem(400)
    wiggly = np.sin(frequency * table.a)
    with caplog.at_level("INFO", "pymc"):
        fit = quick_fit(table, noisy + wiggly)
    assert "too few for 'a'" in caplog.text
    assert np.std(fit.predict(table) - truth(table) - wiggly) < 0.15
    assert not diagnostics.check(quick_fit(table, noisy + wiggly, dictionary=Splines(12))).ok


@pytest.mark.parametrize("options", [{"delta": 1}, {"max_size": 1}])
def test_the_dictionary_is_not_blamed_for_other_limits(options):
    fit = quick_fit(*problem(1000), dictionary=Splines(12), **options)
    assert "dictionary" not in diagnostics.check(fit).failed


@pytest.mark.parametrize("options", [{"draws": 0}, {"tune": -1}, {"chains": 1.5}, {"max_thin": 0}, {"max_time": -1}])
def test_bad_arguments_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SparseAdditiveRegressor(**options).fit(X, y)


def test_names_stay_text_in_the_notebook_display():
    html = quick_fit(X.rename(columns={"wave": "<b>$"}), y, forced=["<b>$"])._repr_html_()
    assert "&lt;b&gt;$" in html
    assert "<b>" not in html


@pytest.mark.slow
def test_intervals_and_inclusion_are_calibrated():
    covered, is_true = [], []
    for rng in np.random.default_rng(0).spawn(30):
        table = rng.uniform(-1, 1, (1150, 300))
        effects = [np.sin(3 * table[:, 0]), table[:, 1] ** 2, table[:, 2], 0.3 * np.exp(table[:, 3]), table[:, 4] / 4]
        response = sum(effects) + rng.normal(0, 0.5, len(table))
        fit = quick_fit(table[:150], response[:150], draws=500)
        lower, upper = fit.predict_interval(table[150:]).T
        covered.append(np.mean((lower < response[150:]) & (response[150:] < upper)))
        is_true.extend(np.flatnonzero(fit.inclusion_ > 0.9) < 5)
    assert 0.87 < np.mean(covered) < 0.93
    assert len(is_true) > 60
    assert np.mean(is_true) >= 0.9


def test_max_time_returns_what_there_is_and_says_so():
    with pytest.warns(ConvergenceWarning, match="max_time"):
        fit = SparseAdditiveRegressor(draws=10**7, max_time=0.3, random_state=0, progressbar=False).fit(X, y)
    assert 4 <= fit.idata_["posterior"].sizes["draw"] < 10**6
    assert "time" in diagnostics.check(fit).failed
    assert np.isfinite(fit.predict_interval(X)).all()


def test_a_default_fit_stops_at_its_budget_whatever_the_clock(monkeypatch):
    monkeypatch.setattr(fitting, "_FIT_SECONDS", 1e-3)
    with pytest.warns(ConvergenceWarning, match="stopped after"):
        one, other = (SparseAdditiveRegressor(random_state=0, n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert one.idata_.equals(other.idata_)


def test_the_warning_is_made_of_the_findings_that_fail():
    with pytest.warns(ConvergenceWarning) as caught:
        fit = SparseAdditiveRegressor(**SHORT, max_size=1, random_state=0).fit(X, y)
    for finding in diagnostics.check(fit).findings:
        assert (finding.message in str(caught[0].message)) != finding.passed


def test_only_the_column_that_needs_more_functions_gets_them():
    table, noisy = problem(600)
    layout = read_posterior(quick_fit(table, noisy + np.sin(90 * table.a))).term.design.layout
    assert layout[2, 2] > 57
    assert np.delete(layout[:, 2], 2).tolist() == [12] * 7
