"""Reading images, and finding labelled ones."""
