"""Makes a complete test from a bare shader, and recomputes the expected values of a test."""
