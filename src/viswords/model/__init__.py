"""Classifiers as arrays, the fitted model and its file."""
