"""The tuned denoiser. It builds on the aggregates of `ewa`, and no theorem covers it."""

from .interface import Denoised, denoise
from .white_level import NoiseLevelWarning, estimate_sigma

__all__ = ["Denoised", "NoiseLevelWarning", "denoise", "estimate_sigma"]
