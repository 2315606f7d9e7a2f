# /// script
# requires-python = "==3.12.*"
# dependencies = ["adelie", "scikit-learn"]
# ///
"""adelie's cross-validated group lasso on splines. It needs NumPy 1, so it runs in an environment of its own.

Usage: uv run --script group_lasso.py SPLIT.npz
"""

import json
import sys
import time

import adelie
import numpy as np
from sklearn.preprocessing import SplineTransformer

FUNCTIONS = 6

data = np.load(sys.argv[1])
X, y, X_test, target = (data[name] for name in ("X", "y", "X_test", "target"))
started = time.process_time()
splines = SplineTransformer(n_knots=FUNCTIONS - 1, knots="quantile", include_bias=False).fit(X)
blocks = splines.transform(X).reshape(len(X), -1, FUNCTIONS).transpose(1, 0, 2)
mean = blocks.mean(axis=1, keepdims=True)
orthonormal, triangle = np.linalg.qr(blocks - mean)
columns = np.asfortranarray(orthonormal.transpose(1, 0, 2).reshape(len(X), -1)) * len(X) ** 0.5
prepared = time.process_time()
np.random.seed(0)  # noqa: NPY002
options = {"glm": adelie.glm.gaussian(y), "groups": np.arange(0, columns.shape[1], FUNCTIONS), "progress_bar": False}
folds = adelie.cv_grpnet(columns, n_folds=5, lmda_path_size=30, min_ratio=0.02, **options)
path = adelie.grpnet(columns, lmda_path=folds.lmdas[: folds.best_idx + 1], early_exit=False, **options)
finished = time.process_time()

coefficients = np.linalg.solve(triangle, path.betas[-1].toarray().reshape(-1, FUNCTIONS, 1)).ravel() * len(X) ** 0.5
prediction = path.intercepts[-1] + (splines.transform(X_test) - mean.ravel()) @ coefficients
error = np.mean((prediction - target) ** 2)
print(json.dumps({"error": error, "splines_s": prepared - started, "solver_s": finished - prepared}))
