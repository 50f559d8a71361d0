"""What `selftune doctor` looks at. Each check is a function from the runtime to its findings."""
