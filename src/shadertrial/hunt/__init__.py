"""Finds bugs in compilers and drivers with generated programs. docs/hunt.md describes it."""
