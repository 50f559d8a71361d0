"""The database: its tables, its migrations and its one writer."""
