"""The local matcher: which skill did a prompt need? It calls no backend and reads no history.

`types` is light. `matcher` and `themes` load numpy and the embeddings, so import them in a worker process only.
"""
