"""The ways to the next draft, with what a failure teaches it."""
