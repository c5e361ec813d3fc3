"""Reading files, and checking and preparing what is to be clustered."""
