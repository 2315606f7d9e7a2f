"""The scikit-learn estimators."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils.multiclass import type_of_target

from ...samplers.additive.kernels.jit import Floats
from ..families.bernoulli import Bernoulli
from ..tables.schema import list_names
from ..tables.vectors import check_aligned
from .base_estimator import SparseAdditiveEstimator, one_column
from .likelihood import read_family
from .noise.choice import Freedom
from .prediction import predict_interval
from .priors import GaussianSlab, UniformBall

_NOISE_MODELS = frozenset({"trimmed", "capped", "spread", "ar1", "tails"})


class SparseAdditiveRegressor(RegressorMixin, SparseAdditiveEstimator):
    """Sparse additive regression with a full posterior: `sparse_additive_model`, sampled until it has converged.

    Parameters
    ----------
    family : str
        "auto" starts from the Gaussian, and moves on if the residuals ask for it; see docs/noise.md. With `delta` or a
        `UniformBall`, it means "gaussian". Any family of `sparse_additive_model` is used as told.
    quantile, prior, alpha, beta, delta, forced, weight_kind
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
        prior: GaussianSlab | UniformBall | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        delta: float | None = None,
        dictionary: Any = None,
        max_size: int | None = None,
        forced: Sequence[Any] | None = None,
        interactions: Any = "auto",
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
    delta: float | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Sample the posterior for a table X of shape (n, p), and y, weights and an offset of shape (n,)."""
        check_aligned(X=X, y=y, sample_weight=sample_weight, offset=offset)
        is_auto = isinstance(self.family, str) and self.family == "auto"
        family, parts = read_family("gaussian" if is_auto else self.family, quantile=self.quantile, delta=self.delta)
        is_free = is_auto and self.delta is None and not isinstance(self.prior, UniformBall)
        # An offset, a prior and a dictionary are meant for y itself, and not for its logarithm.
        allowed = _NOISE_MODELS | (
            {"log"} if offset is None and self.prior is None and self.dictionary is None else set()
        )
        freedom = Freedom(allowed) if is_free else Freedom(demanded=parts)
        return self._fit(X, one_column(y), sample_weight, offset, family, freedom)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The coefficient of determination, R², of the predictions."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        return float(r2_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def predict(self, X: Any, estimator: str = "mean", *, offset: Any = None) -> Floats:
        """The mean of y, or its quantile, at each row of X.

        Parameters
        ----------
        X : table of shape (rows, p)
        estimator : {"mean", "gibbs"}
            The posterior mean, or the paper's estimator: one draw, fixed at fit time.
        offset : array of shape (rows,), optional
            Needed if the fit was made with one.

        Returns
        -------
        array of shape (rows,)
        """
        return self._predict(X, estimator, offset)

    def predict_interval(
        self, X: Any, prob: float = 0.9, kind: str = "observation", *, offset: Any = None, sample_weight: Any = None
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

        Returns
        -------
        array of shape (rows, 2)
        """
        rows = self._rows(X, offset, sample_weight)
        return predict_interval(self._posterior, rows, prob, kind)


class SparseAdditiveClassifier(ClassifierMixin, SparseAdditiveEstimator):
    """Sparse additive logistic regression for two classes, with any labels.

    Its parameters and attributes are those of `SparseAdditiveRegressor`, with the prior on the log-odds scale. Where
    the noise persists along the rows, it tempers the likelihood, and ``family_`` says so.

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
        interactions: Any = "auto",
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Sample the posterior for a table X of shape (n, p) and labels y. An offset is in log odds."""
        check_aligned(X=X, y=y, sample_weight=sample_weight, offset=offset)
        labels = one_column(y)
        if pd.isna(labels).any():
            raise ValueError(f"y has a missing label (NaN) in row {int(np.argmax(pd.isna(labels)))}.")
        labels = np.array(labels.tolist()) if labels.dtype == object and not isinstance(labels[0], str) else labels
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) != 2 or not np.all(classes < np.inf if classes.dtype.kind == "f" else True):
            raise ValueError(
                f"Only binary classification is supported. The type of the target is {type_of_target(labels)}: y has "
                f"{len(classes)} class{'es' * (len(classes) != 1)}, {list_names(classes.tolist())}."
            )
        is_free = not isinstance(self.prior, UniformBall)
        self._fit(X, codes, sample_weight, offset, Bernoulli(), Freedom(frozenset({"tempered"} if is_free else ())))
        self.classes_ = classes
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of labels that are predicted rightly."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def predict_proba(self, X: Any, estimator: str = "mean", *, offset: Any = None) -> Floats:
        """Each class's probability, as a (rows, 2) array: the posterior mean, or with "gibbs" one draw's."""
        second = self._predict(X, estimator, offset)
        return np.column_stack([1 - second, second])

    def predict(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The more probable label at each row of X."""
        likelier = self.predict_proba(X, offset=offset).argmax(axis=1)
        return self.classes_[likelier]

    def predict_interval(self, X: Any, prob: float = 0.9, *, offset: Any = None) -> Floats:
        """Equal-tailed posterior intervals for the second class's probability, as a (rows, 2) array."""
        rows = self._rows(X, offset)
        return predict_interval(self._posterior, rows, prob, "mean")
