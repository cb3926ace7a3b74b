"""DXC as a library, any compiler as a command, and the compile cache."""
