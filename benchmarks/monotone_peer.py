# /// script
# dependencies = ["pygam"]
# ///
"""pyGAM's rising curves, with their smoothness by grid search. It holds SciPy back, so it has its own environment.

Usage: uv run --script monotone_peer.py SPLITS.npz, which is replaced by the predictions and CPU times.
"""

import contextlib
import io
import sys
import time

import numpy as np
import pygam

data, predictions, seconds = np.load(sys.argv[1]), [], []
for X, y, X_test in zip(data["X"], data["y"], data["X_test"], strict=True):
    start, terms = time.process_time(), [pygam.s(column, constraints="monotonic_inc") for column in range(2)]
    # It prints whenever a candidate does not converge.
    with contextlib.redirect_stdout(io.StringIO()):
        model = pygam.LinearGAM(terms[0] + terms[1]).gridsearch(X, y, progress=False)
    predictions.append(model.predict(X_test))
    seconds.append(time.process_time() - start)
np.savez(sys.argv[1], predictions=predictions, seconds=seconds)
