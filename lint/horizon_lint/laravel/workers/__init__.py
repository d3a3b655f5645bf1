"""Who takes the work: Horizon, process files, the scheduler and Vapor."""
