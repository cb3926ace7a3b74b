# A suite on a fleet of self-hosted GPU runners. Copy it to .github/workflows/ in the repository that has the tests,
# and set the repository variable SHADERTRIAL_REPOSITORY to the OWNER/NAME that shadertrial comes from.
# A test is code: do not let pull requests from forks run on your own machines unreviewed.
name: GPU tests

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "0 3 * * *"

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        gpu: [AMD, NVIDIA]
        shard: [1, 2]
    runs-on: [self-hosted, "${{ matrix.gpu }}"]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.SHADERTRIAL_REPOSITORY }}
          path: shadertrial
          persist-credentials: false
      - uses: ./shadertrial
        with:
          tests: test
          compilers: dxc
          devices: ${{ matrix.gpu }}=vulkan:${{ matrix.gpu }}
          shard: ${{ matrix.shard }}
          shards: 2

  merge:
    needs: test
    # Also when a runner failed: that is how a missing shard is reported.
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    # Main's runs add to the store one at a time.
    concurrency: shadertrial-store-${{ github.ref }}
    outputs:
      published: ${{ steps.site.outcome == 'success' }}
    steps:
      # Triage reads the tests.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.SHADERTRIAL_REPOSITORY }}
          path: shadertrial
          persist-credentials: false
      - uses: actions/cache/restore@v4
        with:
          path: .shadertrial/results.db
          key: shadertrial-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: shadertrial-store-
      - uses: ./shadertrial/.github/actions/merge
        with:
          expect: |
            dxc/AMD
            dxc/NVIDIA
      - if: ${{ !cancelled() && github.ref == 'refs/heads/main' }}
        uses: actions/cache/save@v4
        with:
          path: .shadertrial/results.db
          key: shadertrial-store-${{ github.run_id }}-${{ github.run_attempt }}
      - if: ${{ !cancelled() && github.ref == 'refs/heads/main' }}
        id: site
        uses: actions/upload-pages-artifact@v3
        with:
          path: dashboard
          name: site-${{ github.run_attempt }}

  publish:
    needs: merge
    if: ${{ !cancelled() && needs.merge.outputs.published == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v4
        with:
          artifact_name: site-${{ github.run_attempt }}
