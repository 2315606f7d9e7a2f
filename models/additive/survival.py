"""The scikit-learn estimator of a time to an event."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ...samplers.additive.kernels.jit import Floats
from ..families.survival import Survival
from ..tables.events import EVENT, TIME, in_days, read_events
from ..tables.vectors import check_aligned, read_vector, require
from .base_estimator import SparseAdditiveEstimator
from .concordance import concordance
from .noise.choice import Freedom
from .observations import Beside, read_weights
from .prediction import predict_interval, predict_mean, predict_survival
from .priors import GaussianSlab, UniformBall


class SparseAdditiveSurvival(SparseAdditiveEstimator):
    """Sparse additive proportional hazards for right-censored times, with scikit-survival's conventions.

        h(t | x) = h_0(t) exp(Σ_{j in S} ψ_j(x_j))

    The baseline h_0 is learned with the effects. Only the order of the times matters, as in Cox's model. Its parameters
    and attributes are those of `SparseAdditiveRegressor`, with the prior on the log hazard.

    Attributes
    ----------
    unique_times_ : array
        The times at which the survival functions step down: those of the events, or 512 of them.
    """

    _kind = "SparseAdditiveSurvival"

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, entry: Any = None) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : table of shape (n, p)
        y : structured array of shape (n,), or table of shape (n, 2)
            The event, which is False or 0 where the time is censored, and the time. Durations count in days.
        sample_weight, offset : arrays of shape (n,), optional
        entry : array of shape (n,), optional
            For delayed entry, the time from which each row was at risk.
        """
        return self._fit(X, y, Beside(sample_weight, offset, entry=entry), Survival(), Freedom())

    @property
    def unique_times_(self) -> Floats:
        family: Any = self._draws("mean").known_likelihood.family
        return np.array(family.times)

    def predict(self, X: Any, estimator: str = "mean", *, offset: Any = None) -> Floats:
        """A risk score for each row: its log hazard ratio to the average training row. Higher means sooner."""
        return predict_mean(self._draws(estimator), self._rows(X, offset))

    def predict_interval(self, X: Any, prob: float = 0.9, *, offset: Any = None) -> Floats:
        """Equal-tailed posterior intervals for the risk score, as a (rows, 2) array."""
        return predict_interval(self._draws("mean"), self._rows(X, offset), prob, "mean")

    def predict_survival_function(
        self, X: Any, times: Any = None, prob: float | None = None, *, offset: Any = None
    ) -> Floats | tuple[Floats, Floats, Floats]:
        """The probability of being free of the event after each time.

        Parameters
        ----------
        X : table of shape (rows, p)
        times : number or array of shape (times,), optional
            By default, ``unique_times_``. The data say nothing past the last event, where the functions stay level.
        prob : float, optional
            If given, the lower and upper ends of pointwise credible bands are returned too.
        offset : array of shape (rows,), optional

        Returns
        -------
        array of shape (rows, times), or with `prob` three of them
            The posterior mean, and then the bands' ends.
        """
        posterior, rows = self._draws("mean"), self._rows(X, offset)
        given = np.atleast_1d(in_days(self.unique_times_ if times is None else times))
        when = read_vector(given, "times", len(given))
        require(when >= 0, when, "`times` must not be negative")
        mean, *ends = predict_survival(posterior, rows, when, prob)
        return (mean, ends[0], ends[1]) if ends else mean

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Harrell's concordance: of the pairs of rows whose order in time is known, the share ranked rightly."""
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        risk = self.predict(X, offset=offset)
        response = read_events(y, len(risk))
        return concordance(response[:, TIME], response[:, EVENT] > 0, risk, read_weights(sample_weight, len(risk)))
