"""Times shadertrial beside its peer. docs/performance.md has the method and the figures."""
