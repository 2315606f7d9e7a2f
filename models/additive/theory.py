"""The temperature and the complexity term of the paper's oracle inequality."""

import math
from typing import Any

import numpy as np

from ..arguments import check_count, check_positive, check_probability


def theorem_temperature(n: int, radius: float, noise_bound: float) -> float:
    """The theorem's δ = n / (2w), with w = 8C · max(L, C).

    It acts as a noise variance of w, which is 72 for C = 3, so it needs very many rows to find anything.

    Parameters
    ----------
    n : int
        The number of rows.
    radius : float
        C, which bounds the true function and must exceed max(1, σ).
    noise_bound : float
        L in the moment condition E|W|^k ≤ k! σ² L^(k - 2) / 2. Gaussian noise meets it with L = σ.
    """
    if check_positive("radius", radius) <= 1:
        raise ValueError(f"The theorem needs a `radius` above max(1, σ), not {radius!r}.")
    return check_count("n", n) / (16 * radius * max(check_positive("noise_bound", noise_bound), radius))


def practical_temperature(n: int, sigma: float) -> float:
    """The authors' practical δ = n / (4σ²), which acts as twice the true noise variance."""
    return check_count("n", n) / (4 * check_positive("sigma", sigma) ** 2)


def complexity_term(n: int, orders: Any, epsilon: float = 0.05) -> Any:
    """The theorem's |S| / n + d · log(n) / n + log(1 / ε) / n.

    With probability 1 - 2ε, the Gibbs estimator's excess risk is at most Ξ times the least, over models, of their
    excess risk plus this term. The paper does not give Ξ, so this is a rate and not a numeric bound.

    Parameters
    ----------
    n : int
    orders : array of shape (..., p)
        Each covariate's order, 0 if it is out; for instance `diagnostics.orders`.
    epsilon : float

    Returns
    -------
    float, or array of shape (...)
    """
    n, orders = check_count("n", n), np.asarray(orders)
    if orders.ndim == 0 or (orders < 0).any():
        raise ValueError("`orders` must hold one non-negative order per covariate.")
    confidence = -math.log(check_probability("epsilon", epsilon))
    return ((orders > 0).sum(axis=-1) + orders.sum(axis=-1) * math.log(n) + confidence) / n
