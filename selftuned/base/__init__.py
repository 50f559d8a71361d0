"""What every layer needs: errors, settings, time, safe file writes and child processes."""
