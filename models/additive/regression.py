"""A regression: one term, an intercept and a likelihood. The ready model and the estimators are both built on it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ...samplers.additive.chain import Target
from ...samplers.additive.jit import Floats
from .families import Family, Scales, read_weights
from .priors import GaussianSlab, UniformBall
from .term import Term, build_term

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

    @property
    def target(self) -> Target:
        term = self.term
        return Target(term.design, term.prior, self.family.loss(self.response, self.weight, self.scales), term.unit)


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
    scales = family.scales(response, weight)
    prior = GaussianSlab() if prior is None else prior
    term = build_term(("f", "X", "row"), X, weight, scales.unit, prior=prior, **options)
    return Regression(replace(term, regression={"family": asdict(family), "scales": list(scales)}), response, weight)
