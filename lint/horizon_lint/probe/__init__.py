"""Lays what a running Redis holds beside what the source says. It only reads."""
