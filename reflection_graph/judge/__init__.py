"""The verdict on one draft."""
