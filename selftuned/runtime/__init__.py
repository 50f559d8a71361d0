"""What a use case runs with: the daemon's shared state, its jobs, background chores and worker processes."""
