"""Results as plain data, and the tables, verdicts and sentences that are read from them."""
