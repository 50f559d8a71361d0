"""Data in and out: export, import, and moving in from the TypeScript selftune."""
