"""Merges hook events and transcripts, in any order and any number of times, into one timeline."""
