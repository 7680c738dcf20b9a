"""Writes model cards, and uploads checkpoints to the Hugging Face Hub."""
