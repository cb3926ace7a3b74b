name: shadertrial review
description: Review the HLSL tests that a pull request changes, without a GPU, in annotations and the job's summary.

inputs:
  suite:
    description: The suite's checkout, or a folder of tests in it. Check it out with `fetch-depth` 0.
    default: .
  since:
    description: The revision to compare with. By default it is the pull request's base.
    default: ""
  compilers:
    description: What --compiler takes, one to a line.
    default: ""
  arguments:
    description: More arguments for `shadertrial review`, one to a line.
    default: ""

# Inputs reach the shell only through the environment, so that no value can become a command.
runs:
  using: composite
  steps:
    - name: Install shadertrial
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh" "$GITHUB_ACTION_PATH/../../.."

    - name: Review the changed tests
      shell: bash
      env:
        SUITE: ${{ inputs.suite }}
        SINCE: ${{ inputs.since }}
        COMPILERS: ${{ inputs.compilers }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        words=("--since=${SINCE:-origin/${GITHUB_BASE_REF:?give since outside a pull request}}")
        add() {
          while IFS=$' \t\r' read -r line; do
            if [ -n "$line" ]; then words+=("$1$line"); fi
          done <<< "$2"
        }
        add --compiler= "$COMPILERS"
        add "" "$ARGUMENTS"
        shadertrial review --format=github "--summary=$GITHUB_STEP_SUMMARY" "${words[@]}" -- "$SUITE"
