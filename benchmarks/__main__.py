"""Measure pacbayes beside its peers, on one thread, and print the results as Markdown tables."""

import argparse
import importlib
import logging
import os
import warnings

SECTIONS = [
    "accuracy",
    "tables",
    "choices",
    "mixing",
    "likelihoods",
    "expression",
    "classes",
    "survival",
    "reporting",
    "shapes",
    "speed",
    "ewa",
    "denoising",
]

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the sections to run")
parser.add_argument("--quick", action="store_true", help="few, small problems")
parser.add_argument("--riboflavin", metavar="PATH", help="an .npz file with the riboflavin data as X and y")
parser.add_argument("--expression", nargs="+", default=[], metavar="PATH", help=".npz files of samples by genes, as X")
parser.add_argument("--finemapping", metavar="PATH", help="an .npz file with susieR's N3finemapping: X, Y, true_coef")

if __name__ == "__main__":
    arguments = parser.parse_args()
    # BLAS and OpenMP read these once, when they are imported.
    os.environ |= dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    if arguments.riboflavin:
        os.environ["RIBOFLAVIN"] = arguments.riboflavin
    os.environ["EXPRESSION"] = os.pathsep.join(arguments.expression)
    if arguments.finemapping:
        os.environ["FINEMAPPING"] = arguments.finemapping
    for section in arguments.only:
        module = importlib.import_module(f"benchmarks.{section}")
        logging.getLogger("pymc").setLevel(logging.ERROR)
        # The tables say which fits did not converge.
        warnings.filterwarnings("ignore", "In this fit|Objective did not converge|Numba will use object mode")
        print(f"\n## {section}", flush=True)
        module.main(arguments.quick)
