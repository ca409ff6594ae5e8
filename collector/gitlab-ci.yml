# Measures a merge request side by side with its merge base, and fails if it is slower.
spec:
  inputs:
    source:
      description: The git address of benchsite, with @REVISION if you like.
    config:
      description: The collector's config, which says what to measure.
      default: benchsite.toml
    build:
      description: The shell command that builds a revision. It replaces the config's own.
      default: ""
    time-budget:
      description: The seconds for measuring both sides.
      default: ""
    fail-above:
      description: A percentage. Smaller regressions pass.
      default: ""
    require:
      description: A percentage. The job fails unless a slowdown of this size is ruled out.
      default: ""
    image:
      description: It needs Python 3.11 or later, git, bash, and whatever the build needs.
      default: python:3.12
---
benchsite-ab:
  image: $[[ inputs.image ]]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
    AB_SOURCE: $[[ inputs.source ]]
    AB_CONFIG: $[[ inputs.config ]]
    AB_BUILD:
      value: $[[ inputs.build ]]
      expand: false
    AB_TIME_BUDGET: $[[ inputs.time-budget ]]
    AB_FAIL_ABOVE: $[[ inputs.fail-above ]]
    AB_REQUIRE: $[[ inputs.require ]]
  script:
    - |
      tools="$(mktemp -d)"
      python3 -m venv "$tools"
      "$tools/bin/pip" install --quiet "git+$AB_SOURCE#subdirectory=collector"
    - |
      # A pipeline for merged results checks out a merge, and names the merge request's own commit.
      head="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}"
      base="$(git merge-base "$head" "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}")"
      flags=(--config "$AB_CONFIG" --markdown --pull-request "$CI_MERGE_REQUEST_IID")
      [ -z "$AB_BUILD" ] || flags+=(--build "$AB_BUILD")
      [ -z "$AB_TIME_BUDGET" ] || flags+=(--time-budget "$AB_TIME_BUDGET")
      [ -z "$AB_FAIL_ABOVE" ] || flags+=(--fail-above "$AB_FAIL_ABOVE")
      [ -z "$AB_REQUIRE" ] || flags+=(--require "$AB_REQUIRE")
      set -o pipefail
      "$tools/bin/benchsite-collector" ab "$base" "$head" "${flags[@]}" | tee benchmarks.md
  artifacts:
    when: always
    expose_as: Benchmarks
    paths: [benchmarks.md]
