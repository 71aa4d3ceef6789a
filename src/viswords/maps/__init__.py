"""Maps of large images: a label for every window."""
