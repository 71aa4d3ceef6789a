"""Local descriptors of one image."""
