"""The web app: its files, its listener, and the answers that only its pages need."""
