"""A posterior to sample, and what its chains share."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .kernels.blocks import leading_blocks
from .kernels.design import Design
from .kernels.jit import Floats, Integers
from .kernels.loss import Loss
from .kernels.prior import Prior
from .kernels.scores import coarse_bins
from .kernels.search import coarse_lines, search_share
from .pair_scan import coarse_margins


class _TargetFields(NamedTuple):
    design: Design
    prior: Prior
    loss: Loss
    unit: float


class Target(_TargetFields):
    """A posterior to sample. `unit` is the size that the prior expects of the function."""

    @property
    def outputs(self) -> int:
        return int(self.prior.outputs[0])

    @cached_property
    def first_order_spreads(self) -> Floats:
        """The root mean square of each covariate's functions at order 1, where it is below 1."""
        squares = np.ones(len(self.design.layout))
        for covariates, blocks in leading_blocks(self.design):
            squares[covariates] = np.einsum("ijk,ijk->i", blocks, blocks) / self.design.rows
        return np.sqrt(np.clip(squares, 1e-12, 1))

    @cached_property
    def bins(self) -> Integers:
        return coarse_bins(self.design)

    @cached_property
    def search_share(self) -> float:
        return search_share(self.design)

    @cached_property
    def lines(self) -> NDArray[np.int8]:
        return coarse_lines(self.design) if self.search_share else np.zeros((0, 0), np.int8)

    @cached_property
    def line_weight(self) -> NDArray[np.float32]:
        return (np.exp(self.prior.log_weight) * (self.prior.max_order > 0)).astype(np.float32)

    @cached_property
    def margin_lines(self) -> NDArray[np.int8]:
        return coarse_margins(self.design)
