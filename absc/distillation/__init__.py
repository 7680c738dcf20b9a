"""`absc distill`: a small model without a parser learns from the answers of a larger one."""
