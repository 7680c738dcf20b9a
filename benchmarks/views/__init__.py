"""Builds the tables that benchmarks/tables.py writes from the records outside results/."""
