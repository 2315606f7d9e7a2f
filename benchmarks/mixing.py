"""Effective samples per CPU second, beside a regularised horseshoe sampled by nutpie."""

import pandas as pd
import pymc as pm
from scipy.stats import gmean

from pacbayes.models import sparse_additive_model

from .accuracy import default_classifier, default_fit
from .horseshoe import effective_samples_per_second, smallest_ess
from .likelihoods import simulated_classes
from .measure import show, timed
from .problems import SIMULATED, Split, load


def main(quick: bool) -> None:
    names = ["wiggly"] if quick else [name for name in SIMULATED if name != "wide"]
    table = pd.DataFrame({name: _rates(load(name, 0), False) for name in names}).T
    table.loc["geometric mean"] = gmean(table)
    if not quick:
        table.loc["smooth, logistic"] = _rates(simulated_classes("smooth", 0), True)
    show("Smallest effective sample size per CPU second", table)


def _rates(split: Split, is_binary: bool) -> dict[str, float]:
    """Our times are those of the whole call, with the building of the model and the trace."""

    def estimator() -> object:
        return (default_classifier if is_binary else default_fit)(split).idata_

    def sample() -> object:
        with sparse_additive_model(split.X, split.y, family="bernoulli" if is_binary else "gaussian"):
            return pm.sample(chains=4, cores=1, quiet=True, random_seed=1)

    rates = {"horseshoe": effective_samples_per_second(split, is_binary)}
    for name, call in {"estimator": estimator, "pm.sample": sample}.items():
        call()
        trace, seconds = timed(call)
        draws = trace["posterior"]
        rates[name] = smallest_ess(draws["intercept" if is_binary else "sigma"].values, draws["mu"].values) / seconds
        rates[f"{name} / horseshoe"] = rates[name] / rates["horseshoe"]
    return rates
