"""Splits, groups and metrics."""
