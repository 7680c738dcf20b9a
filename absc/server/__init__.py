"""Implements `absc serve`, which answers HTTP requests with a checkpoint."""
