"""The store, and the readers that fill it from logs, tables and GitHub."""
