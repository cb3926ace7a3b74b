"""Settings, and finding or installing the drivers and tools that shadertrial uses."""
