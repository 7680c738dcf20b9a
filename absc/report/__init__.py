"""`absc report`: from predictions to a page and a table."""
