name: horizon-lint
description: Finds Laravel queues that nothing reads, unsafe timeouts and Octane request leaks, without running PHP
branding:
  icon: git-merge
  color: purple

inputs:
  path:
    description: The application, or a repository that holds several.
    default: .
  since:
    description: >-
      Report only what is new since this ref. "auto" is a pull request's base, and nothing on other events.
      "none" reports everything.
    default: auto
  fail-on:
    description: The least severity that fails the step. One of error, warning, note and never.
    default: error
  min-severity:
    description: The least severity that is shown. One of error, warning and note.
    default: warning
  args:
    description: More flags, one argument on each line, from among --env, --env-file, --set and --config.
    default: ""
  sarif:
    description: 'Also upload every finding to code scanning. Needs "security-events: write".'
    default: "false"
  sarif-category:
    description: Tells this upload from others for the same commit.
    default: horizon-lint
  review:
    description: 'Also post review comments and a summary on a pull request. Needs "pull-requests: write".'
    default: "false"
  token:
    description: The token that posts the review.
    default: ${{ github.token }}

outputs:
  exit-code:
    description: 0 when clean, 1 on findings, 2 when the run failed.
    value: ${{ steps.lint.outputs.exit-code }}
  sarif-file:
    description: The SARIF file's path, when one was written.
    value: ${{ steps.lint.outputs.sarif-file }}

runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
      with:
        enable-cache: false

    # From the action's own files, so that its ref is the linter's version.
    # --no-config keeps the repository under review from choosing where packages come from.
    - name: Install horizon-lint
      shell: bash
      run: |
        export UV_TOOL_DIR="$RUNNER_TEMP/horizon-lint/tools" UV_TOOL_BIN_DIR="$RUNNER_TEMP/horizon-lint/bin"
        uv tool install --no-config --quiet --python 3.14 "$GITHUB_ACTION_PATH"

    - name: Run horizon-lint
      id: lint
      shell: bash
      env:
        LINT_PATH: ${{ inputs.path }}
        LINT_SINCE: ${{ inputs.since }}
        LINT_FAIL_ON: ${{ inputs.fail-on }}
        LINT_MIN_SEVERITY: ${{ inputs.min-severity }}
        LINT_ARGS: ${{ inputs.args }}
        LINT_SARIF: ${{ inputs.sarif }}
        LINT_REVIEW: ${{ inputs.review }}
        LINT_TOKEN: ${{ inputs.token }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: bash "$GITHUB_ACTION_PATH/action/lint.sh"

    - if: steps.lint.outputs.sarif-file != ''
      uses: github/codeql-action/upload-sarif@5595ccaf912efad79be6eef63a5619ff05969be3 # v4.37.6
      with:
        sarif_file: ${{ steps.lint.outputs.sarif-file }}
        category: ${{ inputs.sarif-category }}

    # Last, because an earlier failure would skip the upload.
    - name: Pass or fail
      shell: bash
      env:
        EXIT_CODE: ${{ steps.lint.outputs.exit-code }}
      run: exit "$EXIT_CODE"
