"""OpenClaw: a gateway whose sessions follow the format of Pi."""
