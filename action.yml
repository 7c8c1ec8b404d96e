name: firsthand verify
description: Run what firsthand.toml requires, and fail if it does not pass or was weakened to pass

inputs:
  base:
    description: The commit or branch whose checks to compare with. By default a pull request's base
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  accept-label:
    description: A pull request with this label may weaken the checks. Only people with triage rights can set a label
    default: checks-accepted
  working-directory:
    description: The folder that has firsthand.toml
    default: .

outputs:
  markdown:
    description: The path of the Markdown, which is also the job's summary
    value: ${{ steps.verify.outputs.markdown }}

runs:
  using: composite
  steps:
    - name: Install firsthand
      shell: bash
      # The action's own source is built, so its version is the one that the workflow names.
      run: |
        if ! command -v firsthand >/dev/null; then
          cd "$GITHUB_ACTION_PATH"
          cargo install --locked --path crates/cli --root "$RUNNER_TEMP/firsthand"
          echo "$RUNNER_TEMP/firsthand/bin" >> "$GITHUB_PATH"
        fi
    - name: Verify
      id: verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
        IS_ACCEPTED: ${{ contains(github.event.pull_request.labels.*.name, inputs.accept-label) }}
      run: |
        markdown=$(mktemp "$RUNNER_TEMP/firsthand-XXXXXX")
        echo "markdown=$markdown" >> "$GITHUB_OUTPUT"
        flags=(--run --markdown "$markdown")
        if [ -n "$BASE" ]; then
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
            git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"
          fi
          flags+=(--base "$BASE")
        fi
        if [ "$IS_ACCEPTED" = true ]; then
          firsthand verify --run || true
          firsthand accept
        fi
        status=0
        firsthand verify "${flags[@]}" || status=$?
        cat "$markdown" >> "$GITHUB_STEP_SUMMARY"
        exit "$status"
