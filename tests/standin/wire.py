"""One step of the model, or one failure, as each API writes it."""

import json
import time
import uuid

from tests.standin.actions import Say

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
RESETS_IN = 3600


def encode_step(request, step):
    """The content type and the body."""
    whole, events = {"messages": _messages, "chat": _chat, "responses": _responses}[request.api](request.model, step)
    if not request.body.get("stream"):
        return "application/json", json.dumps(whole)
    if request.api == "chat":
        return "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n"
    return "text/event-stream", "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def encode_failure(failure):
    """The status, the headers and the body."""
    resets_at = int(time.time()) + RESETS_IN
    status, kind, message = {
        401: (401, "authentication_error", "Invalid API key."),
        429: (429, "rate_limit_error", "Too many requests."),
        500: (500, "api_error", "The server had an error."),
        "usage_limit": (429, "usage_limit_reached", "You have reached your usage limit."),
    }[failure]
    error, headers = {"type": kind, "code": kind, "message": message}, {"retry-after": "0"}
    if failure == "usage_limit":
        error |= {"resets_at": resets_at, "plan_type": "plus"}
        headers = {
            "x-should-retry": "false",
            "anthropic-ratelimit-unified-status": "rejected",
            "anthropic-ratelimit-unified-reset": str(resets_at),
            "anthropic-ratelimit-unified-representative-claim": "five_hour",
        }
    return status, headers, json.dumps({"type": "error", "error": error})


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _messages(model, step):
    if isinstance(step, Say):
        block, stop = {"type": "text", "text": step.text}, "end_turn"
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": step.text}
    else:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.name, "input": step.arguments}
        empty, stop = {**block, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": model, "usage": usage}
    return {**message, "content": [block], "stop_reason": stop}, [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": usage},
        {"type": "message_stop"},
    ]


def _chat(model, step):
    if isinstance(step, Say):
        message, stop = {"role": "assistant", "content": step.text}, "stop"
    else:
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message, stop = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    total = INPUT_TOKENS + OUTPUT_TOKENS
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "total_tokens": total}
    head = {"id": _new_id("chatcmpl"), "object": "chat.completion.chunk", "created": int(time.time()), "model": model}
    choice = {"index": 0, "message": message, "finish_reason": stop}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, [
        {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage},
    ]


def _responses(model, step):
    if isinstance(step, Say):
        content = [{"type": "output_text", "text": step.text}]
        item = {"type": "message", "id": _new_id("msg"), "role": "assistant", "content": content}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "call_id": _new_id("call"), "name": step.name, "input": step.arguments}
    else:
        item = {"type": "function_call", "call_id": _new_id("call"), "name": step.name}
        item |= {"arguments": json.dumps(step.arguments)} | ({"namespace": step.namespace} if step.namespace else {})
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    head = {"id": _new_id("resp"), "object": "response", "model": model}
    response = {**head, "status": "completed", "output": [item], "usage": usage}
    return response, [
        {"type": "response.created", "response": head},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]
