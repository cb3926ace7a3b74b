name: shadertrial
description: Run one shard of a suite of HLSL tests on this runner's devices, and upload its result file.

inputs:
  tests:
    description: Tests, folders of tests or a suite's checkout, one to a line. Needed unless `hunt` is given.
    default: ""
  hunt:
    description: Seconds to hunt for new bugs, in place of running tests. The workflow run's id is the seed.
    default: ""
  compilers:
    description: What --compiler takes, one to a line.
    default: ""
  devices:
    description: What --device takes, one to a line.
    default: ""
  shard:
    description: Which shard this runner takes, counted from 1.
    default: "1"
  shards:
    description: How many shards there are.
    default: "1"
  arguments:
    description: More arguments for `shadertrial run` or `hunt`, one to a line.
    default: ""

outputs:
  result-file:
    description: The file that was uploaded.
    value: ${{ steps.run.outputs.result-file }}

# Inputs reach the shell only through the environment, so that no value can become a command.
runs:
  using: composite
  steps:
    - name: Install shadertrial
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/.github/actions/install.sh" "$GITHUB_ACTION_PATH"

    - name: Run the tests
      id: run
      shell: bash
      env:
        TESTS: ${{ inputs.tests }}
        HUNT: ${{ inputs.hunt }}
        COMPILERS: ${{ inputs.compilers }}
        DEVICES: ${{ inputs.devices }}
        SHARD: ${{ inputs.shard }}
        SHARDS: ${{ inputs.shards }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/shadertrial.XXXXXX")
        words=("--run-shard=$SHARD" "--num-shards=$SHARDS" "--json=$folder/results.jsonl")
        if [ -n "$HUNT" ]; then
          command=(hunt "--time=$HUNT" "--seed=$GITHUB_RUN_ID" "--output=$folder")
        elif [ -n "$TESTS" ]; then
          command=(run --no-progress-bar "--store=$folder/results.db")
        else
          echo "::error::Give the action either tests or hunt."
          exit 2
        fi
        add() {
          while IFS=$' \t\r' read -r line; do
            if [ -n "$line" ]; then words+=("$1$line"); fi
          done <<< "$2"
        }
        add --compiler= "$COMPILERS"
        add --device= "$DEVICES"
        add "" "$ARGUMENTS"
        if [ -z "$HUNT" ]; then
          words+=(--)
          add "" "$TESTS"
        fi

        # What a test prints is not a workflow command.
        resume="shadertrial-$RANDOM$RANDOM$RANDOM$RANDOM"
        echo "::stop-commands::$resume"
        status=0
        shadertrial "${command[@]}" "${words[@]}" 2>&1 || status=$?
        echo "::$resume::"

        # Unexpected results (1) are for the merge to judge. After anything worse there is no upload: a missing shard.
        if [ "$status" -gt 1 ]; then exit "$status"; fi
        test -f "$folder/results.jsonl"
        if [ -n "$HUNT" ]; then
          printf '%s\n' "artifact=findings" "result-file=$folder" "coverage=$SHARD" "found=$status" >> "$GITHUB_OUTPUT"
          exit
        fi
        printf '%s\n' "artifact=results" "result-file=$folder/results.jsonl" "found=0" >> "$GITHUB_OUTPUT"

        # A checksum of what this job covers: its shard, tests, configurations, devices and host.
        covered=$(
          echo "$SHARD/$SHARDS"
          grep -oE '"(test|name|device|host)":"[^"]*"' "$folder/results.jsonl" | LC_ALL=C sort -u
        )
        echo "coverage=$(cksum <<< "$covered" | cut -d ' ' -f 1)" >> "$GITHUB_OUTPUT"

    # A re-run has the same name, and replaces its own file. The job's id and index do not suffice for that name: all the
    # calls of a reusable workflow share them. They stay in it so that two jobs with one shard both show.
    - name: Upload the result file
      uses: actions/upload-artifact@v4
      with:
        name: shadertrial-${{ steps.run.outputs.artifact }}-${{ github.job }}-${{ strategy.job-index }}-${{ steps.run.outputs.coverage }}
        path: ${{ steps.run.outputs.result-file }}
        if-no-files-found: error
        overwrite: true

    - name: Fail if the hunt proved a bug
      shell: bash
      env:
        FOUND: ${{ steps.run.outputs.found }}
      run: exit "$FOUND"
