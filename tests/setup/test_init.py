import json
import subprocess

SETTINGS = b'{\n\t"model": "opus",\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}\n}\n'
INIT = ("init", "--no-service")


def files(home):
    found = (path for path in home.rglob("*") if ".selftune" not in path.parts)
    return {path: path.read_bytes() if path.is_file() else None for path in found}


def findings(box):
    return {check["name"]: check for check in box.json("doctor")["checks"]}


def test_init_twice_then_uninstall_through_a_dotfiles_link(box):
    box.add_skill("pptx", "Make slide decks.")
    box.add_session([("make slides", "pptx"), "thanks"])
    settings, original = box.home / ".claude/settings.json", box.home / "dotfiles.json"
    original.write_bytes(SETTINGS)
    settings.symlink_to(original)
    for folder in (".codex", ".pi/agent", ".cline", ".config/opencode"):
        (box.home / folder).mkdir(parents=True)
    before = files(box.home)

    report = box.json(*INIT)
    assert (report["sessions"], report["prompts"], report["bill"]["autonomy"]) == (1, 2, True)
    assert {"claude_code", "codex", "opencode", "pi", "cline"} <= {agent["agent"] for agent in report["agents"]}
    assert settings.is_symlink()
    assert json.loads(original.read_bytes())["hooks"]["Stop"][0]["hooks"][0]["command"] == "say done"

    installed = files(box.home), (box.state / "config.toml").read_bytes()
    assert "already in place" in box.text(*INIT)
    assert box.json("uninstall", "--dry-run")["changes"]
    assert (files(box.home), (box.state / "config.toml").read_bytes()) == installed

    box.text("uninstall")
    assert files(box.home) == before
    assert not box.json("daemon", "status")["running"]
    assert len(box.json("sessions")["sessions"]) == 1
    assert box.text("config", "get", "loop.autonomy") == "false\n"


def test_a_trailing_comma_is_refused_before_anything_changes(box):
    (box.home / ".claude").mkdir()
    (box.home / ".claude/settings.json").write_text('{\n  "model": "opus",\n}\n')
    before = files(box.home)
    assert "line" in box.error(*INIT)["message"]
    assert files(box.home) == before
    assert box.text("config", "get", "loop.autonomy") == "false\n"


def test_a_service_with_a_bare_environment_finds_what_the_shell_did(box):
    program = box.home / "odd place/claude"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\n")
    program.chmod(0o700)
    box.text("daemon", "start")
    box.env |= {"PATH": f"{program.parent}:/usr/bin:/bin", "CLAUDE_CONFIG_DIR": str(box.home / "elsewhere")}
    box.env["ANTHROPIC_API_KEY"] = "made-up"
    assert box.json(*INIT, "--no-autonomy")["bill"]["billed_to"]
    assert (box.home / "elsewhere/settings.json").exists()
    assert "made-up" not in (box.state / "config.toml").read_text()


def test_doctor_follows_the_hooks_from_absent_to_delivered(box):
    box.add_skill("pptx", "Make slide decks.")
    assert box.run("doctor").returncode == 1
    assert findings(box)["Claude Code hooks"]["fix"] == "Run `selftune claude install`."
    box.text("claude", "install")
    assert findings(box)["Claude Code hooks"]["status"] == "warn"

    hook = json.loads((box.home / ".claude/settings.json").read_text())["hooks"]["UserPromptSubmit"][0]["hooks"][0]
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "hello there"}
    subprocess.run([hook["command"], *hook["args"]], input=json.dumps(event), text=True, check=True)
    assert findings(box)["Claude Code hooks"]["status"] == "pass"
    assert box.run("doctor").returncode == 0

    box.add_session(["typed while the hooks were silent"], hours_ago=-0.1)
    box.text("sync")
    assert "no hook reported" in findings(box)["Claude Code hooks"]["message"]


def test_doctor_names_the_agents_that_drop_a_skill(box):
    (box.home / ".pi/agent").mkdir(parents=True)
    (box.home / ".codex").mkdir()
    box.add_skill("ready", text="---\nname: ready\ndescription: Make it ready: errors\n---\n", root=".agents/skills")
    assert findings(box)["skill ready"]["message"] == "Dropped or misread by Pi."


def test_config_validates_keeps_comments_and_can_mend_a_bad_file(box):
    box.state.mkdir()
    path = box.state / "config.toml"
    path.write_bytes(b"\xef\xbb\xbf# mine\r\n[budget]\r\ndaily_call = 5\r\n")
    assert "budget.daily_calls" in box.error("sync")["message"]
    box.text("config", "unset", "budget.daily_call")
    box.text("config", "set", "budget.daily_calls", "7")
    box.text("config", "set", "privacy.excluded_projects", "~/a", "~/b c")
    saved = path.read_bytes()
    for key, value in [
        ("budget.daily_calls", "-1"),
        ("loop.autonomy", "perhaps"),
        ("models.backend", "openai"),
        ("agents.ignored", "[null]"),
    ]:
        assert box.error("config", "set", key, value)["code"] == "INVALID_SETTINGS"
    assert "budget.daily_calls" in box.error("config", "get", "daily_calls")["message"]
    assert path.read_bytes() == saved
    assert saved.startswith(b"# mine")
    values = {it["key"]: it["value"] for it in box.json("config")["settings"]}
    assert (values["budget.daily_calls"], values["privacy.excluded_projects"]) == (7, ["~/a", "~/b c"])
