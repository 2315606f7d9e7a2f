"""Several classes, with an order and without."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from exact import sample
from fits import misfit, problem, quick_fit, truth
from scipy.special import expit, softmax
from sklearn.metrics import log_loss

from pacbayes import diagnostics
from pacbayes.models import GaussianSlab, SparseAdditiveClassifier, SparseAdditiveRegressor, UniformBall, set_data

X, NEW = problem(500)[0].iloc[:, :4], problem(1000, seed=1)[0].iloc[:, :4]
X = X.assign(a=X.a.mask(X.index % 9 == 0), b=np.where(X.b > 0, "$x$", "y"))
NEW = NEW.assign(b="y")
NAMES = np.array(["oak", "ash", "elm"])


def chances(X):
    """`wave` sets oak apart, and `line` elm."""
    return softmax(np.column_stack([3 * np.sin(3 * X.wave), 0 * X.line, 3 * X.line]), axis=1)


CODES = np.random.default_rng(0).multinomial(1, chances(X)).argmax(axis=1)
LATENT = 2 * truth(X).to_numpy() + np.random.default_rng(0).logistic(size=len(X))
GRADES = pd.cut(LATENT, [-np.inf, -1.5, 0, 2, np.inf], labels=["poor", "fair", "good", "best"])


def classify(X, y, *beside, **options):
    return quick_fit(X, y, *beside, estimator=SparseAdditiveClassifier, **options)


@pytest.fixture(scope="module")
def fit():
    return classify(X, NAMES[CODES])


def test_three_classes_and_which_of_them_a_column_separates(fit):
    assert fit.classes_.tolist() == ["ash", "elm", "oak"]
    assert np.abs(fit.predict_proba(NEW) - chances(NEW)[:, [1, 2, 0]]).mean() < 0.04
    assert (fit.inclusion_ > 0.9).tolist() == [True, True, False, False]
    assert fit.feature_importances_[:2].sum() > 0.9
    lower, upper = np.moveaxis(fit.predict_interval(NEW), -1, 0)
    assert ((lower < fit.predict_proba(NEW)) & (fit.predict_proba(NEW) < upper)).all()
    found = diagnostics.separation(fit).query("effect > 0.8 and probability > 0.99")
    assert set(found[["first", "second"]].itertuples(name=None)) == {
        ("wave", "ash", "oak"),
        ("wave", "elm", "oak"),
        ("line", "ash", "elm"),
        ("line", "elm", "oak"),
    }
    slopes = diagnostics.effects(fit, ["line"], reference="ash").set_index("class")
    assert slopes.slope_lower["elm"] < 3 < slopes.slope_upper["elm"]
    assert abs(slopes.slope["oak"]) < 0.6


def test_the_draws_do_not_depend_on_the_labels_names_or_order(fit):
    renamed = classify(X, np.array([5, 70, -3])[CODES])
    np.testing.assert_allclose(renamed.predict_proba(NEW)[:, [2, 0, 1]], fit.predict_proba(NEW), atol=1e-12)


def test_each_summary_has_a_part_for_each_class(fit, tmp_path):
    predicted, shares = diagnostics.predict(fit, NEW.head()), diagnostics.contributions(fit, NEW.head())
    np.testing.assert_allclose(predicted["mean"].unstack("class"), fit.predict_proba(NEW.head()))
    draws = np.log(diagnostics.predict_draws(fit, NEW.head()))
    np.testing.assert_allclose(
        shares.sum(axis=1).unstack("class"), (draws - draws.mean("class")).mean(["chain", "draw"])
    )
    np.testing.assert_allclose(diagnostics.curve(fit, "wave", scale="response")["mean"].unstack("class").sum(axis=1), 1)
    np.testing.assert_allclose(diagnostics.coefficients(fit).sum("class"), 0, atol=1e-12)
    assert set(diagnostics.credible_sets(fit).covariates) == {("wave",), ("line",)}
    assert diagnostics.to_arviz(fit)["log_likelihood"]["y"].mean() > -0.7
    assert "multinomial" in str(fit)
    fit.save(tmp_path / "fit.nc")
    loaded = SparseAdditiveClassifier.load(tmp_path / "fit.nc")
    np.testing.assert_array_equal(loaded.predict_proba(NEW), fit.predict_proba(NEW))
    assert loaded.idata_["posterior"].equals(fit.idata_["posterior"])


def test_plots_of_several_classes(fit):
    panels = diagnostics.plot_components(fit, ["wave", "a", "b"])
    assert [text.get_text() for text in panels["wave"].figure.legends[0].texts] == ["ash", "elm", "oak"]
    assert [label.get_text() for label in diagnostics.plot_ppc(fit).get_xticklabels()] == ["ash", "elm", "oak"]
    assert diagnostics.plot_interaction(fit, "wave", "b", label="oak").lines
    with pytest.raises(ValueError, match="Pass `label=` with one of the classes"):
        diagnostics.plot_interaction(fit, "wave", "b")
    plt.close("all")


def test_an_offset_has_a_column_for_each_class():
    known = np.log(chances(X))
    fit = classify(X, CODES, None, known)
    assert fit.inclusion_.max() < 0.5
    assert np.abs(fit.predict_proba(X, offset=known) - chances(X)).mean() < 0.03


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["separable", "two rows"])
@pytest.mark.slow
def test_hard_classes_converge(kind):
    labels = np.digitize(X.line, [-0.3, 0.4]) if kind == "separable" else np.where(X.index < 2, 3, CODES)
    fit = SparseAdditiveClassifier(random_state=0).fit(X[:150], labels[:150])
    assert np.isfinite(np.log(fit.predict_proba(NEW))).all()
    assert fit.score(X, labels) > (0.95 if kind == "separable" else 0.65)


@pytest.mark.slow
def test_the_ready_model_predicts_classes_at_new_rows(fit):
    with fit.model_:
        trace = sample(200)
        set_data(NEW)
        drawn = pm.sample_posterior_predictive(trace, predictions=True, progressbar=False, random_seed=0)[
            "predictions"
        ]["y"]
        set_data(X, NAMES[CODES])
    assert np.abs((drawn == 2).mean(["chain", "draw"]) - chances(NEW)[:, 0]).mean() < 0.06


def test_ordered_classes(tmp_path):
    fit = classify(X, pd.Series(GRADES), family="ordinal")
    assert fit.classes_.tolist() == ["poor", "fair", "good", "best"]
    below = expit(np.array([-1.5, 0, 2]) - 2 * truth(NEW).to_numpy()[:, None])
    assert np.abs(fit.predict_proba(NEW).cumsum(axis=1)[:, :3] - below).mean() < 0.04
    cutpoints = fit.idata_["posterior"]["cutpoints"].mean(["chain", "draw"])
    np.testing.assert_allclose(cutpoints + 2 * truth(X).mean(), [-1.5, 0, 2], atol=0.35)
    assert "odds_ratio" in diagnostics.effects(fit)
    assert not misfit(fit)
    fit.save(tmp_path / "fit.nc")
    assert (SparseAdditiveClassifier.load(tmp_path / "fit.nc").predict(NEW) == fit.predict(NEW)).all()

    values = np.array([0.5, 1, 2, 10])
    numbers = quick_fit(X, values[GRADES.codes], family="ordinal")
    np.testing.assert_allclose(numbers.predict(NEW), numbers.predict_proba(NEW) @ values)
    assert np.isin(numbers.predict_interval(NEW), values).all()


def test_check_names_odds_that_are_not_proportional():
    spread_out = np.digitize(LATENT * np.exp(1.2 * X.a.fillna(0)), [-1.5, 0, 2])
    assert "'a' differs between the lower classes and the higher" in misfit(classify(X, spread_out, family="ordinal"))


def test_check_names_a_link_that_does_not_suit_several_classes(fit):
    assert not misfit(fit)
    bent = classify(
        X, np.digitize(X.line + 0.1 * X.wave, [-0.8, -0.3, 0.3]) % 3, shapes={"line": "linear"}, interactions=False
    )
    assert "the share of class" in misfit(bent)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: classify(X, NAMES[CODES], family="ordinal"), "with no order"),
        (lambda: classify(X, CODES, None, np.zeros(len(X))), "a column for each class"),
        (lambda: classify(X, CODES, prior=UniformBall(5)), "order of the classes"),
        (lambda: classify(X, CODES, family="poisson"), "'auto' or 'ordinal'"),
        (lambda: SparseAdditiveRegressor(family="multinomial").fit(X, CODES), "use SparseAdditiveClassifier"),
    ],
)
def test_unsuitable_classes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("count", [2, 3])
def test_classes_that_lie_far_apart_get_bolder_probabilities(count):
    rng = np.random.default_rng(count)
    labels = rng.integers(count, size=1090)
    table = 2 * rng.normal(size=(count, 8))[labels] + rng.normal(size=(len(labels), 8))
    result, new = classify(table[:90], labels[:90]), table[90:]
    mean = diagnostics.predict(result, new)["mean"].to_numpy().reshape(-1, len(new)).T
    assert result.sharpness_ > 1
    assert f"power {result.sharpness_}" in str(result)
    assert log_loss(labels[90:], result.predict_proba(new)) < 0.8 * log_loss(labels[90:], mean)
    assert classify(table[:90], labels[:90], prior=GaussianSlab()).sharpness_ == 1


def test_classes_that_overlap_or_part_by_luck_keep_the_posterior_mean(fit):
    assert fit.sharpness_ == 1
    for rng in np.random.default_rng(0).spawn(3):
        assert classify(rng.normal(size=(30, 500)), rng.integers(2, size=30)).sharpness_ == 1
