"""Which covariates matter: inclusion, the most probable models, and two rules for choosing one."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior
from ...models.arguments import check_count, check_probability
from .components import Component, row_weights


def inclusion(fit: Any, *, term: str | None = None) -> pd.DataFrame:
    """Each covariate's posterior probability of being in the model, and what it does when it is.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataFrame indexed by covariate, in column order
        ``probability``
            P(m_j > 0 | y).
        ``mcse``
            Its Monte Carlo standard error, by batch means.
        ``order``
            The median of m_j when the covariate is in. With the default dictionary, 1 is a straight line.
        ``effect``
            The mean, when it is in, of the standard deviation of ψ_j over the rows. It is in y's units, or on the
            link scale for classes and counts.

        ``order`` and ``effect`` are 0 for a covariate that no draw includes.
    """
    posterior = read_posterior(fit, term)
    probability, weight = posterior.inclusion, row_weights(fit, posterior)
    order, effect = np.zeros(len(probability), int), np.zeros(len(probability))
    for position in np.flatnonzero(probability).tolist():
        component = Component.read(posterior, position)
        order[position] = np.sort(component.orders)[(len(component.orders) - 1) // 2]
        effect[position] = component.spreads(weight).mean()
    columns = {"probability": probability, "mcse": posterior.inclusion_errors, "order": order, "effect": effect}
    return pd.DataFrame(columns, pd.Index(posterior.term.schema.names, name="covariate"))


def interactions(fit: Any, *, term: str | None = None) -> pd.DataFrame:
    """The pairs of covariates that act together in some draw, most probable first.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataFrame indexed by rank, from 1
        ``first``, ``second``
            The two names, in column order.
        ``probability``, ``mcse``
            The pair's posterior probability of being in, and its Monte Carlo standard error.
        ``effect``
            The mean, when it is in, of the standard deviation over the rows of what it adds to the two curves.

        It is empty for a fit without pairs.
    """
    posterior = read_posterior(fit, term)
    pairs, names, weight = posterior.pairs[0].tolist(), posterior.term.schema.names, row_weights(fit, posterior)
    table = pd.DataFrame(
        [[names[position] for position in posterior.covariates_of(pair)] for pair in pairs],
        columns=["first", "second"],
        dtype=str,
    ).assign(
        probability=posterior.pair_inclusion,
        mcse=posterior.pair_errors,
        effect=np.array([Component.read(posterior, pair).spreads(weight).mean() for pair in pairs]),
    )
    ranked = table.sort_values(["probability", "effect"], ascending=False, kind="stable")
    return ranked.set_axis(pd.RangeIndex(1, len(pairs) + 1, name="rank"))


def top_models(fit: Any, count: int = 10, *, term: str | None = None) -> pd.DataFrame:
    """The most probable active sets S, whatever their orders.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    count : int
        The most sets to list.
    term : str, optional

    Returns
    -------
    DataFrame indexed by rank, from 1
        ``covariates`` (a tuple of names, in column order), ``size`` and ``probability``.
    """
    count, posterior = check_count("count", count), read_posterior(fit, term)
    names, blocks = np.array(posterior.term.schema.names, dtype=object), posterior.blocks
    members = names[blocks.block[np.argsort(blocks.draw, kind="stable")]]
    visits = Counter(map(tuple, np.split(members, np.cumsum(posterior.sizes)[:-1])))
    rows = [(active, len(active), times / len(posterior)) for active, times in visits.most_common(count)]
    return pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="rank"), ["covariates", "size", "probability"])


def median_model(fit: Any, *, term: str | None = None) -> list[str]:
    """The median-probability model: the covariates whose inclusion is at least 1/2, in column order."""
    posterior = read_posterior(fit, term)
    return [posterior.term.schema.names[position] for position in np.flatnonzero(posterior.inclusion >= 0.5)]


def select(fit: Any, fdr: float = 0.1, *, term: str | None = None) -> pd.DataFrame:
    """The longest list of covariates whose Bayesian false discovery rate is at most `fdr`.

    The rate of a list D is the posterior mean of its share of inactive covariates, Σ_{j in D} P(m_j = 0 | y) / |D|.
    It is an average, so many certain covariates can carry a doubtful one along. Forced covariates are listed, but are
    no discoveries and do not lower the rate.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    fdr : float
    term : str, optional

    Returns
    -------
    DataFrame indexed by covariate, most probable first
        ``probability``, and ``fdr``, the rate of the list down to that row.
    """
    fdr, posterior = check_probability("fdr", fdr), read_posterior(fit, term)
    ranked = rank_covariates(posterior)
    probability = posterior.inclusion[ranked]
    discoveries = np.cumsum(~np.isin(ranked, posterior.term.forced))
    rate = np.cumsum(1 - probability) / np.maximum(discoveries, 1)
    index = pd.Index(posterior.term.schema.names, name="covariate")[ranked]
    return pd.DataFrame({"probability": probability, "fdr": rate}, index).loc[(rate <= fdr) & (probability > 0)]


def rank_covariates(posterior: Posterior) -> np.ndarray:
    """Positions from the most to the least probable, with ties in column order."""
    return np.argsort(-posterior.inclusion, kind="stable")
