"""A table of tasks, on one machine or on many."""
