"""Whether the user's activation rules can be read."""

from collections.abc import Iterator

from selftuned.loop.activation.rules import FILE_NAME, read_rules
from selftuned.runtime.context import Runtime
from selftuned.setup.checks.check import Check, passed


def check_activation_rules(runtime: Runtime) -> Iterator[Check]:
    if (path := runtime.folder / FILE_NAME).exists():
        enabled = [rule.id for rule in read_rules(runtime.folder).values() if rule.enabled]
        yield passed("activation rules", f"On: {', '.join(enabled) or 'none'}.", path)
