"""What the daemon does by itself: answering hooks, and running the loop on a schedule."""
