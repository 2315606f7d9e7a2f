"""Keep ``pm.sample()`` working in a plain script on Linux.

Python 3.14 starts workers by forkserver, which runs the script again in each. A script with no ``__main__`` guard then
crashes, and any other waits for every worker to import PyMC. So PyMC's default goes back to fork. An explicit `mp_ctx`
is obeyed, and the rest of the process keeps Python's default.
"""

import multiprocessing
import sys
from typing import Any

from pymc.sampling import mcmc, parallel


def _fork_by_default(mp_ctx: Any, **options: Any) -> Any:
    context = parallel._initialize_multiprocessing_context(mp_ctx, **options)
    is_default = mp_ctx is None and context.get_start_method() == "forkserver"
    # JAX's threads do not survive a fork.
    return multiprocessing.get_context("fork") if is_default and "jax" not in sys.modules else context


if sys.platform == "linux":
    mcmc._initialize_multiprocessing_context = _fork_by_default  # pyright: ignore[reportPrivateImportUsage]
