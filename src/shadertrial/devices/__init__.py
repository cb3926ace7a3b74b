"""One small protocol, and the back ends that implement it."""
