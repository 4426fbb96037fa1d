"""A draft of several files: what may change, how it is checked, and what the writer is shown."""
