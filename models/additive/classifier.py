"""The scikit-learn estimator of a class."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from ...samplers.additive.kernels.jit import Floats
from ..families import make_family
from ..tables.labels import read_classes
from ..tables.vectors import check_aligned
from .base_estimator import SparseAdditiveEstimator
from .noise.choice import Freedom
from .noise.sharpness import sharpen
from .observations import Beside
from .prediction import predict_chances, predict_interval, predict_mean
from .priors import GaussianSlab, UniformBall


class SparseAdditiveClassifier(ClassifierMixin, SparseAdditiveEstimator):
    """Sparse additive logistic regression for 2 to 20 classes, with any labels.

    With more than two, a column is in or out for all the classes at once, and has a curve for each:

        P(y = c | x) ∝ exp(a_c + Σ_{j in S} ψ_jc(x_j)),   Σ_c ψ_jc = 0.

    Its other parameters and attributes are those of `SparseAdditiveRegressor`, with the prior on the log-odds scale.
    Where the noise persists along the rows, it tempers the likelihood, and ``family_`` says so.

    Parameters
    ----------
    family : {"auto", "ordinal"}
        "auto" is "bernoulli" or "multinomial". "ordinal" is the cumulative logit, for numbers or an ordered category.

    Attributes
    ----------
    classes_ : array of shape (classes,)
        The labels, sorted, or in their own order for "ordinal". Of two, the trace models the log odds of the second.
    sharpness_ : float
        The power in `predict_proba`. It is above 1 only where the classes lie so far apart that bolder probabilities
        predict left-out rows better, and never for "ordinal" or under a prior that you set.
    """

    _kind = "SparseAdditiveClassifier"
    family: str

    def __init__(
        self,
        *,
        family: str = "auto",
        prior: GaussianSlab | UniformBall | None = None,
        alpha: float | None = None,
        beta: float | None = None,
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

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Sample the posterior for a table X of shape (n, p) and labels y.

        An offset is in log odds. For more than two unordered classes, it has a column for each of ``classes_``.
        """
        check_aligned(X=X, y=y, sample_weight=sample_weight, offset=offset)
        if not isinstance(self.family, str) or self.family not in ("auto", "ordinal"):
            raise ValueError(f"The classifier's `family` must be 'auto' or 'ordinal', not {self.family!r}.")
        classes, codes = read_classes(y, self.family == "ordinal")
        name = "bernoulli" if len(classes) == 2 else "multinomial" if self.family == "auto" else self.family
        allowed = {
            "tempered": not isinstance(self.prior, UniformBall),
            "sharpness": self.family == "auto" and not self._sets_prior,
        }
        freedom = Freedom(frozenset(filter(allowed.get, allowed)))
        response = {"bernoulli": codes, "multinomial": classes[codes], "ordinal": y}[name]
        self._fit(X, response, Beside(sample_weight, offset), make_family(name), freedom)
        self.classes_ = classes
        return self

    @property
    def sharpness_(self) -> float:
        check_is_fitted(self)
        return self._posterior.known_likelihood.sharpness

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The share of labels that are predicted rightly."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        return float(accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight))

    def predict_proba(self, X: Any, estimator: str = "mean", *, offset: Any = None) -> Floats:
        """Each class's probability, as a (rows, classes) array.

        It is the posterior mean, raised to ``sharpness_`` and normalised, or with "gibbs" one draw's probability.
        """
        posterior, rows = self._draws(estimator), self._rows(X, offset)
        if len(self.classes_) > 2:
            chances = predict_chances(posterior, rows)
        else:
            second = predict_mean(posterior, rows)
            chances = np.column_stack([1 - second, second])
        return sharpen(chances, self.sharpness_ if estimator == "mean" else 1)

    def predict(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The most probable label at each row of X."""
        likeliest = self.predict_proba(X, offset=offset).argmax(axis=1)
        return self.classes_[likeliest]

    def predict_interval(self, X: Any, prob: float = 0.9, *, offset: Any = None) -> Floats:
        """Equal-tailed posterior intervals for the probabilities.

        Returns
        -------
        array of shape (rows, 2) for the second of two classes, and otherwise (rows, classes, 2)
        """
        rows = self._rows(X, offset)
        return predict_interval(self._posterior, rows, prob, "chances" if len(self.classes_) > 2 else "mean")
