"""Draws what `absc explain` and `absc experiment` show."""
