"""Comparisons of the ways to shrink a vocabulary, and the papers' protocols."""
