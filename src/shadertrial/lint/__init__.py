"""Defects in tests, found without a GPU. docs/lint.md lists the rules."""
