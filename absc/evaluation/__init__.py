"""Scores of a model on labelled data, with their uncertainty."""
