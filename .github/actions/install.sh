#!/usr/bin/env bash
# Puts the shadertrial of the checkout in $1 on the PATH of a job's later steps, unless the runner has one already.
set -euo pipefail

if command -v shadertrial > /dev/null; then exit 0; fi

environment="$RUNNER_TEMP/shadertrial-venv"
if [ "$RUNNER_OS" = Windows ]; then
  python -m venv "$environment"
  programs="$environment/Scripts"
else
  python3 -m venv "$environment"
  programs="$environment/bin"
fi
"$programs/python" -m pip install --quiet "$1"
echo "$programs" >> "$GITHUB_PATH"
