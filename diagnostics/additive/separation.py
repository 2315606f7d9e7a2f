"""Which classes each covariate tells apart."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ...models.additive.trace import read_posterior
from .components import Component, pick_covariates, row_weights
from .selection import rank_covariates


def separation(fit: Any, covariates: Any = None) -> pd.DataFrame:
    """For each covariate and each two of several classes, how far it moves the log odds between them.

    With d = ψ_j,first - ψ_j,second in a draw that includes the covariate, and d̄ its mean over those draws, a draw
    *agrees* if d and d̄ have a positive covariance over the training rows. For a line, that is the sign of the slope.

    Parameters
    ----------
    fit : DataTree or fitted classifier, of three or more unordered classes
    covariates : names or positions of columns, optional
        By default, the median-probability model, most probable first.

    Returns
    -------
    DataFrame indexed by covariate, with a row for each two classes, the most separated first
        ``first``, ``second``
            The classes.
        ``effect``
            The standard deviation of d̄ over the rows.
        ``probability``
            That the covariate is in and agrees. Near 1, it tells the two apart. Near half its inclusion, it does not.
    """
    posterior = read_posterior(fit)
    if not posterior.by_class:
        raise ValueError("`separation` is for a fit of three or more unordered classes. Use `effects`.")
    likely = rank_covariates(posterior)[: np.count_nonzero(posterior.inclusion >= 0.5)].tolist()
    rows, weight = [], row_weights(fit, posterior)
    for position in likely if covariates is None else pick_covariates(posterior.term, covariates):
        component, own = Component.read(posterior, position), []
        covariance = component.covariance(weight)
        for (first, one), (second, other) in combinations(zip(posterior.by_class, component.parts, strict=True), 2):
            differences = one.coefficients - other.coefficients
            mean = differences.sum(axis=0) / max(len(differences), 1)
            agreeing = np.count_nonzero(differences @ covariance @ mean > 0)
            own.append(
                (component.name, first, second, max(mean @ covariance @ mean, 0) ** 0.5, agreeing / len(posterior))
            )
        rows += sorted(own, key=lambda row: -row[3])
    return pd.DataFrame(rows, columns=["covariate", "first", "second", "effect", "probability"]).set_index("covariate")
