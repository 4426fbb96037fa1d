"""Is reflection worth its cost on these tasks? Arms at equal budget, scored by hidden checks."""
