"""`absc serve`: a checkpoint behind HTTP."""
