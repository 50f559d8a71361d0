"""Writes sessions in the format of Pi and OpenClaw, and reads them back as ingest would."""

import json

import msgspec

from selftuned.agents.records import Batch
from selftuned.base.clock import to_iso

START = 1_800_000_000


class Script:
    """The entries of one session, a second apart."""

    def __init__(self, name="one", at=START, **header):
        self.name, self.at, self.entries = name, at, []
        self.add("session", id=name, cwd="/work", version=3, **header)

    def add(self, kind, **fields):
        parent = self.entries[-1]["id"] if len(self.entries) > 1 else None
        entry = {"type": kind, "id": f"{len(self.entries):08x}", "parentId": parent, "timestamp": to_iso(self.at)}
        self.entries.append(entry | fields)
        self.at += 1
        return self

    def message(self, role, content, **fields):
        return self.add("message", message={"role": role, "content": content, "timestamp": self.at * 1000, **fields})

    def user(self, text, **fields):
        return self.message("user", [{"type": "text", "text": text}], **fields)

    def answer(self, text):
        usage = {"input": 10, "cacheRead": 90, "output": 5}
        return self.message("assistant", [{"type": "text", "text": text}], usage=usage, stopReason="stop")

    def call(self, tool, arguments, **result):
        block = {"type": "toolCall", "id": "call_0", "name": tool, "arguments": arguments}
        self.message("assistant", [block], stopReason="toolUse")
        return self.message("toolResult", [{"type": "text", "text": "output"}], toolCallId="call_0", **result)

    def read(self, path, **result):
        return self.call("read", {"path": path}, **result)

    def lines(self):
        return "".join(json.dumps(entry) + "\n" for entry in self.entries).encode()

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.lines())
        return path


def listing(*skills):
    entries = "".join(
        f"  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n"
        f"    <location>{path}</location>\n  </skill>\n"
        for name, description, path in skills
    )
    return f"<available_skills>\n{entries}</available_skills>"


class Reader:
    """Keeps each source's cursor, and the latest record for each key."""

    def __init__(self, history):
        self.history, self.cursors, self.damaged = history, {}, 0
        self.records = {kind: {} for kind in ("sessions", "prompts", "uses", "activities", "listings")}

    def sync(self):
        for source in sorted(self.history.sources(), key=lambda source: source.path):
            batch = Batch(more=True)
            while batch.more:
                batch = self.history.read(source, self.cursors.get(source.path, b""))
                self.cursors[source.path] = batch.cursor
                self.damaged += batch.damaged
                for kind, known in self.records.items():
                    for record in getattr(batch, kind):
                        if not (getattr(record, "copied", False) and record.key in known):
                            known[getattr(record, "key", None) or msgspec.json.encode(record)] = record
        return self

    def __getattr__(self, kind):
        return list(self.records[kind].values())

    def texts(self):
        return [prompt.text for prompt in self.prompts]

    def loads(self):
        """Each use's name and mode, and the text of its prompt."""
        texts = {prompt.key: prompt.text for prompt in self.prompts}
        return [(use.name, use.mode, texts.get(use.prompt_key)) for use in self.uses]


def write_skill(folder, description="Does a thing", more="", name=None):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "SKILL.md"
    path.write_text(f"---\nname: {name or folder.name}\ndescription: {description}\n{more}---\nThe steps.\n")
    return path
