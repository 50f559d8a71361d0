"""What an agent sent, in the same terms for all three APIs."""

import html
import re
from dataclasses import dataclass, field

# What agents put in the user's role that the user did not type.
_MACHINE_TEXT = re.compile(
    r"\s*(<(system-reminder|environment_context|skills_instructions|skill>|hook_|turn_aborted|local-command)"
    r"|# AGENTS\.md|Base directory for this skill|\[SYSTEM\]|<<<BEGIN_OPENCLAW|OpenClaw runtime)"
)
_ALREADY_LOADED = re.compile(r"<skill>\n<name>|<skill name=|Base directory for this skill")
_WRAPPER = re.compile(r"</?user_input[^>]*>|^\[\w{3} \d{4}-[^\]]*\] ")
_XML_ENTRY = re.compile(
    r"<skill>\s*<name>(.*?)</name>\s*(?:<description>(.*?)</description>\s*)?<location>(.*?)</location>", re.DOTALL
)
_CODEX_ROOT = re.compile(r"^- `(r\d+)` = `(.*)`$", re.MULTILINE)
_CODEX_ENTRY = re.compile(r"^- (\S.*?): (?:(.*) )?\(file: (.*)\)$", re.MULTILINE)
_CLAUDE_LISTING = re.compile(r"skills are available for use with the Skill tool:\n+(.*?)(?:\n\n|\n?</sys|\Z)", re.S)
_CLAUDE_ENTRY = re.compile(r"^- (\S+?)(?: \([^)\n]*\))?(?:: (.*(?:\n(?!- ).*)*))?$", re.MULTILINE)
_CLINE_NAMES = re.compile(r"Available skills: (.*?)\.?$", re.MULTILINE)


@dataclass
class Request:
    api: str  # "messages", "chat" or "responses"
    body: dict
    headers: dict  # by lower-case name
    tools: dict = field(default_factory=dict)  # by name
    texts: list = field(default_factory=list)  # everything but tool results and the model's own words
    prompt: str = ""  # the last thing that the user typed
    results: list = field(default_factory=list)  # of the tool calls since the prompt, as text
    loaded: bool = False  # the agent put a skill's body beside the prompt
    listing: dict = field(default_factory=dict)  # name to description, which is empty when only the name was shown
    paths: dict = field(default_factory=dict)  # name to SKILL.md, where the listing has it

    @property
    def model(self):
        return self.body.get("model", "")


def parse_request(api, body, headers):
    request = Request(api, body, headers)
    items = body.get("messages") or body.get("input") or []
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    request.texts += _texts(body.get("system")) + _texts(body.get("instructions"))
    for holder in [body, *items]:
        _add_tools(request, holder.get("tools") or [])
    for item in items:
        _add_item(request, item)
    for text in request.texts:
        _add_listing(request, text)
    if names := _CLINE_NAMES.search(request.tools.get("skills", {}).get("description", "")):
        request.listing = dict.fromkeys(names[1].split(", "), "")
    return request


def _texts(content):
    if isinstance(content, str):
        return [content]
    return [block["text"] for block in content or [] if "text" in block]


def _add_tools(request, tools):
    for tool in tools:
        if "tools" in tool:
            _add_tools(request, tool["tools"])
        else:
            tool = tool.get("function", tool)
            request.tools[tool.get("name") or tool.get("type")] = tool


def _add_item(request, item):
    role, content = item.get("role"), item.get("content")
    if role == "tool" or item.get("type", "").endswith("_call_output"):
        request.results.append("".join(_texts(item.get("output", content))))
        return
    if role == "assistant" or role is None:
        return
    blocks = content if isinstance(content, list) else []
    results = ["".join(_texts(block.get("content"))) for block in blocks if block.get("type") == "tool_result"]
    request.results += results
    for text in _texts(content):
        request.texts.append(text)
        if role == "user" and not results and text.strip() and not _MACHINE_TEXT.match(text):
            request.prompt, request.results, request.loaded = _WRAPPER.sub("", text).strip(), [], False
        if role == "user" and not request.results and _ALREADY_LOADED.search(text):
            request.loaded = True


def _add_listing(request, text):
    """Claude Code's later listings amend the first. Every other agent's replace it."""
    if "<available_skills>" in text:
        entries = [[html.unescape(part) for part in entry] for entry in _XML_ENTRY.findall(text)]
    elif "<skills_instructions>" in text:
        roots = dict(_CODEX_ROOT.findall(text))
        entries = [(name, said, _rooted(path, roots)) for name, said, path in _CODEX_ENTRY.findall(text)]
    else:
        for listing in _CLAUDE_LISTING.findall(text):
            request.listing |= {name: html.unescape(said) for name, said in _CLAUDE_ENTRY.findall(listing)}
        return
    if entries:
        request.listing = {name: description for name, description, _ in entries}
        request.paths = {name: path for name, _, path in entries}


def _rooted(path, roots):
    root, slash, rest = path.partition("/")
    return roots.get(root, root) + slash + rest
