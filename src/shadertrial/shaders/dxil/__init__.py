"""Read DXIL, which is LLVM 3.7 bitcode in a container, and lower it to the instruction model that SPIR-V has.

`bitstream` gives records, `reader` makes LLVM's IR of them, `metadata` finds the entry points and resources in that,
and `lowering` turns it into a `module.DxilModule`.
"""
