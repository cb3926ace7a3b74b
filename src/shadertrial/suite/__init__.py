"""Test files: discovery, directives, lit features, and the text tools that RUN lines call."""
