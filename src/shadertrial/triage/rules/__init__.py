"""The rules of blame. Each takes a failure, and gives a `CellVerdict` or, if it does not apply, None."""
