"""Answers for one text, or for every row of a file."""
