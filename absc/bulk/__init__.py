"""`absc predict --input_file`: a whole file, in chunks that survive a kill."""
