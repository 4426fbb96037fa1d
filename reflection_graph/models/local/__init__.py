"""The embedded model: fetched, converted and served in this process."""
