"""Says what is wrong with JSON that a person typed."""

import json


def line_and_fault(error: json.JSONDecodeError) -> tuple[int, str]:
    fault = error.msg.removesuffix(" at").removesuffix(" starting").lower()
    lead, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if "trailing comma" in fault or (lead.endswith(",") and rest.startswith(("}", "]"))):
        return lead.count("\n") + 1, "a trailing comma"
    if rest.startswith(("//", "/*")):
        return error.lineno, "a comment"
    if rest.startswith("```"):
        return error.lineno, "a Markdown fence"
    return error.lineno, fault if error.doc.strip() else "the file is empty"
