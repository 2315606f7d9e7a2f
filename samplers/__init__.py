"""How it is drawn: PyMC step methods and their numba kernels."""
