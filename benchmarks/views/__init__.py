"""The tables that benchmarks/tables.py makes of records outside results/."""
