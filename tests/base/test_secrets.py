import pytest

from selftuned.base.secrets import mask_secrets

BODY = "a1B2" * 10


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"use sk-proj-{BODY}.", "use [secret]."),
        (f"token ghp_{BODY} works", "token [secret] works"),
        ("id AKIA" + "A1" * 8, "id [secret]"),
        (f"eyJ{BODY}.eyJ{BODY}.{BODY}", "[secret]"),
        ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- done", "[secret] done"),
        ("postgres://ann:p:ss@db/app", "postgres://ann:[secret]@db/app"),
        (f"-H 'Authorization: Bearer {BODY}'", "-H 'Authorization: Bearer [secret]'"),
        ("export DB_PASSWORD=opensesame && run", "export DB_PASSWORD=[secret] && run"),
        ('{"password": "a b c d"}', '{"password": "[secret]"}'),
        ("the password is hunter22, thanks", "the password is [secret] thanks"),
    ],
)
def test_secrets_are_masked_once(text, masked):
    assert mask_secrets(text) == mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "the token is expired",
        "set max_tokens=1000",
        "reset the password for user1",
        "API_KEY=$FROM_ENV",
        "see http://localhost:8080/a@b",
        "the task-management-dashboard-component",
        "revert 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_ordinary_text_is_kept(text):
    assert mask_secrets(text) == text
