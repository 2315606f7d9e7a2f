"""Exact posteriors of tiny problems, written without the library, and the one harness that compares draws with them."""

import itertools
from math import comb, log

import numpy as np
import pymc as pm
from arviz_stats.base import array_stats
from scipy import special, stats

from pacbayes import diagnostics

# Of some 2,000 comparisons in the suite, each exceeds 5 standard errors with probability 6e-7.
MOST_ERRORS = 5


def sample(draws=1500, seed=0, **options):
    options = {"chains": 2, "cores": 1, "tune": 200} | options
    return pm.sample(draws, random_seed=seed, quiet=True, compute_convergence_checks=False, **options)


def worst_error(trace, exact, term=None):
    """The largest gap between the draws and the exact answer, in Monte Carlo standard errors."""
    orders = diagnostics.orders(trace, term=term).to_numpy()
    coefficients = diagnostics.coefficients(trace, term=term).to_numpy()
    covariates, levels = np.shape(exact["order_probability"])
    observed = {
        "order_probability": orders[..., None] == np.arange(levels),
        "size_probability": (orders > 0).sum(-1)[..., None] == np.arange(covariates + 1),
        "coef_mean": coefficients,
        "coef_second_moment": coefficients**2,
    }
    observed |= {name: trace.posterior[name].to_numpy() for name in ("intercept", "sigma", "nu") if name in exact}
    worst = 0.0
    for name, draws in observed.items():
        draws = np.moveaxis(draws.astype(float).reshape(*draws.shape[:2], -1), -1, 0)
        truth = np.ravel(exact[name])
        with np.errstate(invalid="ignore", divide="ignore"):
            error = np.nan_to_num(array_stats.mcse(draws))
        if name.endswith("probability"):
            # A rare model may never be drawn, which would put its estimated error at zero.
            error = np.maximum(error, np.sqrt(truth * (1 - truth).clip(0) / draws[0].size))
        gap = np.abs(draws.mean(axis=(1, 2)) - truth) - exact["max_error"]
        worst = max(worst, np.max(gap / (error + 1e-12)))
    return worst


def _summarise(models, log_weights, first, second, extras):
    weights, models = special.softmax(log_weights), np.array(models)
    levels = np.shape(first)[-1] + 1
    return {
        "order_probability": np.array([np.bincount(column, weights, levels) for column in models.T]),
        "size_probability": np.bincount((models > 0).sum(1), weights, models.shape[1] + 1),
        "coef_mean": np.tensordot(weights, first, 1),
        "coef_second_moment": np.tensordot(weights, second, 1),
    } | {name: weights @ values for name, values in extras.items()}


def log_model_prior(orders, alpha, beta, forced=()):
    size = sum(order > 0 for covariate, order in enumerate(orders) if covariate not in forced)
    return -size * log(alpha) - log(comb(len(orders) - len(forced), size)) - sum(orders) * log(beta)


def enumerate_slab(design, y, noise, alpha, beta, sd, concentration, forced=(), max_size=np.inf):
    """Sum over all orders and slab classes. `sd` is (classes, K), and `noise` the covariance of y given the term."""
    _, covariates, functions = design.shape
    choices = [(0, 0), *itertools.product(range(1, functions + 1), range(len(sd)))]
    models, log_weights, first, second = [], [], [], []
    for model in itertools.product(choices, repeat=covariates):
        orders, slabs = np.array(model).T
        if not orders[list(forced)].all() or (orders > 0).sum() - len(forced) > max_size:
            continue
        used = np.arange(functions) < orders[:, None]
        columns, variance = design[:, used], sd[slabs][used] ** 2
        covariance = noise + columns * variance @ columns.T
        gain = np.linalg.solve(covariance, columns * variance).T
        mean, square = np.zeros((2, covariates, functions))
        mean[used] = gain @ y
        square[used] = mean[used] ** 2 + variance - np.diag(gain @ columns) * variance
        counts = np.bincount(slabs[orders > 0], minlength=len(sd))
        shares = special.gammaln(concentration + counts).sum() - special.gammaln(concentration.sum() + counts.sum())
        evidence = stats.multivariate_normal(cov=covariance).logpdf(y)
        log_weights.append(log_model_prior(orders, alpha, beta, forced) + shares + evidence)
        models.append(orders), first.append(mean), second.append(square)
    return _summarise(models, log_weights, first, second, {}) | {"max_error": 1e-9}


def integrate_models(design, log_density, alpha, beta, sd, extras=None):
    """Integrate model by model, by adaptive importance sampling; two runs give the error.

    `log_density(f, *others)` is the log likelihood plus the log prior of any other unconstrained parameters, and
    `extras` maps their names to the functions that give their values.
    """
    extras, (_, covariates, functions) = extras or {}, design.shape
    models = list(itertools.product(range(functions + 1), repeat=covariates))

    def run(rng):
        log_weights, first, second, means = [], [], [], {name: [] for name in extras}
        for orders in models:
            used = np.arange(functions) < np.array(orders)[:, None]
            count = used.sum()
            size = max(count + len(extras), 1)
            centre, spread = np.zeros(size), np.eye(size)
            for samples in (4000, 4000, 4000, 40_000):
                proposal = stats.multivariate_t(centre, spread, df=5)
                points = proposal.rvs(samples, random_state=rng).reshape(samples, size)
                theta, others = points[:, :count], points[:, count : count + len(extras)].T[..., None]
                with np.errstate(all="ignore"):
                    log_weight = np.nan_to_num(log_density(theta @ design[:, used].T, *others), nan=-np.inf)
                log_weight += stats.norm(0, sd).logpdf(theta).sum(1)
                log_weight -= proposal.logpdf(points) if count + len(extras) else 0
                weight = special.softmax(log_weight)
                centre = weight @ points
                spread = 0.9 * (points - centre).T * weight @ (points - centre) + 0.1 * spread
            log_weights.append(log_model_prior(orders, alpha, beta) + special.logsumexp(log_weight))
            moments = np.zeros((2, covariates, functions))
            moments[0][used], moments[1][used] = weight @ theta, weight @ theta**2
            first.append(moments[0]), second.append(moments[1])
            for (name, value), other in zip(extras.items(), others, strict=True):
                means[name].append(weight @ value(other[:, 0]))
        return _summarise(models, log_weights, first, second, means)

    one, two = map(run, np.random.default_rng(0).spawn(2))
    error = max(np.abs(one[name] - two[name]).max() for name in one)
    return {name: (one[name] + two[name]) / 2 for name in one} | {"max_error": error}
