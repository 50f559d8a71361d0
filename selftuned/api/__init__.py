"""The HTTP API. A route translates and holds no decisions."""
