"""A stand-in for a language model. It shows the machinery at work, and says nothing of any real model."""
