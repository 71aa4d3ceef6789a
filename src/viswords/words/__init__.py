"""Shrinking a vocabulary, on count matrices alone."""
