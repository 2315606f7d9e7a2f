"""Run several chains through joblib: in threads by default, or on whatever backend the caller has configured."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .chain import Chain, Start
from .kernels.jit import Floats
from .kernels.sweep import Draws, join_draws
from .progress import Budget, Progress
from .target import Target

_SLICE_SECONDS = 0.2
# Even a fit that is stopped in warm-up returns this many draws.
_FEWEST_DRAWS = 4
_FIRST_ROUND = 150


def _advance(chain: Chain, discard: int, count: int, thin: int, progress: Progress) -> tuple[Chain, list[Draws]]:
    """Advance in short slices, so that an interrupt is soon noticed. The slicing does not affect the draws."""
    runs, length = [], 1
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
    return chain, runs


class Chains:
    """Independent chains on one target, which can be run for longer. The draws do not depend on `n_jobs`."""

    def __init__(
        self,
        target: Target,
        starts: Sequence[Start | None],
        tune: int,
        thin: int,
        rng: np.random.Generator,
        n_jobs: int | None,
        budget: Budget,
        progress: Progress,
    ) -> None:
        children = zip(rng.spawn(len(starts)), starts, strict=True)
        self._chains = [Chain(target, child, tune, start=start, pad=False) for child, start in children]
        self._n_jobs, self._budget, self._progress = n_jobs, budget, progress
        self.thin, self.is_cut_short = thin, False
        # Compile here, once, rather than in every worker.
        self._empty = self._chains[0].advance(0)
        # Each chain's draws, in the pieces that they came in, since states are long and copying them is dear.
        self._runs: list[list[Draws]] = [[] for _ in starts]

    @property
    def length(self) -> int:
        return sum(len(piece.scale) for piece in self._runs[0])

    @property
    def draws(self) -> Draws:
        """All the draws, chain after chain."""
        return join_draws([self._empty, *(piece for run in self._runs for piece in run)])

    def affordable_thin(self, seconds: float) -> int:
        """The thinning at which a run of the present length would take about that many CPU seconds."""
        return int(seconds / (self.length * self._sweep_seconds(len(self._chains))))

    def _sweep_seconds(self, members: int) -> float:
        return sum(chain.sweep_seconds() for chain in self._chains[:members])

    def _run(self, members: int, count: int, thin: int) -> list[list[Draws]]:
        """Finish the first chains' warm-up and make `count` draws in each, in rounds that the budget can end."""
        runs: list[list[Draws]] = [[] for _ in range(members)]
        warming = [max(chain.tune - chain.iteration, 0) for chain in self._chains[:members]]
        self._progress.plan(sum(warming) + members * count * thin)
        made = 0
        while made < count:
            sweeps = max(int(self._budget.next_round() / self._sweep_seconds(members)), 1)
            if self._budget.limit_reached:
                self.is_cut_short, count, thin = True, min(count, _FEWEST_DRAWS - self.length), 1
                discards, kept = [0] * members, max(count - made, 0)
            else:
                # The models grow in warm-up, and so does the cost of a sweep.
                discards = [
                    min(left, sweeps // 8 + 1, chain.iteration + _FIRST_ROUND)
                    for left, chain in zip(warming, self._chains, strict=False)
                ]
                kept = min(count - made, max((sweeps - 8 * max(discards)) // thin, not any(warming))) * (
                    discards == warming
                )
            started = time.monotonic()
            for run, new in zip(runs, self._advance_all(discards, kept, thin), strict=True):
                run.extend(new)
            reckoned = self._sweep_seconds(members) * max(max(discards) + kept * thin, 1)
            self._budget.spend(reckoned, time.monotonic() - started)
            warming, made = [left - done for left, done in zip(warming, discards, strict=True)], made + kept
        return runs

    def _advance_all(self, discards: list[int], count: int, thin: int) -> list[list[Draws]]:
        jobs = zip(self._chains, discards, strict=False)
        tasks = (delayed(_advance)(chain, discard, count, thin, self._progress) for chain, discard in jobs)
        try:
            results: Any = Parallel(self._n_jobs, prefer="threads")(tasks)
        except BaseException:
            self._progress.cancelled = True
            raise
        self._chains[: len(results)] = [chain for chain, _ in results]
        return [draws for _, draws in results]

    def pilot(self, members: int, count: int, thin: int) -> Draws:
        """A first look from the first few chains, whose draws are not kept."""
        return join_draws([piece for run in self._run(members, count, thin) for piece in run])

    def extend(self, count: int) -> None:
        """Add `count` draws to each chain, after the warm-up if it is still to come."""
        new = self._run(len(self._chains), count, self.thin)
        self._runs = [old + more for old, more in zip(self._runs, new, strict=True)]

    def start_again(self, values: Floats, thin: int, count: int) -> None:
        """Treat all the draws so far as warm-up, and let each chain learn from the others' too.

        `values` is the function by output and row, as the loss sees it, in some of the draws.
        """
        draws, self.thin = self.draws, thin
        for chain in self._chains:
            chain.adapt(draws, values)
        self._runs = [[] for _ in self._chains]
        self.extend(count)

    def double_thinning(self) -> None:
        """Keep every other draw, and run for as long again. The number of draws stays the same."""
        length, self.thin = self.length, 2 * self.thin
        self._runs = [[Draws._make(field[(length + 1) % 2 :: 2] for field in join_draws(run))] for run in self._runs]
        self.extend(length - self.length)
