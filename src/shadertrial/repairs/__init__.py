"""Finds the edit of a test file that makes it pass, and tries it on routes before it is offered."""
