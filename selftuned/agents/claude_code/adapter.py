"""Puts the Claude Code adapter together."""

from selftuned.agents.claude_code.history import ClaudeHistory
from selftuned.agents.claude_code.hooks import ClaudeHooks
from selftuned.agents.claude_code.runner import ClaudeRunner
from selftuned.agents.claude_code.settings import Setup
from selftuned.agents.claude_code.skills import ClaudeSkills
from selftuned.agents.host import Host
from selftuned.agents.protocol import Agent


def build(host: Host) -> Agent:
    setup = Setup(host)
    return Agent(
        name="claude_code",
        title="Claude Code",
        command="claude",
        home=setup.folder,
        history=ClaudeHistory(setup.folder / "projects"),
        skills=ClaudeSkills(setup),
        hooks=ClaudeHooks(setup),
        runner=ClaudeRunner(setup),
        loads_by_reading=False,
        reloads_skills=True,
        variables=(
            "CLAUDE_CONFIG_DIR",
            "ANTHROPIC_MODEL",
            "CLAUDE_CODE_DISABLE_1M_CONTEXT",
            "SLASH_COMMAND_TOOL_CHAR_BUDGET",
        ),
    )
