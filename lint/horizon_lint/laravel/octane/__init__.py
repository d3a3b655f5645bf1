"""What outlives a request under Octane."""
