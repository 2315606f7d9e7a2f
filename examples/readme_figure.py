"""Draw the README's picture: four functions recovered from 200 rows of 2,000 columns."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.lines import Line2D

from pacbayes import diagnostics
from pacbayes.models import SparseAdditiveRegressor

ROWS, COLUMNS = 200, 2000
TRUTH = {
    17: lambda x: np.sin(2 * x),
    404: lambda x: x**2 / 2,
    1066: lambda x: -0.6 * x,
    1789: lambda x: 2 * np.exp(-2 * x**2),
}

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (ROWS, COLUMNS))
y = sum(function(X[:, column]) for column, function in TRUTH.items()) + rng.normal(0, 0.6, ROWS)
fit = SparseAdditiveRegressor(random_state=0).fit(X, y)

figure, axes = plt.subplot_mosaic("iab;icd", figsize=(10, 4.8), layout="constrained", width_ratios=[0.85, 1, 1])
diagnostics.plot_inclusion(fit, ax=axes["i"])
panels = diagnostics.plot_components(fit, list(TRUTH), axes=[axes[key] for key in "abcd"])
grid = np.linspace(-2, 2, 200)
for (column, function), ax in zip(TRUTH.items(), panels.values(), strict=True):
    (truth,) = ax.plot(grid, function(grid) - function(X[:, column]).mean(), "--", color="C3", linewidth=1.2, zorder=4)
for key in "ac":
    axes[key].set_ylabel("effect on y")
axes["i"].set_title(f"{ROWS} rows, {COLUMNS:,} columns", fontsize="medium")
legend = {
    "true function": truth,
    "posterior mean": Line2D([], [], color="C0"),
    "90% band": axes["a"].collections[0],
    "partial residuals": Line2D([], [], color="0.6", marker=".", linestyle=""),
}
figure.legend(legend.values(), legend, loc="outside lower right", ncols=4, frameon=False)
figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "components.png", dpi=110)
