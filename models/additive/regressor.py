"""The scikit-learn estimator of a number."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.metaestimators import available_if

from ...samplers.additive.kernels.jit import Floats
from ..families.classes import Ordinal
from ..tables.labels import one_column
from ..tables.vectors import check_aligned
from .base_estimator import SparseAdditiveEstimator
from .likelihood import read_family
from .noise.choice import Freedom
from .observations import Beside
from .prediction import predict_chances, predict_interval, predict_mean
from .priors import GaussianSlab, UniformBall

_NOISE_MODELS = frozenset({"trimmed", "capped", "spread", "ar1", "tails"})
_OTHER_ESTIMATORS = {"multinomial": "SparseAdditiveClassifier", "survival": "SparseAdditiveSurvival"}


class SparseAdditiveRegressor(RegressorMixin, SparseAdditiveEstimator):
    """Sparse additive regression with a full posterior: `sparse_additive_model`, sampled until it has converged.

    Parameters
    ----------
    family : str
        "auto" starts from the Gaussian, and moves on if the residuals ask for it; see docs/noise.md. With `delta` or a
        `UniformBall`, it means "gaussian". Any family of `sparse_additive_model` that predicts a number is
        used as told.
    quantile, power, prior, alpha, beta, delta, forced, shapes, weight_kind
        As in `sparse_additive_model`.
    dictionary, max_size
        As in `sparse_additive_model`. Left at None, they grow when they prove too small, the dictionary column by
        column.
    interactions : "auto", bool, or list of pairs of columns
        Whether two active columns may also act together, or the only pairs that may. "auto" is True unless `prior`,
        `dictionary`, `alpha`, `beta` or `delta` is set.
    draws : int, optional
        Per chain. By default 1,000, or as few as 250 where a large problem has converged by then.
    tune : int, optional
        Warm-up sweeps per chain.
    chains : int
    max_thin : int, optional
        Chains that have not converged run for longer, with more sweeps between draws, up to this many. By default they
        stop when converging would take more than a few CPU minutes, as reckoned from the model's size, not a clock.
    max_time : float, optional
        Seconds of sampling after which the fit returns what it has, with a warning. Its draws then depend on the clock.
    n_jobs : int, optional
        For joblib, which runs the chains in threads unless told otherwise. The draws do not depend on it.
    progressbar : bool
        Whether a fit that lasts more than three seconds shows its progress.
    random_state : int, RandomState or Generator, optional

    Attributes
    ----------
    inclusion_ : array of shape (p,)
        Each column's posterior probability of being in the model.
    family_ : str
        The likelihood that was used, such as "gaussian" or "student_t+nu+spread".
    outliers_ : array of int
        The positions of the rows that were left out, because a wide gap parts their y from the rest.
    idata_ : DataTree
        The trace, in the form that ``pm.sample`` gives.
    model_ : pymc.Model
    n_features_in_, feature_names_in_
    """

    _kind = "SparseAdditiveRegressor"

    def __init__(
        self,
        *,
        family: str = "auto",
        quantile: float | None = None,
        power: float | None = None,
        prior: GaussianSlab | UniformBall | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        delta: float | None = None,
        dictionary: Any = None,
        max_size: int | None = None,
        forced: Sequence[Any] | None = None,
        interactions: Any = "auto",
        shapes: Mapping[Any, Any] | None = None,
        weight_kind: str | None = None,
        draws: int | None = None,
        tune: int | None = None,
        chains: int = 4,
        max_thin: int | None = None,
        max_time: float | None = None,
        n_jobs: int | None = -1,
        progressbar: bool = True,
        random_state: Any = None,
    ) -> None:
        vars(self).update({name: value for name, value in locals().items() if name != "self"})

    family: str
    quantile: float | None
    power: float | None
    delta: float | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, trials: Any = None) -> Self:
        """Sample the posterior for a table X of shape (n, p), and y, weights and an offset of shape (n,).

        With family="binomial", y counts the successes in `trials`, which is one number or one for each row.
        """
        beside = Beside(sample_weight, offset, trials)
        check_aligned(X=X, y=y, **beside._asdict())
        is_auto = isinstance(self.family, str) and self.family == "auto"
        family, parts = read_family(
            "gaussian" if is_auto else self.family, quantile=self.quantile, power=self.power, delta=self.delta
        )
        if family.name in _OTHER_ESTIMATORS:
            raise ValueError(f"For family={family.name!r}, use {_OTHER_ESTIMATORS[family.name]}.")
        is_free = is_auto and self.delta is None and not isinstance(self.prior, UniformBall)
        # An offset, a prior and a dictionary are meant for y itself, and not for its logarithm.
        allowed = _NOISE_MODELS | (
            {"log"} if offset is None and self.prior is None and self.dictionary is None else set()
        )
        freedom = Freedom(allowed) if is_free else Freedom(demanded=parts)
        return self._fit(X, y if isinstance(family, Ordinal) else one_column(y), beside, family, freedom)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, trials: Any = None) -> float:
        """The coefficient of determination, R², of the predictions."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        predicted, family = (
            self.predict(X, offset=offset, trials=self._needed(trials)),
            self._posterior.known_likelihood.family,
        )
        if isinstance(family, Ordinal) and np.asarray(y).dtype.kind not in "biuf":
            y = family.in_users_units(family.read_response(y, len(predicted)))
        return float(r2_score(y, predicted, sample_weight=sample_weight))

    def _needed(self, trials: Any) -> Any:
        if trials is None and self._draws("mean").known_likelihood.family.has_trials:
            raise ValueError("Under family='binomial', this needs the rows' `trials=`.")
        return trials

    def predict(self, X: Any, estimator: str = "mean", *, offset: Any = None, trials: Any = None) -> Floats:
        """The mean of y, or its quantile, at each row of X. Ordered labels that are not numbers count as 0, 1, 2, ...

        Parameters
        ----------
        X : table of shape (rows, p)
        estimator : {"mean", "gibbs"}
            The posterior mean, or the paper's estimator: one draw, fixed at fit time.
        offset : array of shape (rows,), optional
            Needed if the fit was made with one.
        trials : int or array of shape (rows,), optional
            Under family="binomial", the result is the probability of success times these.

        Returns
        -------
        array of shape (rows,)
        """
        posterior, rows = self._draws(estimator), self._rows(X, offset, trials=trials)
        return predict_mean(posterior, rows) * rows.precision

    @available_if(lambda self: isinstance(self.family, str) and self.family.startswith(Ordinal.name))
    def predict_proba(self, X: Any, *, offset: Any = None) -> Floats:
        """Under family="ordinal", each class's probability, from the lowest on, as a (rows, classes) array."""
        return predict_chances(self._draws("mean"), self._rows(X, offset))

    def predict_interval(
        self,
        X: Any,
        prob: float = 0.9,
        kind: str = "observation",
        *,
        offset: Any = None,
        sample_weight: Any = None,
        trials: Any = None,
    ) -> Floats:
        """Equal-tailed posterior intervals.

        Parameters
        ----------
        X : table of shape (rows, p)
        prob : float
        kind : {"observation", "mean"}
            For a new y, or for the function.
        offset : array of shape (rows,), optional
        sample_weight : array of shape (rows,), optional
            The new rows' precisions, under weight_kind="precision". They are 1 by default.
        trials : int or array of shape (rows,), optional
            As in `predict`. An observation's interval needs them.

        Returns
        -------
        array of shape (rows, 2)
        """
        rows = self._rows(X, offset, sample_weight, trials if kind == "mean" else self._needed(trials))
        ends = predict_interval(self._posterior, rows, prob, kind)
        return ends * rows.precision[:, None] if kind == "mean" and trials is not None else ends
