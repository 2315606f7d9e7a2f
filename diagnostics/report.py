"""The verdict of `check`, as text and as HTML."""

from dataclasses import dataclass
from html import escape
from textwrap import fill

import pandas as pd

from ..models.additive.verdict import Finding


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Whether a run can be trusted, and why. It is true if `ok` is.

    Attributes
    ----------
    findings : list of Finding
        Each has a ``name``, ``passed`` and a ``message``.
    notes : list of str
        What to keep in mind when reading the results. Notes do not change the verdict.
    mixing : DataFrame indexed by quantity
        ``r_hat`` and ``ess_bulk`` of each monitored quantity that varies. It is empty for exact draws.
    """

    findings: list[Finding]
    notes: list[str]
    mixing: pd.DataFrame

    @property
    def failed(self) -> list[str]:
        """The names of the findings that did not pass."""
        return [finding.name for finding in self.findings if not finding.passed]

    @property
    def ok(self) -> bool:
        return not self.failed

    def __bool__(self) -> bool:
        return self.ok

    @property
    def _verdict(self) -> str:
        if self.ok:
            return f"All {len(self.findings)} checks passed."
        return f"Do not trust this run yet: {len(self.failed)} of {len(self.findings)} checks failed."

    @property
    def _rows(self) -> list[tuple[str, str, str]]:
        """Failures come first."""
        ordered = sorted(self.findings, key=lambda finding: finding.passed)
        rows = [("ok" if passed else "FAIL", name, message) for name, passed, message in ordered]
        return rows + [("note", "", note) for note in self.notes]

    def __repr__(self) -> str:
        width = max(len(finding.name) for finding in self.findings)
        lines = [
            fill(message, 110, initial_indent=f"{status:<6}{name:<{width}}  ", subsequent_indent=" " * (width + 8))
            for status, name, message in self._rows
        ]
        return "\n".join([self._verdict, *lines])

    def _repr_html_(self) -> str:
        colours = {"ok": "#2e8540", "FAIL": "#d62728", "note": "inherit"}
        left = "text-align:left;vertical-align:top"
        rows = "".join(
            f'<tr><th style="{left};color:{colours[status]}">{status}</th>'
            f'<td style="{left};white-space:nowrap">{escape(name)}</td><td style="{left}">{escape(message)}</td></tr>'
            for status, name, message in self._rows
        )
        # The classes keep MathJax from reading a pair of $ in column names as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{self._verdict}</b></p><table>{rows}</table></div>'
