"""Each function here measures some rows of the table."""
