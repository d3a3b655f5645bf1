"""Runs the rules that it is given: settings, ignores, the baseline, comparison with a base commit, and fixes."""
