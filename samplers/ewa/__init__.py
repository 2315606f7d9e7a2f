"""Exponentially weighted aggregation."""
