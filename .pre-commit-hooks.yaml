- id: shadertrial-lint
  name: shadertrial lint
  description: Find defects in HLSL offload tests, without a GPU
  entry: shadertrial lint --errors-only
  language: python
  files: '\.test(\.yaml)?$|(^|/)tests?/.*\.yaml$'
  # One process lints in parallel itself.
  require_serial: true
