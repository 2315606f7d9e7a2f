"""Whether draws from an aggregate's PyMC model can stand for its exact weights."""

import arviz as az
import numpy as np
import xarray as xr
from scipy.stats import binom

from ...models.ewa.pymc_model import EXACT_INCLUSION, SIZE, SUBSET

_FEWEST_EFFECTIVE_DRAWS = 400
# The chance, at most, that exact draws are declared wrong, however many indicators there are.
_FALSE_ALARM = 1e-4

Finding = tuple[str, bool, str]


def is_ewa_trace(trace: xr.DataTree) -> bool:
    """Return whether the trace came from the model that an aggregate's ``to_pymc()`` builds."""
    return "constant_data" in trace.children and EXACT_INCLUSION in trace["constant_data"].data_vars


def ewa_findings(trace: xr.DataTree) -> list[Finding]:
    """Return each check's name, whether it passed, and a sentence that on failure says what to do."""
    if "posterior" not in trace.children or not {SUBSET, SIZE} <= set(trace["posterior"].data_vars):
        advice = (
            f"The trace has no posterior draws of {SUBSET} and {SIZE}. Run pm.sample(), and keep both in var_names."
        )
        return [("draws", False, advice)]
    posterior = trace["posterior"].to_dataset()
    exact = trace["constant_data"].to_dataset()[EXACT_INCLUSION]
    return [_enough_draws(posterior[SIZE]), _agreement(posterior[SUBSET], exact)]


def _enough_draws(size: xr.DataArray) -> Finding:
    effective = float(np.nan_to_num(az.ess(size.to_numpy().astype(float))))  # pyright: ignore[reportArgumentType]
    sentence = f"The {size.size:,} draws of the subset's size are worth {effective:,.0f} independent ones"
    if effective >= _FEWEST_EFFECTIVE_DRAWS:
        return "effective draws", True, f"{sentence}."
    advice = "Take more draws, or read the exact quantities from the aggregate's to_xarray()."
    return "effective draws", False, f"{sentence}, under {_FEWEST_EFFECTIVE_DRAWS}. {advice}"


def _agreement(subsets: xr.DataArray, exact: xr.DataArray) -> Finding:
    """Exact draws are independent, so each indicator's count is binomial."""
    (part,) = exact.dims
    draws = subsets.sizes["chain"] * subsets.sizes["draw"]
    counts, probabilities = subsets.to_numpy().sum(axis=(0, 1)), exact.to_numpy().clip(0, 1)
    tails = np.minimum(binom.cdf(counts, draws, probabilities), binom.sf(counts - 1, draws, probabilities))
    worst = int(tails.argmin())
    if tails[worst] >= _FALSE_ALARM / (2 * tails.size):
        sentence = f"Each {part} is drawn as often as its exact probability says, within Monte Carlo error."
        return "exact inclusion", True, sentence
    sentence = (
        f"The draws include {part} {exact[part].to_numpy()[worst]} with frequency {counts[worst] / draws:.3f}, but its "
        f"exact probability is {probabilities[worst]:.3f}. Sample again from a fresh to_pymc() model, with no step=."
    )
    return "exact inclusion", False, sentence
