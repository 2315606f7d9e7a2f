"""A posterior to sample, and what its chains share."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .kernels.design import Design
from .kernels.jit import Floats
from .kernels.loss import Loss
from .kernels.prior import Prior
from .kernels.search import coarse_lines, search_share
from .pair_scan import coarse_margins
from .proposals import first_order_spreads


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
        return first_order_spreads(self.design)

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
