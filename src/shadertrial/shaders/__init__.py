"""Compiled modules: reading, validating and reflecting SPIR-V and DXIL."""
