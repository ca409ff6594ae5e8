name: benchsite ab
description: Measures a pull request side by side with its merge base, and fails if it is slower.

inputs:
  config:
    description: The collector's config, which says what to measure.
    default: benchsite.toml
  build:
    description: The shell command that builds a revision. It replaces the config's own.
  time-budget:
    description: The seconds for measuring both sides.
  fail-above:
    description: A percentage. Smaller regressions pass.
  require:
    description: A percentage. The job fails unless a slowdown of this size is ruled out.
  base:
    description: The commit whose merge base with the checkout is the base. By default the pull request's target.

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/benchsite"
        "$RUNNER_TEMP/benchsite/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/../constraints.txt" "$GITHUB_ACTION_PATH"
    # Inputs go through variables, so that no text of a pull request is read as a command.
    - shell: bash
      env:
        AB_CONFIG: ${{ inputs.config }}
        AB_BUILD: ${{ inputs.build }}
        AB_TIME_BUDGET: ${{ inputs.time-budget }}
        AB_FAIL_ABOVE: ${{ inputs.fail-above }}
        AB_REQUIRE: ${{ inputs.require }}
        AB_BASE: ${{ inputs.base }}
        AB_TARGET: ${{ inputs.base || github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
        AB_NUMBER: ${{ github.event.pull_request.number }}
      run: |
        [ -n "$AB_TARGET" ] || { echo "::error::This is no pull request, so give the input 'base'."; exit 2; }
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          git fetch --quiet --no-tags --unshallow origin "$(git rev-parse HEAD)"
        fi
        if ! target="$(git rev-parse --quiet --verify "$AB_TARGET^{commit}")"; then
          git fetch --quiet --no-tags origin "$AB_TARGET"
          target="$(git rev-parse FETCH_HEAD)"
        fi
        head=HEAD
        # By default the checkout is a merge of the pull request into its target, which may have moved on.
        if [[ "$GITHUB_REF" == refs/pull/*/merge && "$(git rev-parse HEAD)" == "$GITHUB_SHA" ]]; then
          head=HEAD^2
          [ -n "$AB_BASE" ] || target=HEAD^1
        fi
        base="$(git merge-base "$head" "$target")"
        flags=(--config "$AB_CONFIG" --markdown)
        [ -z "$AB_BUILD" ] || flags+=(--build "$AB_BUILD")
        [ -z "$AB_TIME_BUDGET" ] || flags+=(--time-budget "$AB_TIME_BUDGET")
        [ -z "$AB_FAIL_ABOVE" ] || flags+=(--fail-above "$AB_FAIL_ABOVE")
        [ -z "$AB_REQUIRE" ] || flags+=(--require "$AB_REQUIRE")
        [ -z "$AB_NUMBER" ] || flags+=(--pull-request "$AB_NUMBER")
        "$RUNNER_TEMP/benchsite/bin/benchsite-collector" ab "$base" "$head" "${flags[@]}" |
          tee -a "$GITHUB_STEP_SUMMARY"
