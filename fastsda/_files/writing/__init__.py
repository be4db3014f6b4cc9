"""Write a file's rows again, with new columns beside them."""
