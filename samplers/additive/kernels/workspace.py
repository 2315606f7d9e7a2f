"""Everything that one chain's kernels read and write."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .design import Design, block_widths
from .factor import Active, Candidate, allocate_active, allocate_candidate
from .jit import Floats, Integers
from .loss import Fit, Loss, allocate_fit
from .pairs import MOST_PAIR_WIDTH
from .prior import Prior
from .products import Products, allocate_products
from .shapes import RAMPS

MOVES = ("add", "delete", "swap", "adjust", "pair_add", "pair_delete", "pair_swap")
ADD, DELETE, SWAP, ADJUST, PAIR_ADD, PAIR_DELETE, PAIR_SWAP = range(7)
# Entries of Workspace.scalars.
PRECISION, CURVATURE, REMAINDER, TARGET_SQUARES = range(4)


class Proposals(NamedTuple):
    """How moves are proposed. Warm-up learns it; then it is frozen.

    Attributes
    ----------
    chance, cumulative : (p,) arrays
        Each covariate's chance of being offered, and their running sum.
    doubt : (p,) array
        The chance of going on with a delete or a swap that has picked the covariate. It spares the ones surely in.
    first_neighbour, neighbour, neighbour_chance : a sparse (p, p) matrix by rows
        The chance that a swap between neighbours offers j in place of i.
    move_cumulative : (4,) array
        Running sum of the chances of the first four `MOVES`. Add and delete are equally likely.
    first_order_share : array by move
        The share of each move that is confined to order 1, which is much cheaper. Add and delete have the same.
    subspace : int
        Covariates in the subspace of an add or a delete.
    batches, batch : int
        A sweep makes `batches` times `batch` moves, with any correction after each batch.
    slices : int
        Elliptical slice updates of the coefficients in a corrected sweep.
    stride : float
        The largest angle of a step of the Hamiltonian update, or 0 for no such update.
    search_share, lines, line_weight : float, (n, p) and (p,) arrays
        The share of first-order swaps that search for their partner, the lines that they read, and their prior weights.
    pair_share : float
        The share of all moves that are of pairs.
    pairs, pair_chance, pair_cumulative : arrays by promising pair
        Their sorted block numbers, their chances of being offered from this list, and the running sum.
    """

    chance: Floats
    cumulative: Floats
    doubt: Floats
    first_neighbour: Integers
    neighbour: Integers
    neighbour_chance: Floats
    move_cumulative: Floats
    first_order_share: Floats
    subspace: int
    batches: int
    batch: int
    slices: int
    stride: float
    search_share: float
    lines: NDArray[np.int8]
    line_weight: NDArray[np.float32]
    pair_share: float
    pairs: Integers
    pair_chance: Floats
    pair_cumulative: Floats


class Workspace(NamedTuple):
    """Caches and scratch space. Between sweeps, a chain is its state vector, intercept and scale, and nothing here.

    Attributes
    ----------
    before_move, before_batch : copies of `active` to return to after a rejection
    log_mass : (classes, K + 1) array
        The candidate's log posterior odds, by slab class and order.
    class_chance : (classes,) array
        The prior chances of the candidate's class, given the others'.
    chosen : (2,) integer array
        The order and the class that were drawn for the candidate.
    leaving, arriving : integer arrays
        The blocks of an exchange.
    monotone, blends : integer array, and (p, RAMPS) array if there are any
        The monotone covariates, and the shares of their ramps.
    values, pulls : (outputs, n) arrays
        The function at the current coefficients, and the working log likelihood's gradient there, over PRECISION.
    fit : Fit
    line_odds : (2, p) array
        The weights by which the last search drew its covariate, and room for its scores.
    scalars : array
        PRECISION multiplies the working log likelihood, and CURVATURE its quadratic part; see correction.py.
    slots : int
        Of a state.
    """

    design: Design
    prior: Prior
    products: Products
    active: Active
    before_move: Active
    before_batch: Active
    candidate: Candidate
    log_mass: Floats
    class_chance: Floats
    chosen: Integers
    subspace: Integers
    leaving: Integers
    arriving: Integers
    coefficients: Floats
    monotone: Integers
    blends: Floats
    values: Floats
    pulls: Floats
    fit: Fit
    line_odds: NDArray[np.float32]
    scalars: Floats
    slots: int


def allocate_workspace(design: Design, prior: Prior, loss: Loss) -> Workspace:
    width = max(int(block_widths(design.layout).max()), MOST_PAIR_WIDTH if prior.pair_cap else 1)
    outputs, monotone = int(prior.outputs[0]), np.flatnonzero(prior.monotone)
    coefficients = prior.coefficients + outputs
    active, before_move, before_batch = (allocate_active(prior.slots + 1, coefficients) for _ in range(3))
    return Workspace(
        design=design,
        prior=prior,
        products=allocate_products(
            design, outputs, coefficients + width + RAMPS * len(monotone), prior.pair_cap > 0, loss.carry
        ),
        active=active,
        before_move=before_move,
        before_batch=before_batch,
        candidate=allocate_candidate(width * outputs, coefficients),
        log_mass=np.zeros(prior.log_order.shape[1:]),
        class_chance=np.zeros(len(prior.precision)),
        chosen=np.zeros(2, np.int64),
        subspace=np.zeros(len(prior.base), np.int64),
        leaving=np.zeros(prior.pair_cap + 3, np.int64),
        arriving=np.zeros(prior.pair_cap + 3, np.int64),
        coefficients=np.zeros(coefficients),
        monotone=monotone,
        blends=np.zeros((len(prior.base) if len(monotone) else 0, RAMPS)),
        values=np.zeros((outputs, design.rows)),
        pulls=np.zeros((outputs, design.rows)),
        fit=allocate_fit(loss, outputs, design.rows),
        line_odds=np.zeros((2, len(prior.base)), np.float32),
        scalars=np.ones(4),
        slots=prior.slots,
    )
