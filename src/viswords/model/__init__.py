"""The fitted model: prediction, explanation and its file."""
