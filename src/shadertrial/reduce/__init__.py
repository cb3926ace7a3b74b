"""The reducer: the smallest test that fails in the same way."""
