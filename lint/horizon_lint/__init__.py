"""A linter for Laravel queues, Horizon and Octane that reads source and never runs it."""

__version__ = "0.1.0"
