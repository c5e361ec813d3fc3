"""All that is known about estimators, and the fast paths that stand in for some of them."""
