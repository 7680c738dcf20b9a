"""Draws the dependency tree and the attention behind a prediction."""
