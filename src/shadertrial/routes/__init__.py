"""Builds a test with one compiler for one module format, and says what the reference device makes of it."""
