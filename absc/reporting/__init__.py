"""From a file of predictions to a web page and a table."""
