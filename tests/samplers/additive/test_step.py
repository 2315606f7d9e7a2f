import os
import pickle

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from exact import sample

from pacbayes.models import GaussianSlab, SparseAdditive, sparse_additive_model
from pacbayes.models.additive.regression import build_regression
from pacbayes.models.additive.term import TermOptions
from pacbayes.models.families import make_family
from pacbayes.samplers import SubspaceCarlinChib
from pacbayes.samplers.additive.chain import Chain
from pacbayes.samplers.additive.kernels.sweep import join_draws

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (80, 120))
y = np.sin(3 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.2, len(X))


@pytest.mark.filterwarnings("error", "ignore:.*use of fork")
def test_a_bare_sample_picks_the_step_and_is_silent(caplog):
    with sparse_additive_model(X, y), caplog.at_level("INFO", "pymc"):
        trace = pm.sample(random_seed=0, progressbar=False)
        pm.sample_prior_predictive(5)
    assert "SubspaceCarlinChib: [f_state, intercept, sigma]" in caplog.text
    assert "NUTS" not in caplog.text
    assert "rhat" not in caplog.text
    assert all(record.levelname == "INFO" for record in caplog.records)
    for move in ("add", "delete", "swap", "adjust"):
        assert 0 < trace.sample_stats[f"{move}_accepted"].sum() < trace.sample_stats[f"{move}_offered"].sum()


def test_pymc_still_checks_the_other_variables(caplog):
    with pm.Model(), caplog.at_level("INFO", "pymc"):
        slow = pm.Normal("slow")
        pm.Normal("y", SparseAdditive("f", X, prior=GaussianSlab(1.0)), 0.2, observed=y)
        pm.sample(100, tune=0, chains=2, cores=1, step=pm.Metropolis([slow], scaling=1e-3), random_seed=0)
    assert "rhat" in caplog.text


def own_model():
    with pm.Model() as model:
        pm.StudentT("y", nu=4, mu=SparseAdditive("f", X, prior=GaussianSlab(1.0)), sigma=pm.HalfNormal("s"), observed=y)
    return model


@pytest.mark.parametrize(
    "build", [lambda: sparse_additive_model(X, y), pytest.param(own_model, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("start", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_the_same_seed_gives_the_same_draws_in_any_process(build, start, monkeypatch):
    if build is own_model:
        # With fastmath, a PyTensor graph that was just compiled and its cached copy round differently, even under NUTS.
        monkeypatch.setattr(pytensor.config, "numba__fastmath", False)
        monkeypatch.setenv("PYTENSOR_FLAGS", f"{os.environ.get('PYTENSOR_FLAGS', '')},numba__fastmath=False".strip(","))
    model = build()
    here = sample(30, tune=30, model=model).posterior["f_state"]
    assert here.equals(sample(30, tune=30, model=model, cores=2, mp_ctx=start).posterior["f_state"])
    assert not np.array_equal(here[0], here[1])


def target(family="gaussian"):
    return build_regression(X, y, make_family(family), TermOptions(interactions=True)).target


def test_chains_start_apart():
    starts = [Chain(target(), child, 10).current for child in np.random.default_rng(0).spawn(4)]
    assert len({start.scale[0] for start in starts}) == 4
    assert len({start.state.tobytes() for start in starts}) > 1


@pytest.mark.parametrize("family", ["gaussian", "student_t"])
def test_draws_do_not_depend_on_batching_or_on_the_caches(family):
    whole = Chain(target(family), np.random.default_rng(0), 60).advance(91)
    chain, runs = Chain(target(family), np.random.default_rng(0), 60), []
    for _ in range(13):
        runs.append(chain.advance(7))
        chain = pickle.loads(pickle.dumps(chain))
    np.testing.assert_array_equal(join_draws(runs).state, whole.state)


@pytest.mark.parametrize(
    ("likelihood", "reason"),
    [
        (lambda f, model: pm.Normal("y", f + pm.Normal("b") * pt.roll(f, 1), observed=y), "couples the rows"),
        (lambda f, model: pm.Normal("y", pt.sign(f), observed=y), "must be smooth"),
        (lambda f, model: pm.Normal("y", f + model["f_size"], observed=y), "state or size"),
    ],
)
@pytest.mark.slow
def test_a_model_that_it_cannot_handle_is_refused(likelihood, reason):
    with pm.Model() as model:
        likelihood(SparseAdditive("f", X, prior=GaussianSlab(1.0)), model)
        with pytest.raises(NotImplementedError, match=f"'f'.*{reason}"):
            SubspaceCarlinChib()


@pytest.mark.parametrize("options", [{"subspace": 0}, {"subspace": "all"}, {"thin": 0.5}])
def test_bad_arguments_are_named(options):
    with sparse_additive_model(X, y), pytest.raises(ValueError, match=next(iter(options))):
        SubspaceCarlinChib(**options)
