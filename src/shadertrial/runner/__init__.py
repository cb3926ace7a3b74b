"""RUN lines, worker processes and scheduling."""
