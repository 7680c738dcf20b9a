"""Runs training: reads its settings, trains, and saves the checkpoints and the run record."""
