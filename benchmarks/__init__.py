"""Measures the models' accuracy and speed, and builds the docs' tables from the records."""
