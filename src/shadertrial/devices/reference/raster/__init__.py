"""The fixed-function stages around a vertex and a pixel shader. `draw.py` joins them."""
