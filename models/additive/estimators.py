"""The scikit-learn estimators."""

import json
import os
import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from ...samplers.additive.design import Design
from ...samplers.additive.jit import Floats
from ..storage import load_trace, save_trace
from .dictionaries import Splines
from .display import fit_html
from .families import Family
from .fitting import fit_regression
from .limits import ball_binds, cap_binds
from .parameters import read_parameters, write_parameters
from .prediction import predict_interval, predict_mean
from .priors import GaussianSlab, UniformBall
from .pymc_models import regression_model
from .regression import Regression, build_regression
from .schedule import Schedule
from .tables import list_names
from .trace import Posterior, read_regression

_SAVED = "pacbayes_estimator"


class _SparseAdditiveEstimator(BaseEstimator):
    """What the regressor and the classifier share. Their parameters are listed in their own constructors."""

    prior: GaussianSlab | UniformBall | None
    alpha: float | None
    beta: float | None
    dictionary: Any
    max_size: int | None
    forced: Sequence[Any] | None
    draws: int | None
    tune: int | None
    chains: int
    max_thin: int | None
    n_jobs: int | None
    progressbar: bool
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, family: Family) -> Self:
        schedule = Schedule(self.draws, self.tune, self.chains, self.max_thin, self.n_jobs, self.progressbar)
        options = {"alpha": self.alpha, "beta": self.beta, "max_size": self.max_size, "forced": self.forced}

        def build(dictionary: Splines | None) -> Regression:
            return build_regression(X, y, sample_weight, family, self.prior, dictionary=dictionary, **options)

        seed = self.random_state
        rng = np.random.default_rng(
            seed if isinstance(seed, np.random.Generator) else check_random_state(seed).randint(2**31 - 1)
        )
        rebuild = build if self.dictionary is None else None
        fit = fit_regression(build(self.dictionary), rebuild, self.max_size is None, schedule, rng)
        self._set_fitted(fit.trace, fit.posterior, int(rng.integers(len(fit.posterior))))
        faults = {
            "the chains have not converged": not fit.mixing.converged,
            f"the cap of {fit.posterior.term.max_size} active covariates (max_size) binds": cap_binds(fit.posterior),
            "the dictionary is too small": fit.is_short_of_functions,
            "the ball's radius binds": ball_binds(fit.posterior),
        }
        if any(faults.values()):
            found = " and ".join(fault for fault, holds in faults.items() if holds)
            message = f"In this fit, {found}. pacbayes.diagnostics.check(estimator) says what to do."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _set_fitted(self, trace: xr.DataTree, posterior: Posterior, gibbs_draw: int) -> None:
        for stale in ("model_", "feature_names_in_"):
            vars(self).pop(stale, None)
        schema = posterior.term.schema
        self.idata_, self._posterior, self._gibbs_draw = trace, posterior, gibbs_draw
        self.inclusion_, self.n_features_in_ = posterior.inclusion, len(schema.names)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    @cached_property
    def model_(self) -> pm.Model:
        """The PyMC model whose posterior ``idata_`` holds. It is built when first asked for."""
        check_is_fitted(self)
        return regression_model(read_regression(self.idata_))

    def _design(self, X: Any) -> Design:
        check_is_fitted(self)
        return self._posterior.term.at(X, type(self).__name__).design

    def _predict(self, X: Any, estimator: str) -> Floats:
        if estimator not in ("mean", "gibbs"):
            raise ValueError(f"`estimator` must be 'mean' or 'gibbs', not {estimator!r}.")
        design = self._design(X)
        return predict_mean(
            self._posterior if estimator == "mean" else self._posterior.take([self._gibbs_draw]), design
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to one netCDF file, with no pickle. A failed save leaves any earlier file whole."""
        check_is_fitted(self)
        trace = self.idata_.copy()
        saved = {
            "class": self._kind,
            "parameters": write_parameters(self.get_params(deep=False)),
            "gibbs_draw": self._gibbs_draw,
        }
        trace.attrs[_SAVED] = json.dumps(saved, default=lambda number: number.item())
        if hasattr(self, "classes_"):
            trace["classes"] = xr.Dataset({"label": ("class", vars(self)["classes_"])})
        save_trace(trace, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a fit that `save` wrote."""
        trace = load_trace(path)
        saved = json.loads(trace.attrs.pop(_SAVED, "{}"))
        if saved.get("class") != cls._kind:
            holds = f"a {saved['class']}" if saved else "a bare trace, which load_trace reads"
            raise ValueError(f"{os.fspath(path)!r} holds {holds}, not a {cls._kind}.")
        posterior = Posterior.read(trace)
        estimator = cls(**read_parameters(saved["parameters"], posterior.term))
        if "classes" in trace:
            vars(estimator)["classes_"] = trace["classes"]["label"].to_numpy()
            del trace["classes"]
        estimator._set_fitted(trace, posterior, saved["gibbs_draw"])
        return estimator

    _kind: str

    def _repr_html_inner(self) -> str:
        return fit_html(repr(self), self._posterior) if hasattr(self, "idata_") else super()._repr_html_inner()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}


