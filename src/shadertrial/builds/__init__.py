"""Compiler and driver builds: what differs between two, and the first of many that fails."""
