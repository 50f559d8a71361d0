"""The tables, one module per subject. Times are seconds since the epoch. A change here needs a migration."""
