"""Compiled code after an upgrade, with no folder to write to, and in PyMC's workers."""

import os
import subprocess
import sys

import pytest

CALLER = """
from callee import value
from pacbayes.samplers.caching import cached_njit

@cached_njit
def twice():
    return 2 * value()
"""
CALLEE = "from numba.extending import register_jitable\n\n@register_jitable\ndef value():\n    return {}\n"


def run(folder, **environment):
    command = [sys.executable, "-B", "-c", "from caller import twice; print(twice(), len(twice.stats.cache_hits))"]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=True)
    return done.stdout.split()


@pytest.mark.slow
def test_a_change_in_a_callee_is_noticed(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    assert [run(tmp_path), run(tmp_path)] == [["2", "0"], ["2", "1"]]
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert run(tmp_path) == ["4", "0"]


@pytest.mark.slow
def test_no_cache_folder_is_needed(tmp_path):
    """A file in a folder's place stops even root."""
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (blocked := tmp_path / "__pycache__").touch()
    assert run(tmp_path, XDG_CACHE_HOME=str(blocked), NUMBA_CACHE_DIR=str(blocked)) == ["2", "0"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere, a script has always needed a guard.")
def test_a_script_with_no_main_guard_samples_in_parallel(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import numpy as np, pymc as pm\n"
        "from pacbayes.models import SparseAdditiveRegressor, sparse_additive_model\n"
        "X = np.random.default_rng(0).normal(size=(40, 4))\n"
        "SparseAdditiveRegressor(n_jobs=2).fit(X[:, 1:], X[:, 0])\n"
        "with sparse_additive_model(X[:, 1:], X[:, 0]):\n"
        "    print(pm.sample(50, chains=2, cores=2, quiet=True).posterior.sizes['chain'])\n"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout.split() == ["2"]
