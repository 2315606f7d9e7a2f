"""Which covariates matter: inclusion, credible sets, the most probable models, and two rules for choosing one."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from ...models.additive.credible_sets import USUAL_PROB, find_sets
from ...models.additive.posterior import Posterior
from ...models.additive.trace import read_posterior
from ...models.arguments import check_count, check_probability
from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.law import ModelLaw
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
        ``prior``
            P(m_j > 0), exactly. It is near 1/2 in a narrow table, so a probability of 0.3 there is no evidence.
        ``bayes_factor``
            The posterior odds over the prior odds. Where every draw or none includes the covariate, it is the figure
            that one dissenting draw would give, and the true one may lie far beyond. It is NaN if that figure falls on
            the wrong side of 1, as the draws are then too few to tell, and for a forced or a constant column.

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
    prior = ModelLaw(posterior.term.prior).inclusion
    columns |= {"prior": prior, "bayes_factor": _bayes_factors(probability, prior, len(posterior))}
    return pd.DataFrame(columns, pd.Index(posterior.term.schema.names, name="covariate"))


def _bayes_factors(probability: Floats, prior: Floats, draws: int) -> Floats:
    bounded = probability.clip(1 / (draws + 1), draws / (draws + 1))
    prior = np.where((prior > 0) & (prior < 1), prior, np.nan)
    factors = bounded / (1 - bounded) * (1 - prior) / prior
    return np.where(((probability == 0) & (factors > 1)) | ((probability == 1) & (factors < 1)), np.nan, factors)


def credible_sets(fit: Any, prob: float = USUAL_PROB, *, term: str | None = None) -> pd.DataFrame:
    """Small disjoint sets of columns that stand in for each other, each of which holds an active one.

    A set C has P(m_j > 0 for some j in C | y) ≥ `prob`, counted in the joint draws, and a purity of at least 1/2. If
    the prior's odds on that event are above even, as for many columns of a narrow table, C must also reach `prob` from
    even odds. A set grows greedily from its most probable column, and then sheds those that it does not need, but for
    exact copies. A column that is sure by itself is a set of one. Forced columns are in none.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    prob : float
    term : str, optional
        Which term, if the model has several.

    Returns
    -------
    DataFrame indexed by set, from 1, most probable first
        ``covariates``
            A tuple of names, most probable first.
        ``probability``
            That at least one of them is in.
        ``purity``
            The least absolute correlation between two of them, on up to 5,000 rows. If one is a category or has gaps,
            or their own correlation is below 1/2, as for x and x², it is the correlation of their fitted curves.

        It is empty if the data support no set.
    """
    prob, posterior = check_probability("prob", prob), read_posterior(fit, term)
    found = find_sets(posterior, row_weights(fit, posterior), prob)
    rows = [(_names(posterior, members), probability, purity) for members, probability, purity in found]
    table = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="set"), ["covariates", "probability", "purity"])
    return table.astype({"probability": float, "purity": float})


def _names(posterior: Posterior, positions: list[int]) -> tuple[str, ...]:
    return tuple(posterior.term.schema.names[position] for position in positions)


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


def select(fit: Any, fdr: float = 0.1, *, groups: bool = True, term: str | None = None) -> pd.DataFrame:
    """The longest list of discoveries whose Bayesian false discovery rate is at most `fdr`.

    A discovery is a covariate, or a credible set of covariates that stand in for each other. It is false if none of
    its covariates is active. The rate of a list D is the posterior mean of its false share,
    Σ_{d in D} P(d is false | y) / |D|. It is an average, so many certain discoveries can carry a doubtful one along.
    Forced covariates are listed, but are no discoveries and do not lower the rate.

    Parameters
    ----------
    fit : DataTree or fitted estimator
    fdr : float
    groups : bool
        Whether to count each of the `credible_sets`, at 0.95 or at 1 - `fdr` if that is higher, as one discovery. If
        not, every row is a single covariate, and near copies may all be missed.
    term : str, optional

    Returns
    -------
    DataFrame indexed by covariate, most probable first
        ``probability``; ``fdr``, the rate of the list down to that row; and ``covariates``, a tuple of the discovery's
        names. A set is indexed by its most probable covariate, but its probability is that of the whole set.
    """
    fdr, posterior = check_probability("fdr", fdr), read_posterior(fit, term)
    found = find_sets(posterior, row_weights(fit, posterior), max(USUAL_PROB, 1 - fdr)) if groups else []
    chances, sets = posterior.inclusion.copy(), {each.members[0]: each.members for each in found}
    for members, probability, _ in found:
        chances[members], chances[members[0]] = 0, probability
    ranked = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances)]
    rate = np.cumsum(1 - chances[ranked]) / np.maximum(np.cumsum(~np.isin(ranked, posterior.term.forced)), 1)
    members = [_names(posterior, sets.get(position, [position])) for position in ranked.tolist()]
    index = pd.Index(posterior.term.schema.names, name="covariate")[ranked]
    return pd.DataFrame({"probability": chances[ranked], "fdr": rate, "covariates": members}, index).loc[rate <= fdr]


def rank_covariates(posterior: Posterior) -> np.ndarray:
    """Positions from the most to the least probable, with ties in column order."""
    return np.argsort(-posterior.inclusion, kind="stable")
