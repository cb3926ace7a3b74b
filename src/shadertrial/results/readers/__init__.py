"""Readers of CI logs, result files and pasted reports, joined by `documents.Reader`. See docs/ingest.md."""