class SparseAdditiveRegressor(RegressorMixin, _SparseAdditiveEstimator):
    """Sparse additive regression with a full posterior: `sparse_additive_model`, sampled until it has converged.

    Parameters
    ----------
    family : {"gaussian", "poisson", "negative_binomial", "student_t", "quantile"}
    quantile, prior, alpha, beta, delta, forced
        As in `sparse_additive_model`.
    dictionary, max_size
        As in `sparse_additive_model`. Left at None, either is doubled when it proves too small.
    draws : int, optional
        Per chain. By default 1,000, or as few as 250 where a large problem has converged by then.
    tune : int, optional
        Warm-up sweeps per chain.
    chains : int
    max_thin : int, optional
        Chains that have not converged run for longer, with more sweeps between draws, up to this many. By default they
        stop when converging would take more than a few CPU minutes, as reckoned from the model's size, not a clock.
    n_jobs : int, optional
        For joblib, which runs the chains in threads unless told otherwise. The draws do not depend on it.
    progressbar : bool
        Whether a fit that lasts more than three seconds shows its progress.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    inclusion_ : array of shape (p,)
        Each column's posterior probability of being in the model.
    idata_ : DataTree
        The trace, in the form that ``pm.sample`` gives.
    model_ : pymc.Model
    n_features_in_, feature_names_in_
    """

    _kind = "SparseAdditiveRegressor"

    def __init__(
        self,
        *,
        family: str = "gaussian",
        quantile: float | None = None,
        prior: GaussianSlab | UniformBall | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        delta: float | None = None,
        dictionary: Any = None,
        max_size: int | None = None,
        forced: Sequence[Any] | None = None,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        max_thin: int | None = None,
        n_jobs: int | None = -1,
        progressbar: bool = True,
        random_state: Any = None,
    ) -> None:
        vars(self).update({name: value for name, value in locals().items() if name != "self"})

    family: str
    quantile: float | None
    delta: float | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Sample the posterior for a table X of shape (n, p) and y of shape (n,). A row of weight w counts w times."""
        return self._fit(X, _one_column(y), sample_weight, Family(self.family, self.quantile, self.delta))

    def predict(self, X: Any, estimator: str = "mean") -> Floats:
        """The mean of y, or its quantile, at each row of X.

        Parameters
        ----------
        X : table of shape (rows, p)
        estimator : {"mean", "gibbs"}
            The posterior mean, or the paper's estimator: one draw, fixed at fit time.

        Returns
        -------
        array of shape (rows,)
        """
        return self._predict(X, estimator)

    def predict_interval(self, X: Any, prob: float = 0.9, kind: str = "observation") -> Floats:
        """Equal-tailed posterior intervals.

        Parameters
        ----------
        X : table of shape (rows, p)
        prob : float
        kind : {"observation", "mean"}
            For a new y, or for the function.

        Returns
        -------
        array of shape (rows, 2)
        """
        design = self._design(X)
        if self.delta is not None and kind == "observation":
            warnings.warn(
                "With `delta` fixed, the intervals' width follows delta and not the noise in y.", stacklevel=2
            )
        return predict_interval(self._posterior, design, prob, kind)


class SparseAdditiveClassifier(ClassifierMixin, _SparseAdditiveEstimator):
    """Sparse additive logistic regression for two classes, with any labels.

    Its parameters and attributes are those of `SparseAdditiveRegressor`, with the prior on the log-odds scale.

    Attributes
    ----------
    classes_ : array of shape (2,)
        The labels, sorted. The trace models the log odds of the second.
    """

    _kind = "SparseAdditiveClassifier"

    def __init__(
        self,
        *,
        prior: GaussianSlab | UniformBall | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        dictionary: Any = None,
        max_size: int | None = None,
        forced: Sequence[Any] | None = None,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        max_thin: int | None = None,
        n_jobs: int | None = -1,
        progressbar: bool = True,
        random_state: Any = None,
    ) -> None:
        vars(self).update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Sample the posterior for a table X of shape (n, p) and labels y. A row of weight w counts w times."""
        labels = _one_column(y)
        if pd.isna(labels).any():
            raise ValueError(f"y has a missing label (NaN) in row {int(np.argmax(pd.isna(labels)))}.")
        labels = np.array(labels.tolist()) if labels.dtype == object and not isinstance(labels[0], str) else labels
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) != 2 or not np.all(classes < np.inf if classes.dtype.kind == "f" else True):
            raise ValueError(
                f"Only binary classification is supported. The type of the target is {type_of_target(labels)}: y has "
                f"{len(classes)} class{'es' * (len(classes) != 1)}, {list_names(classes.tolist())}."
            )
        self._fit(X, codes, sample_weight, Family("bernoulli"))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any, estimator: str = "mean") -> Floats:
        """Each class's probability, as a (rows, 2) array: the posterior mean, or with "gibbs" one draw's."""
        second = self._predict(X, estimator)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> np.ndarray:
        """The more probable label at each row of X."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]

    def predict_interval(self, X: Any, prob: float = 0.9) -> Floats:
        """Equal-tailed posterior intervals for the second class's probability, as a (rows, 2) array."""
        design = self._design(X)
        return predict_interval(self._posterior, design, prob, "mean")


def _one_column(y: Any) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = y if np.ma.isMaskedArray(y) else np.asarray(y)
    return values if values.ndim == 1 else column_or_1d(values, warn=True)
