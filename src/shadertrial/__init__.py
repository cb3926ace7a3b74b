"""Run HLSL tests on every compiler and GPU, and find out whose bug it is.

The Python interface is `shadertrial.api`: one function for each command.
"""

__version__ = "0.1.0"
