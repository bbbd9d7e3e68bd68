"""A league's results as users read them: the table, head-to-head scores and a badge."""
