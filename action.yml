name: policy
description: Lint the repository's policy, and check a change against the policy of its base.

inputs:
  base:
    description: The commit that the change is compared with. Check out with fetch-depth 0.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  waive:
    description: Findings to let through, one RULE:PATH a line.
    default: ""
  strict:
    description: Whether lint warnings fail the job.
    default: "true"

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.* cli engine policies -type f | sort | xargs cat | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/policy
        key: policy-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/cli" --root "$RUNNER_TEMP/policy"
    - shell: bash
      run: echo "$RUNNER_TEMP/policy/bin" >> "$GITHUB_PATH"
    - shell: bash
      env:
        BASE: ${{ inputs.base }}
        WAIVE: ${{ inputs.waive }}
        STRICT: ${{ inputs.strict }}
      run: bash "$GITHUB_ACTION_PATH/packaging/check-change"
