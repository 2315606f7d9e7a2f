"""What warm-up learns about which covariates deserve visits. It only shapes proposals, so it cannot bias the draws."""

import numpy as np
from scipy import sparse
from scipy.special import expit

from .kernels.blocks import evaluate_blocks
from .kernels.design import BASE, MAX_ORDER, Design
from .kernels.jit import Floats, Integers, entry
from .kernels.prior import Prior
from .kernels.reference import by_reference
from .kernels.scores import rough_scores, score_scratch
from .target import Target

_NEIGHBOURS = 12
_WEAKEST_CORRELATION = 0.3
_CORRELATION_ROWS = 256
_CORRELATION_WORK = 1e8
_CORRELATION_CHUNK = 4096


@entry
def _scan(
    design: Design, covariates: Integers, bins: Integers, residual: Floats, scratch: Floats, scores: Floats
) -> None:
    for index, own in enumerate(covariates):
        width = design.layout[own, BASE] + design.layout[own, MAX_ORDER] - 1
        rough_scores(by_reference(design), own, bins[own], residual, scratch, scores[index, :width])


def entry_probabilities(target: Target, residual: Floats, information: Floats, size: int) -> Floats:
    """Roughly, each covariate's probability of being in, were the rest of the model held fixed.

    `residual` is the working likelihood's gradient by output and row, and `information` its total precision matrix. The
    dictionary is treated as orthonormal but for its spread at order 1, and a covariate's evidence as that of its best
    order and class.
    """
    design, prior, spreads = target.design, target.prior, target.first_order_spreads
    information, directions = np.linalg.eigh(information)
    residual, scratch = directions.T @ residual, score_scratch(design)
    precision, evidence = prior.precision[: len(prior.concentration)], np.full(len(prior.base), -np.inf)
    kinds = (prior.base * len(prior.log_order) + prior.max_order) * 2 + prior.monotone
    for kind in np.unique(kinds[prior.max_order > 0]):
        members = np.flatnonzero(kinds == kind)
        base, top = int(prior.base[members[0]]), int(prior.max_order[members[0]])
        ranks, scores = np.maximum(np.arange(1 - base, top), 0), np.empty((len(members), base + top - 1))
        # The evidence up to each order is a weighted sum of squared scores, plus a constant.
        is_used = np.arange(base + top - 1)[:, None] < np.arange(base, base + top)
        weight = np.tile(is_used / (base if prior.monotone[members[0]] else 1), len(precision))
        log_odds = np.tile(prior.log_order[top, : len(precision), 1 : top + 1].ravel(), (len(members), 1))
        for along, known in zip(residual, information, strict=True):
            _scan(design, members, target.bins, along, scratch, scores)
            scores[:, :base] /= spreads[members, None]
            ridge = np.repeat(precision[:, ranks].T, top, axis=1)
            log_odds += np.square(scores) @ (0.5 * weight / (known + ridge))
            log_odds -= 0.5 * (weight * np.log1p(known / ridge)).sum(axis=0)
        # Rounding hides the last bits, which may depend on the number of BLAS threads.
        evidence[members] = log_odds.max(axis=1).round(4)
    size = min(size, len(prior.log_size) - 3)
    return expit(evidence + prior.log_weight + prior.log_size[size + 1] - prior.log_size[size])


def offer_chances(prior: Prior, interest: Floats) -> Floats:
    """Offer covariates about as often as they are in, with a floor under all of them."""
    chance, optional = np.zeros(len(interest)), prior.optional
    if len(optional) == 0:
        return chance + 1 / len(chance)
    informed = np.minimum(interest[optional], 0.5) + 1e-12
    flattened = np.sqrt(informed)
    chance[optional] = 0.7 * informed / informed.sum() + 0.2 * flattened / flattened.sum() + 0.1 / len(optional)
    return chance


def line_directions(design: Design, covariates: Integers) -> Floats:
    """Each covariate's first function on a sample of the rows, centred and of length 1."""
    first = evaluate_blocks(design, covariates, 1, slice(_CORRELATION_ROWS))[:, 0]
    first -= first.mean(axis=1, keepdims=True)
    first /= np.sqrt(np.einsum("ij,ij->i", first, first))[:, None] + 1e-300
    return first


def find_neighbours(design: Design, prior: Prior, chance: Floats) -> sparse.csr_array:
    """Link the most promising covariates, both ways, with those most correlated with them. Rows sum to 1."""
    optional, rows = prior.optional, slice(_CORRELATION_ROWS)
    shape = (len(chance), len(chance))
    if len(optional) < 2:
        return sparse.csr_array(shape)

    count = int(np.clip(_CORRELATION_WORK / design.columns[:, rows].size, 32, 500))
    anchors = optional[np.argsort(-chance[optional], kind="stable")[:count]]
    anchor_directions = line_directions(design, anchors)
    chunks = np.array_split(optional, -(-len(optional) // _CORRELATION_CHUNK))
    correlation = np.abs(np.hstack([anchor_directions @ line_directions(design, chunk).T for chunk in chunks]))
    # Rounding hides the last bits, which may depend on the number of BLAS threads.
    correlation = correlation.round(6)
    correlation[np.arange(len(anchors)), np.searchsorted(optional, anchors)] = 0
    kept = min(_NEIGHBOURS, len(optional) - 1)
    nearest = np.argpartition(correlation, -kept, axis=1)[:, -kept:]
    strength = np.take_along_axis(correlation, nearest, axis=1)
    anchor, rank = np.nonzero(strength > _WEAKEST_CORRELATION)
    weight = strength[anchor, rank] ** 2 / (1.1 - strength[anchor, rank] ** 2)
    links = sparse.csr_array((weight, (anchors[anchor], optional[nearest[anchor, rank]])), shape=shape)
    links = sparse.csr_array(links.maximum(links.T))
    links.data /= np.repeat(links.sum(axis=1), np.diff(links.indptr))
    return links
