"""Implements `absc distill`, which trains a small model without a parser on the predictions of a larger one."""
