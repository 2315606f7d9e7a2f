"""The tuned denoiser. It builds on the aggregates of `ewa`, and no theorem covers it."""

from .interface import NoiseLevelWarning, denoise, estimate_sigma
from .result import Denoised

__all__ = ["Denoised", "NoiseLevelWarning", "denoise", "estimate_sigma"]
