name: shadertrial merge
description: Join the runners' result files, write the job's summary and annotations, triage the failures and build the dashboard.

inputs:
  expect:
    description: The configurations that must be there (COMPILER/DEVICE), one to a line.
    required: true
  suite:
    description: The tests' folder in the repository, for annotations. Check it out, so that triage can read the tests.
    default: test
  triage:
    description: The failures to find verdicts for; `unexpected`, `all` (XFAILs too) or `none`.
    default: unexpected
  compilers:
    description: The compilers that triage may use on this runner, one to a line.
    default: dxc
  store:
    description: The results database. Keep it between runs for history and main's baseline.
    default: .shadertrial/results.db
  dashboard:
    description: The folder to write the dashboard to; empty for none.
    default: dashboard

outputs:
  verdict:
    description: "`passed`, `failed` (unexpected results) or `incomplete`. The action fails unless it is `passed`."
    value: ${{ steps.merge.outputs.verdict }}

# Inputs reach the shell only through the environment, so that no value can become a command.
runs:
  using: composite
  steps:
    - name: Install shadertrial
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/../install.sh" "$GITHUB_ACTION_PATH/../../.."

    - name: Download the result files
      uses: actions/download-artifact@v4
      with:
        pattern: shadertrial-results-*
        path: ${{ runner.temp }}/shadertrial-results

    - name: Merge them
      id: merge
      shell: bash
      env:
        EXPECT: ${{ inputs.expect }}
        SUITE: ${{ inputs.suite }}
        STORE: ${{ inputs.store }}
      run: |
        words=("--run=$GITHUB_RUN_ID" "--attempt=$GITHUB_RUN_ATTEMPT" "--store=$STORE")
        while IFS=$' \t\r' read -r name; do
          if [ -n "$name" ]; then words+=("--expect=$name"); fi
        done <<< "$EXPECT"
        mkdir -p "$RUNNER_TEMP/shadertrial-results"
        status=0
        shadertrial merge "${words[@]}" "--summary=$GITHUB_STEP_SUMMARY" "--annotate=$SUITE" \
          "$RUNNER_TEMP/shadertrial-results" || status=$?
        case $status in
          0) verdict=passed ;;
          1) verdict=failed ;;
          *) verdict=incomplete ;;
        esac
        echo "verdict=$verdict" >> "$GITHUB_OUTPUT"
        case $GITHUB_REF in
          refs/pull/*) branch="#${GITHUB_REF_NAME%/*}" ;;
          *) branch=$GITHUB_REF_NAME ;;
        esac
        echo "branch=$branch" >> "$GITHUB_OUTPUT"

    - name: Triage the failures
      shell: bash
      env:
        BRANCH: ${{ steps.merge.outputs.branch }}
        COMPILERS: ${{ inputs.compilers }}
        STORE: ${{ inputs.store }}
        SUITE: ${{ inputs.suite }}
        TRIAGE: ${{ inputs.triage }}
      run: |
        words=("--store=$STORE" "--branch=$BRANCH")
        case $TRIAGE in
          unexpected) words+=(--unexpected) ;;
          all) ;;
          none) exit 0 ;;
          *) echo "::error title=Unknown input::triage is unexpected, all or none"; exit 2 ;;
        esac
        if [ ! -f "$STORE" ]; then exit 0; fi
        while IFS=$' \t\r' read -r name; do
          if [ -n "$name" ]; then words+=("--compiler=$name"); fi
        done <<< "$COMPILERS"
        if [ -d "$SUITE" ]; then
          words+=("--suite=$SUITE")
        else
          echo "::notice title=Triage has no test files::Check out the suite in this job for verdicts beyond the logs."
        fi

        # What a test printed is not a workflow command.
        resume="shadertrial-$RANDOM$RANDOM$RANDOM$RANDOM"
        echo "::stop-commands::$resume"
        status=0
        shadertrial triage "${words[@]}" 2>&1 || status=$?
        echo "::$resume::"

        # The results alone decide whether the job passes, and the dashboard is built either way.
        if [ "$status" -gt 1 ]; then
          echo "::warning title=Triage did not finish::The dashboard lacks its verdicts. This step's log says why."
        fi

    - name: Build the dashboard
      shell: bash
      env:
        BRANCH: ${{ steps.merge.outputs.branch }}
        DASHBOARD: ${{ inputs.dashboard }}
        STORE: ${{ inputs.store }}
      run: |
        if [ -n "$DASHBOARD" ] && [ -f "$STORE" ]; then
          shadertrial dashboard "--store=$STORE" "--output=$DASHBOARD" "--branch=$BRANCH" "--title=$GITHUB_REPOSITORY"
        fi

    - name: Fail unless the whole run is as expected
      shell: bash
      env:
        VERDICT: ${{ steps.merge.outputs.verdict }}
      run: test "$VERDICT" = passed
