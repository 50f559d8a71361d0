"""Skills that are used one after another, and skills that get in each other's way."""
