"""Nearest-word search and k-means."""
