"""One Markov chain: its state, and the calls into the kernels."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import warmup
from .kernels.jit import Floats
from .kernels.loss import is_quadratic
from .kernels.products import set_working_likelihood
from .kernels.state import starting_state
from .kernels.sweep import Draws, allocate_draws, join_draws, run_sweeps
from .kernels.trajectory import step_count
from .kernels.workspace import PRECISION, TARGET_SQUARES, Workspace, allocate_workspace
from .target import Target
from .working import Working, fit_working, row_gradient

DEFAULT_TUNE, DEFAULT_THIN = 400, 4
_RECORDED = 50


class Start(NamedTuple):
    """A draw from a similar posterior: its state, its function by output and row as the loss sees it, and a scale."""

    state: Floats
    values: Floats
    scale: float | None = None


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
    start : Start, optional
        By default, a random small model.
    pad : bool
        Whether to draw the spare coefficients of each state from their pseudo-prior.
    """

    def __init__(
        self,
        target: Target,
        rng: np.random.Generator,
        tune: int,
        subspace: int = 1,
        gradient: Callable[[Floats], Floats] | None = None,
        start: Start | None = None,
        pad: bool = True,
    ) -> None:
        self.target, self.rng, self.tune, self._given_gradient, self._pad = target, rng, tune, gradient, pad
        self.subspace, self.iteration = min(subspace, len(target.prior.base)), 0
        self.current, self._adaptation = self._random_start(), warmup.begin(target, tune)
        if start:
            self.current.state[0], self.current.scale[0] = start.state, start.scale or self.current.scale[0]
            self._adaptation = self._adaptation._replace(centre=start.values, spread=self._adaptation.spread / 4)
        self._window: list[Draws] = []
        self._window_values: list[Floats] = []
        self._weight, self._precision = np.ones((target.outputs, target.outputs, target.design.rows)), 1.0
        self.refit_working()
        self._set_proposals()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_work"}

    @cached_property
    def _work(self) -> Workspace:
        work = allocate_workspace(self.target.design, self.target.prior, self.target.loss)
        self._install(work)
        return work

    def _gradient(self, centre: Floats) -> Callable[[Floats], Floats]:
        if given := self._given_gradient:
            return lambda values: given(values[0])[None]
        return row_gradient(self.target.loss, centre, self.current.scale[0], self.current.shape[0])

    def callback(self, logp: Callable[[Floats], float]) -> Callable[[bool], float]:
        """The entry of `CALLBACKS` through which the kernel reads a likelihood that it does not know."""
        values, slopes = self._work.values, self._work.fit.slopes

        def answer(for_slopes: bool) -> float:
            if not for_slopes:
                return logp(values[0])
            slopes[:] = self._gradient(values)(values)
            return 0.0

        return answer

    def sweep_seconds(self) -> float:
        """Roughly what a sweep costs at the present model's size. No clock is read, so runs are repeatable."""
        proposals, passes, rows = self.proposals, 0.0, self.target.design.rows
        coefficients, moves = self._adaptation.coefficients * self.target.outputs, proposals.batches * proposals.batch
        if proposals.stride:
            passes = proposals.batches + 5 * proposals.slices + 2 * step_count(proposals.stride) + 10
        # Pairs are too many for all their products to stay cached.
        passes += moves * proposals.pair_share / 4
        searching = proposals.search_share * proposals.lines.size / 100
        solving = coefficients**2 * (1 + 3 * proposals.pair_share) * self.target.outputs
        return 5e-10 * (moves * (5000 + solving + searching) + passes * rows * (coefficients / 2 + 10))

    def _allocate(self, count: int) -> Draws:
        prior = self.target.prior
        return allocate_draws(count, prior.slots + prior.coefficients, self.target.outputs, len(self.target.loss.shape))

    def _random_start(self) -> Draws:
        prior, loss, rng = self.target.prior, self.target.loss, self.rng
        extra = rng.choice(prior.optional, min(rng.integers(4), len(prior.log_size) - 2), replace=False)
        start = self._allocate(1)
        start.state[0] = starting_state(prior, extra)
        start.scale[0] = loss.scale_floor + loss.scale_spread * rng.uniform(0.1, 1)
        start.shape[0] = loss.shape
        return start

    def refit_working(self) -> None:
        """Fit the working likelihood again. It may follow the model's other variables, but never this chain's state."""
        loss, unit, adaptation = self.target.loss, self.target.unit, self._adaptation
        if is_quadratic(loss):
            precision = loss.weight * loss.root_precision**2
            self._working = Working(precision[None, None], (precision * (loss.response - loss.baseline))[None], True)
        else:
            reach = unit if adaptation.is_settling else 10 * unit
            self._working = fit_working(self._gradient(adaptation.centre), adaptation.centre, adaptation.spread, reach)
        # A change of noise level rescales every row alike, which leaves the cached products valid.
        precision, known = self._working.precision, self._weight
        self._precision = float(np.trace(precision).sum() / np.trace(known).sum())
        if np.abs(precision - self._precision * known).max() > 1e-10 * precision.max() or is_quadratic(loss):
            self._weight, self._precision = precision, 1.0
        if "_work" in vars(self):
            self._install(self._work)

    def _install(self, work: Workspace) -> None:
        loss = self.target.loss
        set_working_likelihood(work.products, self._weight, self._working.slope / self._precision)
        work.scalars[PRECISION] = self._precision
        if is_quadratic(loss):
            work.scalars[TARGET_SQUARES] = np.sum(self._working.slope * (loss.response - loss.baseline))

    def _set_proposals(self) -> None:
        self.proposals = warmup.proposals(self._adaptation, self.target, self._working, self.subspace)

    def advance(self, count: int, thin: int = 1) -> Draws:
        """Make `count` draws, `thin` sweeps apart."""
        runs, end = [], self.iteration + count
        while self._adaptation.window_ends and self.iteration < end:
            window_end = self._adaptation.window_ends[0]
            stop = min(end, window_end)
            # A quadratic loss needs f only for the scan, so only at the window's end.
            recorded = 1 if is_quadratic(self.target.loss) else _RECORDED
            values = np.empty(
                (max(stop - max(self.iteration, window_end - recorded), 0), *self._adaptation.centre.shape)
            )
            runs.append(self._run(stop - self.iteration, thin, values))
            self._window.append(runs[-1])
            self._window_values.append(values)
            if stop == window_end:
                self.adapt(join_draws(self._window), np.concatenate(self._window_values))
                self._window, self._window_values = [], []
        if self.iteration < end or not runs:
            runs.append(self._run(end - self.iteration, thin, np.empty((0, 0, 0))))
        return join_draws(runs)

    def _run(self, count: int, thin: int, values: Floats) -> Draws:
        loss, draws = self.target.loss, self._allocate(count)
        is_true = not is_quadratic(loss) and not self._adaptation.is_settling
        run_sweeps(self._work, loss, self.proposals, is_true, self.current, thin, self._pad, draws, values, self.rng)
        self.iteration += count
        return draws

    def adapt(self, window: Draws, values: Floats) -> None:
        """Learn from some draws, and from the function in some of them. All the draws so far become warm-up."""
        self._adaptation = warmup.update(self._adaptation, self.target, self._working, window, values)
        if not is_quadratic(self.target.loss):
            self.refit_working()
            self.current.curvature[0] = 1
        self._set_proposals()
