#!/usr/bin/env bash
# The main step of action.yml. The linter's exit code becomes an output, so that the SARIF upload still runs.
set -eo pipefail

token=$LINT_TOKEN
unset LINT_TOKEN
status=0

lint() {
  local code=0
  "$RUNNER_TEMP/horizon-lint/bin/horizon-lint" "$@" "${flags[@]}" -- "$LINT_PATH" || code=$?
  if ((code > status)); then status=$code; fi
}

repository() {
  if [[ -d $LINT_PATH ]]; then git -C "$LINT_PATH" "$@"; else git -C "$(dirname -- "$LINT_PATH")" "$@"; fi
}

for switch in "$LINT_SARIF" "$LINT_REVIEW"; do
  if [[ $switch != true && $switch != false ]]; then
    echo '::error title=horizon-lint::the inputs "sarif" and "review" take true or false'
    exit 2
  fi
done

flags=("--min-severity=$LINT_MIN_SEVERITY")
while read -r argument; do
  if [[ -n $argument ]]; then flags+=("$argument"); fi
done <<<"${LINT_ARGS//$'\r'/}"

# A checkout holds one commit by default. If this fetch fails, the linter says what to do.
if [[ -n $PULL_BASE && ($LINT_SINCE != none || $LINT_REVIEW == true) ]]; then
  if [[ $(repository rev-parse --is-shallow-repository) == true ]]; then
    repository fetch --quiet --no-tags --unshallow origin "$PULL_BASE" "$PULL_HEAD" || true
  fi
fi

check_since=()
review_since=()
if [[ $LINT_SINCE == auto && -n $PULL_BASE ]]; then
  check_since=("--since=$PULL_BASE")
  # The merge commit may rest on a newer base than the event's, whose faults are not this pull request's.
  if [[ $(repository rev-parse --verify --quiet 'HEAD^2') == "$PULL_HEAD" ]]; then check_since=('--since=HEAD^1'); fi
elif [[ -n $LINT_SINCE && $LINT_SINCE != auto && $LINT_SINCE != none ]]; then
  check_since=("--since=$LINT_SINCE")
  review_since=("${check_since[@]}")
fi

lint check --format=github "--fail-on=$LINT_FAIL_ON" "${check_since[@]}"

# Code scanning closes the alerts that an upload leaves out, so this one is never limited to what is new.
if [[ $LINT_SARIF == true ]]; then
  sarif=$(mktemp -d "$RUNNER_TEMP/horizon-lint/sarif.XXXXXX")/horizon-lint.sarif
  lint check --format=sarif --fail-on=never "--output=$sarif"
  if [[ -s $sarif ]]; then echo "sarif-file=$sarif" >>"$GITHUB_OUTPUT"; fi
fi

# The annotations are made already, so the review's own fallback to them is dropped.
if [[ $LINT_REVIEW == true && -n $PULL_HEAD ]]; then
  GITHUB_TOKEN=$token GITHUB_STEP_SUMMARY='' lint review --fail-on=never "${review_since[@]}" >/dev/null
fi

echo "exit-code=$status" >>"$GITHUB_OUTPUT"
