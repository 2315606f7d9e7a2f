"""How a fitted estimator looks in print and in a notebook."""

from html import escape
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...samplers.additive.kernels.jit import Floats
from ...samplers.additive.law import ModelLaw
from ..tables.schema import list_names
from .credible_sets import find_sets
from .importance import importances
from .posterior import Posterior

_SHOWN = 10
_FIGURE = "{:.2f}".format


class Summary(NamedTuple):
    """The lines above a table of covariates, and those below it."""

    title: str
    opening: list[str]
    table: pd.DataFrame
    closing: list[str]

    def text(self) -> str:
        table = self.table.to_string(float_format=_FIGURE)
        return "\n".join([self.title, *self.opening, "", table, "", *self.closing])

    def html(self) -> str:
        opening, closing = ("<br>".join(map(escape, lines)) for lines in (self.opening, self.closing))
        # The classes keep MathJax from reading a pair of $ in column names as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><code>{escape(self.title)}</code></p><p>{opening}</p>'
            f"{self.table.to_html(float_format=_FIGURE, border=0)}<p>{closing}</p></div>"
        )


def summarize(title: str, posterior: Posterior, weight: Floats) -> Summary:
    term, inclusion, importance = posterior.term, posterior.inclusion, importances(posterior, weight)
    names = np.array(term.schema.names, dtype=object)
    low, middle, high = np.quantile(posterior.sizes, [0.05, 0.5, 0.95], method="nearest")
    opening = [
        f"{term.design.rows:,} rows and {len(names):,} covariates, "
        f"with {middle} in the model (90% interval {low} to {high}).",
        f"{posterior.chains} chains of {len(posterior) // posterior.chains:,} draws, "
        f"with family={posterior.known_likelihood.name!r}.",
    ]
    ranked = np.lexsort((-importance, -inclusion))
    shown, rest = ranked[:_SHOWN], ranked[_SHOWN:]
    columns = {"inclusion": inclusion, "prior": ModelLaw(term.prior).inclusion, "importance": importance}
    closing = [f"The best of the other {len(rest):,} has {inclusion[rest[0]]:.2f}."] if len(rest) else []
    if term.forced:
        closing.append(f"Forced in: {list_names(names[term.forced])}.")
    groups = [each for each in find_sets(posterior, weight) if len(each.members) > 1]
    closing += [
        f"At least one of {list_names(names[members])}: {chance:.2f}." for members, chance, _ in groups[:_SHOWN]
    ]
    if pairs := [posterior.name_of(pair) for pair in posterior.pairs[0][posterior.pair_inclusion >= 0.5]]:
        closing.append(f"Probable pairs: {list_names(pairs)}.")
    if (power := posterior.known_likelihood.sharpness) != 1:
        closing.append(f"The classes lie far apart, so `predict_proba` raises the probabilities to the power {power}.")
    closing.append("In pacbayes.diagnostics, `check` judges the run and `effects` sizes the effects.")
    return Summary(title, opening, pd.DataFrame(columns, names).iloc[shown], closing)
