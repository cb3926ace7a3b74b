"""Pipelines that several tests start from. Between them they use every key."""

from shadertrial.pipeline.load import load_pipeline

COMPUTE = """\
Shaders:
  - Stage: Compute
    Entry: main
    SpecializationConstants:
      - { ConstantID: 3, Type: Bool, Value: 1 }
RuntimeSettings:
  DirectX:
    RootParameters:
      - { Kind: Constant, Name: In }
      - { Kind: DescriptorTable }
      - { Kind: RootDescriptor, Resource: { Name: Out, Kind: RWStructuredBuffer } }
Buffers:
  - Name: In
    Format: Float32
    Stride: 4
    Data: [ 0.1, -inf, nan, 1e-45 ]
  - Name: Out
    Format: Float32
    Stride: 4
    FillSize: 16
    FillValue: 2.5
  - { Name: Pair, Format: Hex16, ArraySize: 2, Data: [ [ 1, 0xAB ], [ 3, 4 ] ] }
  - Name: Image
    Format: UInt32
    Channels: 2
    FillSize: 80
    OutputProps: { Width: 2, Height: 2, Depth: 1, MipLevels: 2, ArraySlices: 2 }
Samplers:
  - { Name: Near, Kind: SamplerComparison, ComparisonOp: Less, MinFilter: Nearest, MagFilter: Nearest,
      Address: Mirror, MinLOD: 0.5, MaxLOD: 4, MipLODBias: -1 }
Results:
  - { Result: A, Rule: BufferFloatULP, ULPT: 2, ZeroTolerance: 1e-7, DenormMode: FTZ, Actual: Out, Expected: In }
  - { Result: B, Rule: BufferFloatEpsilon, Epsilon: 0.001, Actual: Out, Expected: In }
DescriptorSets:
  - Resources:
    - Name: Pair
      Kind: RWStructuredBuffer
      HasCounter: true
      DirectXBinding: { Register: 1, Space: 2 }
      VulkanBinding: { Binding: 0, CounterBinding: 5 }
    - { Name: Image, Kind: Texture2DArray, IsReserved: true, TilesMapped: 1, HeapIndex: 0 }
    - { Name: Near, Kind: Sampler, HeapIndex: 1 }
PushConstants:
  - Stage: Compute
    Values:
      - { Format: Int16, Offset: 4, Data: [ -1, 2 ] }
DispatchParameters:
  DispatchGroupCount: [ 2, 3, 4 ]
"""

RASTER = """\
Shaders:
  - { Stage: Vertex, Entry: vs }
  - { Stage: Hull, Entry: hs }
  - { Stage: Domain, Entry: ds }
  - { Stage: Pixel, Entry: ps }
Buffers:
  - { Name: Corners, Format: Float32, Stride: 8, Data: [ 0, 0, 0, 1, 1, 0 ] }
  - { Name: Target, Format: Float32, Channels: 4, FillSize: 16, OutputProps: { Width: 1, Height: 1, Depth: 1 } }
Bindings:
  VertexBuffer: Corners
  VertexAttributes: [ { Format: Float32, Channels: 2, Offset: 0, Name: POSITION } ]
  RenderTarget: Target
  Topology: PatchList
  PatchControlPoints: 3
DescriptorSets: []
DispatchParameters: { VertexCount: 3 }
"""

RAY_TRACING = """\
Shaders:
  - { Stage: RayGeneration, Entry: Generate }
  - { Stage: Miss, Entry: Sky }
  - { Stage: Miss, Entry: Shadow }
Buffers:
  - { Name: Points, Format: Float32, FillSize: 36 }
AccelerationStructures:
  BLAS:
    - Name: Floor
      Triangles:
        - { VertexBuffer: Points, VertexFormat: RG32Float, VertexStride: 8, VertexCount: 3, IndexBuffer: Points,
            IndexFormat: Uint16, IndexCount: 3, Opaque: false, Transform: [ 2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0 ] }
      AABBs: [ { AABBBuffer: Points, AABBCount: 1, AABBStride: 32, Opaque: no } ]
  TLAS:
    - Name: Scene
      ArraySize: 2
      Instances:
        - - { BLAS: Floor, InstanceID: 7, InstanceMask: 0x101, InstanceFlags: [ ForceOpaque, TriangleCullDisable ] }
        - - { BLAS: Floor, Transform: [ 3 ], InstanceContributionToHitGroupIndex: 1 }
RayTracingPipelineConfig: { MaxTraceRecursionDepth: 2, MaxPayloadSizeInBytes: 4, MaxAttributeSizeInBytes: 4,
                            PipelineFlags: 0 }
HitGroups: [ { Name: Hit, Type: Procedural, ClosestHit: Near, AnyHit: Any, Intersection: Cross } ]
ShaderBindingTable:
  RayGen: { ShaderName: Generate, LocalRootData: [ 1, 0xFF ] }
  Miss: [ { ShaderName: Sky } ]
  HitGroup: [ { ShaderName: Hit } ]
  Callable: [ { ShaderName: Call } ]
DescriptorSets:
  - Resources: [ { Name: Scene, Kind: AccelerationStructure, HeapIndex: 0 } ]
"""

ALL = (COMPUTE, RASTER, RAY_TRACING)


def load(text):
    return load_pipeline(text.encode(), "pipeline.yaml")


def with_buffers(*buffers, results=()):
    """A compute pipeline that binds nothing; each argument is the inside of a flow mapping."""
    lines = ["Shaders: [ { Stage: Compute, Entry: main } ]", "DescriptorSets: []", "Buffers:"]
    lines += [f"  - {{ {buffer} }}" for buffer in buffers]
    return "\n".join([*lines, "Results:", *(f"  - {{ {result} }}" for result in results), ""])
