"""Laravel, Horizon, Octane and Reverb. Yields plain facts, never syntax."""
