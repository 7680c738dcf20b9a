"""Predicts one text, or every row of a file."""
