"""The few fields of a transcript record that matter. The decoder skips the rest, tool output included."""

from datetime import datetime
from typing import Any

from msgspec import Struct

EDITING_TOOLS = ("Write", "Edit", "MultiEdit")


class ToolInput(Struct, gc=False):
    """Any tool may use these names, for values of any type."""

    file_path: Any = None
    command: Any = None
    skill: Any = None


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: ToolInput | str | None = None
    tool_use_id: str = ""
    is_error: bool | None = None


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None


class Message(Struct, gc=False):
    content: str | list[Block]
    id: str | None = None
    usage: Usage | None = None


class Origin(Struct, gc=False):
    kind: str = "human"


class Attachment(Struct, gc=False, rename="camel"):
    """Attachments are of many types, which share field names but not their shapes."""

    type: str = ""
    content: Any = None
    names: Any = None
    is_initial: Any = True
    prompt: Any = None
    command_mode: Any = "prompt"
    is_meta: Any = False
    origin: Origin | str | None = None


class Record(Struct, gc=False, rename="camel"):
    type: str = ""
    message: Message | str | None = None
    uuid: str = ""
    timestamp: datetime | None = None
    session_id: str = ""
    cwd: str = ""
    entrypoint: Any = None
    is_sidechain: bool = False
    prompt_id: str | None = None
    turn_prompt_id: str | None = None
    turn_origin: str | None = None
    origin: Origin | str | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    forked_from: Any = None
    subtype: str | None = None
    attachment: Attachment | None = None
