"""What results say about where a test fails: conditions, changes over time, and XFAIL edits."""
