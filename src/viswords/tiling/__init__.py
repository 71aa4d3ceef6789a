"""Cutting labelled training tiles from large images."""
