"""A training run: its settings, its trainer, its checkpoints and its record."""
