"""`absc analyze`: from a file of reviews to predictions, themes and a report."""
