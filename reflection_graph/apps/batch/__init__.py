"""Run a table of tasks, on one machine or on many."""
