"""Kinds of problem that problems.py lacks: skewed, discrete and highly correlated columns, kinks, many weak effects."""

import numpy as np

from .problems import Array, Split, simulate, uniform


def lognormal(rng: np.random.Generator, n: int, p: int) -> Array:
    return rng.lognormal(0, 1, (n, p))


def discrete(rng: np.random.Generator, n: int, p: int) -> Array:
    """Genotypes, yes/no answers and counts, in turn."""
    kinds = np.stack([rng.binomial(2, 0.3, (n, p)), rng.binomial(1, 0.4, (n, p)), rng.poisson(3, (n, p))])
    return np.choose(np.arange(p) % 3, kinds).astype(float)


def clustered(rng: np.random.Generator, n: int, p: int) -> Array:
    """Twenty clusters of columns, with correlation 0.9 inside each."""
    return 0.9**0.5 * rng.standard_normal((n, 20))[:, np.arange(p) % 20] + 0.1**0.5 * rng.standard_normal((n, p))


def factors(rng: np.random.Generator, n: int, p: int) -> Array:
    loadings = np.random.default_rng(0).standard_normal((5, p)) / 5**0.5
    return 0.7 * rng.standard_normal((n, 5)) @ loadings + 0.7 * rng.standard_normal((n, p))


def of_skewed(X: Array) -> Array:
    return 1.5 * np.log(X[:, 0]) + 0.5 * X[:, 1] + 5 * X[:, 2] / (1 + X[:, 2]) + 1.5 * np.sqrt(X[:, 3])


def of_discrete(X: Array) -> Array:
    return X[:, 0] + 1.5 * X[:, 1] + 2 * np.sqrt(X[:, 2]) + 1.5 * (X[:, 3] == 1) - X[:, 4] + np.sin(X[:, 5])


def of_clusters(X: Array) -> Array:
    return 1.5 * np.sin(1.5 * X[:, 0]) + X[:, 1] + 0.7 * X[:, 2] ** 2 + 1.5 * np.tanh(2 * X[:, 3])


def kinked(X: Array) -> Array:
    return 3 * np.abs(X[:, 0]) + 4 * np.maximum(X[:, 1] - 0.3, 0) + 1.5 * (X[:, 2] > 0) + 2 * np.minimum(X[:, 3], 0)


def rough(X: Array) -> Array:
    return np.sin(12 * X[:, 0]) + 2 * np.exp(-((8 * X[:, 1]) ** 2)) + X[:, 2] + np.sin(3 * X[:, 3])


def thirty_weak(X: Array) -> Array:
    return X[:, :30] @ np.random.default_rng(1).normal(0, 0.35, 30)


OTHER = {
    "skewed": (200, 300, lognormal, of_skewed, 4, 1.0),
    "discrete": (200, 600, discrete, of_discrete, 6, 1.0),
    "clustered": (150, 400, clustered, of_clusters, 4, 1.0),
    "kinks": (250, 200, uniform(1), kinked, 4, 0.5),
    "weak": (120, 500, factors, thirty_weak, 30, 1.0),
    "rough": (250, 100, uniform(1), rough, 4, 0.4),
}


def load_other(name: str, rep: int) -> Split:
    return simulate(OTHER[name], [100 + list(OTHER).index(name), rep])
