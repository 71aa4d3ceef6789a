"""From vectors to scores, probabilities and answers."""
