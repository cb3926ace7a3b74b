"""What users read: terminal output, Markdown, HTML and xunit."""
