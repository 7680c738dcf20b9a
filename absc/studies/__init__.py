"""`absc experiment`: a file of variants, data sets and seeds, its runs, and their table."""
