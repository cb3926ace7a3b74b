"""Runs of a suite: once, or again after every change."""
