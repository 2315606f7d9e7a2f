"""One Markov chain: its state, its warm-up, and the calls into the kernels."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .design import Design
from .jit import Floats
from .losses import GAUSSIAN, Loss, loss_gradient
from .prior import Prior
from .products import set_working_likelihood
from .proposals import entry_probabilities, find_neighbours, first_order_spreads, offer_chances
from .search import coarse_lines, search_share
from .state import decode, starting_state
from .sweep import CORRECTION, OFFERED, TAKEN, TRAJECTORY, Draws, allocate_draws, join_draws, run_sweeps
from .trajectory import FULL_ANGLE, step_count
from .working import Working, fit_working
from .workspace import PRECISION, TARGET_SQUARES, TOTAL_WEIGHT, Proposals, Workspace, allocate_workspace

DEFAULT_TUNE, DEFAULT_THIN = 400, 4
_WINDOWS = 24
_SETTLED_WINDOWS = 7
_RECORDED = 50
# A sweep's adds, deletes, swaps and adjusts: a fixed number, and a number for each active covariate.
_FIXED_MOVES, _MOVES_PER_COVARIATE = np.array([2.5, 2.5, 0.6, 0.1]), np.array([0.6, 0.6, 0.2, 0.2])
# Past this many values in X, a scan of all covariates costs more than a window of sweeps, so some windows skip it.
_COSTLY_SCAN = 1_000_000
# A scan takes each covariate at its best order and class, which overstates its chance.
_SCAN_WEIGHT = 0.4
# The share of trajectories that should be accepted.
_TRAJECTORY_RATE = 0.75


class _TargetFields(NamedTuple):
    design: Design
    prior: Prior
    loss: Loss
    unit: float


class Target(_TargetFields):
    """A posterior to sample. `unit` is the size that the prior expects of the function."""

    @cached_property
    def first_order_spreads(self) -> Floats:
        return first_order_spreads(self.design)

    @cached_property
    def lines(self) -> NDArray[np.int8]:
        return coarse_lines(self.design) if search_share(self.design) else np.zeros((0, 0), np.int8)

    @cached_property
    def line_weight(self) -> NDArray[np.float32]:
        return (np.exp(self.prior.log_weight) * (self.prior.max_order > 0)).astype(np.float32)


class Chain:
    """A Subspace Carlin & Chib chain, which adapts by itself during its first `tune` draws and never after.

    Its draws depend on `rng` alone: not on how they are split between calls, nor on its being pickled in between.

    Parameters
    ----------
    target : Target
    rng : Generator
    tune : int
    subspace : int
        Covariates in the subspace of an add or a delete.
    gradient : callable, optional
        Of the log likelihood in f, for a loss that the kernels do not know.
    """

    def __init__(
        self,
        target: Target,
        rng: np.random.Generator,
        tune: int,
        subspace: int = 1,
        gradient: Callable[[Floats], Floats] | None = None,
    ) -> None:
        design, prior = target.design, target.prior
        self.target, self.rng, self.tune, self._given_gradient = target, rng, tune, gradient
        self.subspace, self.iteration = min(subspace, len(prior.base)), 0
        self.current = self._random_start()
        self._window_ends = sorted(set(np.geomspace(1, max(tune, 1), _WINDOWS).round().astype(int))) if tune else []
        self._window: list[Draws] = []
        self._window_values: list[Floats] = []
        # Two guesses at each covariate's inclusion: from scans of the residual, and from the draws so far.
        self._scanned, self._frequency = np.zeros((2, len(prior.base)))
        self._links = sparse.csr_array((len(prior.base), len(prior.base)))
        self._centre, self._spread = np.zeros(design.rows), np.full(design.rows, target.unit / 2)
        self._batch, self._stride, self._adapted = 1, 0.5, 0
        self._root_weight, self._precision = np.ones(design.rows), 1.0
        self.refit_working()
        self._set_proposals(size=2.0, first_order_share=0.0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_work"}

    @cached_property
    def _work(self) -> Workspace:
        work = allocate_workspace(self.target.design, self.target.prior)
        work.scalars[TOTAL_WEIGHT] = self.target.loss.weight.sum()
        self._install(work)
        return work

    def _gradient(self, values: Floats) -> Floats:
        if self._given_gradient:
            return self._given_gradient(values)
        return loss_gradient(self.target.loss, values, self.current.scale[0])

    def callback(self, logp: Callable[[Floats], float]) -> Callable[[bool], float]:
        """The entry of `CALLBACKS` through which the kernel reads a likelihood that it does not know."""
        values, slopes = self._work.values, self._work.slopes

        def answer(for_slopes: bool) -> float:
            if not for_slopes:
                return logp(values)
            slopes[:] = self._gradient(values)
            return 0.0

        return answer

    def sweep_seconds(self, coefficients: float) -> float:
        """Roughly what a sweep costs in a model of that many coefficients. No clock is read, so runs are repeatable."""
        proposals, passes = self.proposals, 0
        if proposals.stride:
            passes = proposals.batches + 5 * proposals.slices + 2 * step_count(proposals.stride) + 10
        searching = proposals.search_share * proposals.lines.size / 100
        moves = proposals.batches * proposals.batch * (5000 + coefficients**2 + searching)
        return 5e-10 * (moves + passes * self.target.design.rows * (coefficients / 2 + 10))

    def _random_start(self) -> Draws:
        prior, loss, rng = self.target.prior, self.target.loss, self.rng
        extra = rng.choice(prior.optional, min(rng.integers(4), len(prior.log_size) - 2), replace=False)
        start = allocate_draws(1, prior.slots + prior.coefficients)
        start.state[0] = starting_state(prior, extra)
        start.scale[0] = loss.scale_floor + loss.scale_spread * rng.uniform(0.1, 1)
        return start

    @property
    def _settling(self) -> bool:
        """Early in warm-up, the working likelihood is still far off, and correcting for it would stall the chain."""
        return len(self._window_ends) > _SETTLED_WINDOWS

    def refit_working(self) -> None:
        """Fit the working likelihood again. It may follow the model's other variables, but never this chain's state."""
        loss, unit = self.target.loss, self.target.unit
        if loss.kind == GAUSSIAN:
            self._working = Working(loss.weight, loss.weight * (loss.response - loss.offset), True)
        else:
            reach = unit if self._settling else 10 * unit
            self._working = fit_working(self._gradient, self._centre, self._spread, reach)
        # A change of noise level rescales every row alike, which leaves the cached products valid.
        precision, known = self._working.precision, self._root_weight**2
        self._precision = float(precision.sum() / known.sum())
        if np.abs(precision - self._precision * known).max() > 1e-10 * precision.max() or loss.kind == GAUSSIAN:
            self._root_weight, self._precision = np.sqrt(precision), 1.0
        if "_work" in vars(self):
            self._install(self._work)

    def _install(self, work: Workspace) -> None:
        divisor = self._precision * self._root_weight
        response = np.divide(self._working.slope, divisor, out=np.zeros_like(divisor), where=divisor > 0)
        set_working_likelihood(work.products, self._root_weight, response)
        work.scalars[PRECISION], work.scalars[TARGET_SQUARES] = self._precision, np.square(response).sum()

    def _offer_chances(self) -> Floats:
        return offer_chances(self.target.prior, np.maximum(_SCAN_WEIGHT * self._scanned, self._frequency))

    def _set_proposals(self, size: float, first_order_share: float) -> None:
        prior, links = self.target.prior, self._links
        chance = self._offer_chances()
        cumulative = np.cumsum(chance)
        counts = np.cumsum(_FIXED_MOVES + _MOVES_PER_COVARIATE * size)
        moves = int(counts[-1])
        is_exact = self._working.quadratic and np.isinf(prior.radius[0])
        batch = moves if is_exact else min(self._batch, moves)
        if self._working.quadratic:
            slices, stride = 2 if batch == moves else 2 + 8 // batch, 0.0
        else:
            slices, stride = 1, self._stride
        self.proposals = Proposals(
            chance=chance,
            cumulative=cumulative / cumulative[-1],
            doubt=np.clip(12 * (1 - self._frequency), 0.15, 1),
            first_neighbour=links.indptr.astype(np.int64),
            neighbour=links.indices.astype(np.int64),
            neighbour_chance=links.data,
            move_cumulative=counts / counts[-1],
            first_order_share=np.array([1.0, 1.0, 1.0, 0.0]) * first_order_share,
            subspace=self.subspace,
            batches=-(-moves // batch),
            batch=batch,
            slices=slices,
            stride=stride,
            search_share=search_share(self.target.design),
            lines=self.target.lines,
            line_weight=self.target.line_weight,
        )

    def advance(self, count: int, thin: int = 1) -> Draws:
        """Make `count` draws, `thin` sweeps apart."""
        runs, end = [], self.iteration + count
        while self._window_ends and self.iteration < end:
            window_end = self._window_ends[0]
            stop = min(end, window_end)
            # A Gaussian loss needs f only for the scan, so only at the window's end.
            recorded = 1 if self.target.loss.kind == GAUSSIAN else _RECORDED
            values = np.empty((max(stop - max(self.iteration, window_end - recorded), 0), len(self._centre)))
            runs.append(self._run(stop - self.iteration, thin, values))
            self._window.append(runs[-1])
            self._window_values.append(values)
            if stop == window_end:
                del self._window_ends[0]
                self.adapt(join_draws(self._window), np.concatenate(self._window_values))
                self._window, self._window_values = [], []
        if self.iteration < end or not runs:
            runs.append(self._run(end - self.iteration, thin, np.empty((0, 0))))
        return join_draws(runs)

    def _run(self, count: int, thin: int, values: Floats) -> Draws:
        loss, draws = self.target.loss, allocate_draws(count, self.current.state.shape[1])
        true_likelihood = loss.kind != GAUSSIAN and not self._settling
        run_sweeps(self._work, loss, self.proposals, true_likelihood, self.current, thin, draws, values, self.rng)
        self.iteration += count
        return draws

    def adapt(self, window: Draws, values: Floats) -> None:
        """Learn from some draws, and from the function in some of them. All the draws so far become warm-up."""
        design, prior, loss, unit = self.target
        blocks = decode(window.state, prior.base, prior.slots, len(prior.concentration))
        count, left = len(window.scale), len(self._window_ends)
        size = len(blocks.draw) / count
        if len(prior.optional) and (design.columns.size < _COSTLY_SCAN or left % 2 == 0):
            precision = self.current.scale[0] ** -2 if loss.kind == GAUSSIAN else 1.0
            residual = precision * (self._working.slope - self._working.precision * values[-1])
            information = precision * self._working.precision.sum()
            spreads = self.target.first_order_spreads
            scanned = entry_probabilities(design, prior, spreads, residual, information, int(size))
            self._scanned += 0.3 * (scanned - self._scanned)
        frequency = np.bincount(blocks.covariate, minlength=len(prior.base)) / count
        self._frequency += count / (count + 20 + 0.1 * self._adapted) * (frequency - self._frequency)
        self._adapted += count
        if left in (0, 9):
            self._links = find_neighbours(design, prior, self._offer_chances())
        if loss.kind != GAUSSIAN:
            weight = count / (count + 5)
            variance = np.square(values - (values.mean(axis=0) if count > 1 else self._centre)).mean(axis=0)
            self._spread = np.sqrt(0.5 * self._spread**2 + 0.25 * (variance + variance.mean())) + 1e-6 * unit
            self._centre += max(weight, 0.7) * (values.mean(axis=0) - self._centre)
            self.refit_working()
        offered, taken = window.tally[:, [OFFERED, TAKEN], CORRECTION].sum(axis=0)
        if offered >= 20:
            self._batch = (
                self._batch * 2 if taken > 0.85 * offered else max(self._batch // (1 + (taken < 0.6 * offered)), 1)
            )
        offered, taken = window.tally[:, [OFFERED, TAKEN], TRAJECTORY].sum(axis=0)
        surplus = (taken - _TRAJECTORY_RATE * offered) / (offered + 5)
        self._stride = min(self._stride * math.exp(2 * surplus), FULL_ANGLE)
        first_order = (np.sum(blocks.order == 1) + 1) / (len(blocks.order) + 2)
        self._set_proposals(size, float(np.clip(first_order, 0.45, 0.85)))
