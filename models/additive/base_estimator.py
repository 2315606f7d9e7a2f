"""What the scikit-learn estimators share."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pymc as pm
import xarray as xr
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ...samplers.additive.kernels.jit import Floats, logger
from ..families.base import Family
from ..format.estimator import SavedEstimator, load_estimator, save_estimator
from ..tables.schema import warn_user
from .display import Summary, summarize
from .fitting import Fitter, Latitude
from .graph import regression_model
from .importance import importances
from .likelihood import Rows
from .noise.choice import Freedom
from .observations import Beside
from .posterior import Posterior
from .priors import GaussianSlab, UniformBall
from .regression import build_regression
from .schedule import Schedule
from .term import TermOptions
from .trace import assemble_trace, read_posterior, read_regression
from .verdict import Verdict, describe_left_out


class SparseAdditiveEstimator(BaseEstimator):
    """The parameters are listed in each estimator's own constructor."""

    _kind: str
    prior: GaussianSlab | UniformBall | None
    alpha: float | None
    beta: float | None
    dictionary: Any
    max_size: int | None
    forced: Sequence[Any] | None
    interactions: Any
    shapes: Mapping[Any, Any] | None
    weight_kind: str | None
    draws: int | None
    tune: int | None
    chains: int
    max_thin: int | None
    max_time: float | None
    n_jobs: int | None
    progressbar: bool
    random_state: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _sets_prior(self) -> bool:
        """Whoever does means the posterior that it defines, which is additive."""
        return any(value is not None for value in (self.prior, self.dictionary, self.alpha, self.beta))

    def _fit(self, X: Any, y: Any, beside: Beside, family: Family, freedom: Freedom) -> Self:
        schedule = Schedule(
            self.draws, self.tune, self.chains, self.max_thin, self.n_jobs, self.progressbar, self.max_time
        )
        is_auto = isinstance(self.interactions, str) and self.interactions == "auto"
        interactions = False if is_auto and (family.caveat or self._sets_prior) else self.interactions
        options = TermOptions(
            self.prior, self.alpha, self.beta, self.dictionary, self.max_size, self.forced, interactions, self.shapes
        )
        regression = build_regression(X, y, family, options, beside, self.weight_kind)
        seed = self.random_state
        rng = np.random.default_rng(
            seed if isinstance(seed, np.random.Generator) else check_random_state(seed).randint(2**31 - 1)
        )
        fit = Fitter(regression, Latitude(freedom, self.max_size is None, self.dictionary is None), schedule, rng).fit()
        self._set_fitted(assemble_trace(fit), fit.posterior, int(rng.integers(len(fit.posterior))))
        if self.family_ != family.name:
            logger.info(f"Fitted with family={self.family_!r}.")
        if len(self.outliers_):
            warn_user(describe_left_out(fit.regression.likelihood.left_out))
        _warn_of(fit.verdict)
        return self

    def _set_fitted(self, trace: xr.DataTree, posterior: Posterior, gibbs_draw: int) -> None:
        for stale in ("model_", "feature_names_in_"):
            vars(self).pop(stale, None)
        schema, likelihood = posterior.term.schema, posterior.known_likelihood
        self.idata_, self._posterior, self._gibbs_draw = trace, posterior, gibbs_draw
        self.inclusion_, self.n_features_in_ = posterior.inclusion, len(schema.names)
        self.family_, self.outliers_ = likelihood.name, np.array(likelihood.left_out, np.int64)
        if schema.named:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    @cached_property
    def model_(self) -> pm.Model:
        """The PyMC model whose posterior ``idata_`` holds. It is built when first asked for."""
        check_is_fitted(self)
        return regression_model(read_regression(self.idata_))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the fit, for `SelectFromModel` and `RFE`. The shares sum to 1.

        A share goes like the standard deviation over the rows of the column's posterior mean function, so a weak or a
        doubtful column has little. A pair gives half of its variance to each of its columns.
        """
        check_is_fitted(self)
        return importances(self._posterior, self._weight)

    @property
    def _weight(self) -> Floats:
        return read_regression(self.idata_, self._posterior).observed.weight

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {name: value for name, value in state.items() if name not in ("model_", "_posterior")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "idata_" in state:
            self._posterior = read_posterior(self.idata_)

    def _rows(self, X: Any, offset: Any, sample_weight: Any = None, trials: Any = None) -> Rows:
        check_is_fitted(self)
        if X is None:
            raise ValueError("X must be a table of rows and columns, not None.")
        return self._posterior.rows_at(X, offset, sample_weight, trials, type(self).__name__)

    def _draws(self, estimator: str) -> Posterior:
        check_is_fitted(self)
        if estimator not in ("mean", "gibbs"):
            raise ValueError(f"`estimator` must be 'mean' or 'gibbs', not {estimator!r}.")
        return self._posterior if estimator == "mean" else self._posterior.take([self._gibbs_draw])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to one netCDF file, with no pickle. A failed save leaves any earlier file whole."""
        check_is_fitted(self)
        parameters, labels = self.get_params(deep=False), getattr(self, "classes_", None)
        save_estimator(SavedEstimator(self._kind, parameters, self.idata_, self._gibbs_draw, labels), path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a fit that `save` wrote."""
        saved = load_estimator(path, cls._kind)
        estimator = cls(**saved.parameters)
        if saved.labels is not None:
            vars(estimator)["classes_"] = saved.labels
        estimator._set_fitted(saved.trace, read_posterior(saved.trace), saved.gibbs_draw)
        return estimator

    def _summary(self) -> Summary:
        return summarize(repr(self), self._posterior, self._weight)

    def __str__(self) -> str:
        return self._summary().text() if hasattr(self, "idata_") else repr(self)

    def _repr_html_inner(self) -> str:
        return self._summary().html() if hasattr(self, "idata_") else super()._repr_html_inner()

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": self._repr_html_inner()}


def _warn_of(verdict: Verdict) -> None:
    if failed := [f"{finding.name}: {finding.message}" for finding in verdict.findings if not finding.passed]:
        what = "some checks have failed" if verdict.has_converged else "the chains have not converged"
        message = f"In this fit, {what}. {' '.join(failed)} pacbayes.diagnostics.check(estimator) has the full report."
        warn_user(message, ConvergenceWarning)
