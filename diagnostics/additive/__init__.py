"""Summaries and plots of sparse additive posteriors."""
