"""Setting selftune up, checking the setup, and taking it down."""
