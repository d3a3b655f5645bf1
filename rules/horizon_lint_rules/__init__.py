"""The rules. Each is a module with a function `check`, and a Markdown page of the same name."""

from pathlib import Path

RULES = (
    "unsupervised-queue",
    "timeout-exceeds-retry-after",
    "singleton-captures-request",
    "missing-environment",
    "unknown-connection",
    "invalid-connection",
    "invalid-supervisor",
    "ignored-setting",
    "job-timeout-exceeds-supervisor",
    "starved-queue",
    "head-of-line-blocking",
    "idle-queue",
    "stale-monitor",
    "missing-snapshot",
    "release-without-retries",
    "lock-without-expiry",
    "ineffective-unique",
    "dispatch-before-commit",
    "retry-without-backoff",
    "env-outside-config",
    "singleton-captures-container",
    "singleton-captures-config",
    "static-request-state",
    "invalid-reverb-origin",
    "open-reverb-origins",
    "unauthorized-channel",
    "unreadable-source",
    "unused-ignore",
)


def module_name(rule: str) -> str:
    return f"{__name__}.{rule.replace('-', '_')}"


def page(rule: str) -> str:
    return Path(__file__).with_name(f"{rule.replace('-', '_')}.md").read_text("utf-8")
