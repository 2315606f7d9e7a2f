"""Run several chains through joblib: in threads by default, or on whatever backend the caller has configured."""

import sys
import time
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .chain import Chain, Target
from .jit import Floats
from .sweep import Draws, join_draws

_SLICE_SECONDS = 0.2
_QUIET_SECONDS = 3.0
_UPDATE_SECONDS = 1.0


class Progress:
    """One line on stderr, once a fit has lasted a few seconds. It also carries an interrupt to the threads."""

    def __init__(self, visible: bool) -> None:
        self.visible, self.shown, self.cancelled = visible, False, False
        self.started = self.updated = time.monotonic()
        self.done = self.planned = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Progress, (False,)

    def plan(self, sweeps: int) -> None:
        if not self.planned:
            self.started = time.monotonic()
        self.planned += sweeps

    def update(self, sweeps: int) -> None:
        self.done += sweeps
        now = time.monotonic()
        if self.visible and now > max(self.started + _QUIET_SECONDS, self.updated + _UPDATE_SECONDS):
            self.shown, self.updated = True, now
            self._write()

    def close(self) -> None:
        if self.shown:
            self._write("\n")

    def _write(self, end: str = "") -> None:
        seconds = time.monotonic() - self.started
        print(
            f"\rSampling: {self.done:,} of {self.planned:,} sweeps, {seconds:.0f} s",
            end=end,
            file=sys.stderr,
            flush=True,
        )


def _advance(chain: Chain, discard: int, count: int, thin: int, progress: Progress) -> tuple[Chain, Draws]:
    """Advance in short slices, so that an interrupt is soon noticed. The slicing does not affect the draws."""
    runs, length = [chain.advance(0)], 1
    for left, sweeps, keep in ((discard, 1, False), (count, thin, True)):
        while left and not progress.cancelled:
            started, length = time.monotonic(), min(length, left)
            run = chain.advance(length, sweeps)
            if keep:
                runs.append(run)
            progress.update(length * sweeps)
            left -= length
            length = int(np.clip(length * _SLICE_SECONDS / (time.monotonic() - started + 1e-9), 1, 4 * length))
        length = 1
    return chain, join_draws(runs)


class Chains:
    """Independent chains on one target, which can be run for longer. The draws do not depend on `n_jobs`."""

    def __init__(
        self,
        target: Target,
        count: int,
        tune: int,
        thin: int,
        rng: np.random.Generator,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self._chains = [Chain(target, child, tune) for child in rng.spawn(count)]
        # Compile here, once, rather than in every worker.
        self._runs = [self._chains[0].advance(0)] * count
        self._tune, self._n_jobs, self._progress = tune, n_jobs, progress
        self.thin = thin

    @property
    def length(self) -> int:
        return len(self._runs[0].scale)

    @property
    def draws(self) -> Draws:
        """All the draws, chain after chain."""
        return join_draws(self._runs)

    def affordable_thin(self, seconds: float, coefficients: float) -> int:
        """The thinning at which a run of the present length would take about that many CPU seconds."""
        return int(seconds / (self.length * sum(chain.sweep_seconds(coefficients) for chain in self._chains)))

    def extend(self, count: int) -> None:
        """Add `count` draws to each chain, after the warm-up if it is still to come."""
        progress, discard, self._tune = self._progress, self._tune, 0
        progress.plan(len(self._chains) * (discard + count * self.thin))
        tasks = (delayed(_advance)(chain, discard, count, self.thin, progress) for chain in self._chains)
        try:
            results: Any = Parallel(self._n_jobs, prefer="threads")(tasks)
        except BaseException:
            progress.cancelled = True
            raise
        self._chains = [chain for chain, _ in results]
        self._runs = [join_draws([old, new]) for old, (_, new) in zip(self._runs, results, strict=True)]

    def start_again(self, values: Floats, thin: int) -> None:
        """Treat all the draws so far as warm-up, and let each chain learn from the others' too.

        `values` is the function at the target's rows, less the loss's offset, in some of the draws.
        """
        draws, length, self.thin = self.draws, self.length, thin
        for chain in self._chains:
            chain.adapt(draws, values)
        self._runs = [self._chains[0].advance(0)] * len(self._chains)
        self.extend(length)

    def double_thinning(self) -> None:
        """Keep every other draw, and run for as long again. The number of draws stays the same."""
        length, self.thin = self.length, 2 * self.thin
        self._runs = [Draws._make(field[(length + 1) % 2 :: 2] for field in run) for run in self._runs]
        self.extend(length - self.length)
