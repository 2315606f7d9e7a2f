"""What a fit has spent and may spend, and the line that shows it."""

import math
import sys
import time
from typing import Any

_QUIET_SECONDS = 3.0
_UPDATE_SECONDS = 1.0
# Chains are gathered about this often, so that a limit stops them all at one length.
_ROUND_SECONDS = 8.0


class Budget:
    """Two limits on a fit: CPU seconds as reckoned from the models' sizes, and seconds on the clock."""

    def __init__(self, reckoned: float | None, max_time: float | None) -> None:
        self.left, self._deadline = reckoned or math.inf, time.monotonic() + (max_time or math.inf)
        self._cause = "budget"
        # How much slower the clock has run than the reckoning. It starts high, so that the first round is short.
        self._pace = 1000.0

    @property
    def limit_reached(self) -> str:
        """The name of the limit that has stopped the fit, if one has."""
        return "max_time" if time.monotonic() > self._deadline else self._cause if self.left <= 0 else ""

    def restrict(self, reckoned: float, cause: str) -> None:
        """Lower a limit that was set."""
        if reckoned < self.left < math.inf:
            self.left, self._cause = reckoned, cause

    def next_round(self) -> float:
        """The reckoned seconds that the next round may take."""
        return min(_ROUND_SECONDS, self.left, (self._deadline - time.monotonic()) / (2 * self._pace))

    def spend(self, reckoned: float, elapsed: float) -> None:
        self.left -= reckoned
        self._pace = max(elapsed / reckoned, self._pace / 4)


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
