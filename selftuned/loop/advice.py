"""What the named hooks have to say about one event."""

from dataclasses import dataclass, field


@dataclass
class Advice:
    block: str = ""  # a guard's reason to refuse the edit
    to_user: list[str] = field(default_factory=list)
    to_model: list[str] = field(default_factory=list)
