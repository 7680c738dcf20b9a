"""Holds the card template of each model family, named by its `model_type`. It installs as `absc.model_cards`."""
