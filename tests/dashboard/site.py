"""The dashboard of a real daemon, as a program reaches it."""

import httpx


def log_in(box):
    """A client with the token, for the routes under /api."""
    origin, ticket = box.json("dashboard", "--no-open", "--port", 0)["url"].split("/#/?ticket=")
    client = httpx.Client(base_url=f"{origin}/api", trust_env=False, timeout=120)
    client.headers["authorization"] = f"Bearer {client.post('/login', json={'ticket': ticket}).json()['token']}"
    return client
