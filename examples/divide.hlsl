// A bare shader for `shadertrial new`. Shifting a negative int keeps its sign, so the quotient is never positive.
StructuredBuffer<int> Shift;
RWStructuredBuffer<int> Out;

[numthreads(1, 1, 1)]
void main() { Out[0] = 1000 / (asint(1u << 31) >> Shift[0]); }
