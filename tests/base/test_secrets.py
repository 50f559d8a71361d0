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
        ("password=super_secret", "password=[secret]"),
        ('{"password": "a b c d"}', '{"password": "[secret]"}'),
        ("https://x/reset?token=abcd1234&user=ann", "https://x/reset?token=[secret]&user=ann"),
        ("the password is hunter22, thanks", "the password is [secret] thanks"),
    ],
)
def test_secrets_are_masked_once(text, masked):
    assert mask_secrets(text) == mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "form",
    [
        "DB_PASS=%s",
        "POSTGRES_PASSWORD: %s",
        "curl -s -u ann:%s https://example.com",
        "mysql -uroot -p%s db",
        "sshpass -p %s ssh host",
        "login --password %s",
        "'password' => '%s',",
        'password := "%s"',
        "<password>%s</password>",
        r"{\"password\": \"%s\"}",
        "aws_secret_access_key   = %s",
        "-H 'Cookie: %s'",
    ],
)
def test_a_place_for_a_password_hides_even_a_word(form):
    word = "id=opensesame" if "Cookie" in form else "opensesame"
    assert mask_secrets(form % word) == mask_secrets(form % "[secret]") == form % "[secret]"


@pytest.mark.parametrize(
    "form",
    [
        "SECRET_KEY_BASE=%s",
        "OPENAI_KEY=%s",
        "ENCRYPTION_KEY: %s",
        "my api key is: %s",
        "api key:\n%s",
        "**Password:** %s",
        "Authorization: %s",
        '"auth": "%s"',
        "https://example.com/?sv=1&sig=%s&se=2",
        "https://%s@example.com/repo",
        "https://discord.com/api/webhooks/%s",
    ],
)
def test_a_random_value_is_masked_after_a_weak_name(form):
    assert mask_secrets(form % BODY) == mask_secrets(form % "[secret]") == form % "[secret]"


@pytest.mark.parametrize(
    "text",
    [
        "the token is expired",
        "set max_tokens=1000",
        "reset the password for user1",
        "API_KEY=$FROM_ENV",
        "see http://localhost:8080/a@b",
        "const token = await getToken(user);",
        "password = input('Password')",
        "connect(api_key=api_key, password=password)",
        "api_key=os.environ['KEY']",
        "PWD=/home/ann/app",
        "max_token=1000",
        "check the token src/auth2.py",
        "the primary key is customer_id2",
        "set credentials: 'include' in fetch",
        "why does -----BEGIN PRIVATE KEY----- fail to parse? Fix the script",
        "the task-management-dashboard-component",
        "revert 3f786850e387550fdab836ed7e6dc881de23001b",
    ],
)
def test_ordinary_text_is_kept(text):
    assert mask_secrets(text) == text
