"""Teams: what a member uploads, and the hub that adds it up."""
