"""A regression: one term, an intercept and a likelihood. The ready model and the estimators are both built on it."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from ...samplers.additive.chain import Target
from ...samplers.additive.design import with_values
from ...samplers.additive.jit import Floats, Integers
from .families import Family, Scales, read_weights
from .priors import GaussianSlab, UniformBall, prior_for_family
from .term import Term, build_term, read_covariates

# With more rows, a value per row and draw is not stored in the trace, but computed on request.
MOST_STORED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Regression:
    term: Term
    response: Floats
    weight: Floats

    @property
    def family(self) -> Family:
        return likelihood_of(self.term)[0]

    @property
    def scales(self) -> Scales:
        return likelihood_of(self.term)[1]

    @cached_property
    def target(self) -> Target:
        term = self.term
        rows, weight = _merge_rows(term.values, self.response, self.weight)
        design = term.design._replace(columns=term.design.columns.take(rows, axis=1))
        return Target(design, term.prior, self.family.loss(self.response[rows], weight, self.scales), term.unit)


def _merge_rows(values: Floats, response: Floats, weight: Floats) -> tuple[Integers, Floats]:
    """The distinct rows that count, in an order that their contents fix, and their total weights.

    Fits then agree to the last bit whether rows are shuffled, repeated or weighted.
    """
    counted = np.flatnonzero(weight)
    keys = [sha256(values[row].tobytes() + response[row].tobytes()).digest() for row in counted]
    _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
    return counted[first], np.bincount(copy_of, weight[counted])


def likelihood_of(term: Term) -> tuple[Family, Scales]:
    if term.regression is None:
        raise ValueError(
            f"This needs the likelihood, which only sparse_additive_model and the estimators record. {term.name!r} is "
            "a term in your own model, so use PyMC's sample_posterior_predictive and compute_log_likelihood."
        )
    return Family(**term.regression["family"]), Scales(*term.regression["scales"])


def build_regression(
    X: Any, y: Any, sample_weight: Any, family: Family, prior: GaussianSlab | UniformBall | None, **options: Any
) -> Regression:
    X = X if hasattr(X, "shape") or isinstance(X, list | tuple) else np.asarray(X)
    rows = len(X) if isinstance(X, list | tuple) else (*X.shape, 0)[0]
    if rows == 0:
        raise ValueError("X has no rows: found 0 sample(s), while a minimum of 1 is required.")
    response, weight = family.read_response(y, rows), read_weights(sample_weight, rows)
    schema, values = read_covariates(X, slice(None) if weight.all() else weight > 0)
    kept, merged = _merge_rows(values, response, weight)
    scales, effective_rows = family.scales(response[kept], merged), family.effective_rows(response[kept], merged)
    prior = prior_for_family(prior, family.name)
    distinct = values.T.take(kept, axis=-1).T
    term = build_term(("f", "X", "row"), schema, distinct, merged, effective_rows, scales.unit, prior=prior, **options)
    likelihood = {"family": asdict(family), "scales": list(scales)}
    return Regression(replace(term, design=with_values(term.design, values), regression=likelihood), response, weight)
