"""A ray query and a ray-tracing pipeline that the tests of both APIs run."""

QUERY = """
    [numthreads(1,1,1)] void main(uint3 id : SV_GroupID) {
        RayQuery<RAY_FLAG_NONE> q;
        q.TraceRayInline(Scene, 0, 1, ray(id.x));
        while (q.Proceed()) q.CommitProceduralPrimitiveHit(4);
        Out[id.x] = q.CommittedStatus() ? q.CommittedInstanceID() * 100 + round(q.CommittedRayT()) : -1;
    }"""
RAY_PIPELINE = """
Shaders:
  - {Stage: RayGeneration, Entry: Start}
  - {Stage: Miss, Entry: Missed}
  - {Stage: AnyHit, Entry: Any}
  - {Stage: ClosestHit, Entry: Closest}
  - {Stage: Intersection, Entry: Meet}
  - {Stage: Callable, Entry: Double}
RayTracingPipelineConfig: {MaxTraceRecursionDepth: 1, MaxPayloadSizeInBytes: 4}
HitGroups:
  - {Name: Boxes, Type: Procedural, ClosestHit: Closest, Intersection: Meet}
  - {Name: Triangles, ClosestHit: Closest, AnyHit: Any}
ShaderBindingTable:
  RayGen: {ShaderName: Start}
  Miss: [{ShaderName: Missed}]
  HitGroup: [{ShaderName: Triangles}, {ShaderName: Boxes}]
  Callable: [{ShaderName: Double}]
"""
