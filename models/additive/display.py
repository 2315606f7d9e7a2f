"""How a fitted estimator looks in a notebook."""

from html import escape

import numpy as np
import pandas as pd

from .posterior import Posterior

_SHOWN = 10


def fit_html(title: str, posterior: Posterior) -> str:
    term, inclusion = posterior.term, posterior.inclusion
    low, middle, high = np.quantile(posterior.sizes, [0.05, 0.5, 0.95], method="nearest")
    top = np.argsort(-inclusion, kind="stable")[:_SHOWN]
    table = pd.DataFrame({"covariate": [term.schema.names[position] for position in top], "inclusion": inclusion[top]})
    return (
        f"<div><p><code>{escape(title)}</code></p>"
        f"<p>{term.design.rows:,} rows and {len(inclusion):,} covariates, of which {middle} are in the model "
        f"(90% interval {low} to {high}). "
        f"{posterior.chains} chains of {len(posterior) // posterior.chains:,} draws, "
        f"with family={escape(repr(posterior.known_likelihood.name))}.</p>"
        f"{table.to_html(index=False, float_format='{:.2f}'.format, border=0)}</div>"
    )
