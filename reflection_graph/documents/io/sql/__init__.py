"""The database engines that a query can run on, each opened so that it cannot be changed."""
