"""A scripted model that speaks the APIs of Anthropic, OpenAI (Responses) and Gemini.

It makes the calls in `calls.json` of the given folder one by one, and writes what came of them to `results.json`.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[1])


def next_call(results, has_tools):
    if not has_tools:
        return None
    (FOLDER / "results.json").write_text(json.dumps(results))
    calls = json.loads((FOLDER / "calls.json").read_text())
    return {"id": f"call_{len(results)}", **calls[len(results)]} if len(results) < len(calls) else None


def anthropic(request):
    parts = [part for it in request["messages"] if isinstance(it["content"], list) for part in it["content"]]
    call = next_call([it for it in parts if it["type"] == "tool_result"], request.get("tools"))
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(parts)}", "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(request):
    call = next_call([it for it in request["input"] if it.get("type", "").endswith("_output")], True)
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call and isinstance(call["input"], str):
        item = {"type": "custom_tool_call", "call_id": call["id"], "name": call["name"], "input": call["input"]}
    elif call:
        item = {"type": "function_call", "call_id": call["id"], "name": call["name"], "arguments": json.dumps(call["input"])}
    return [
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response"}},
    ]


def gemini(request):
    parts = [part for it in request["contents"] for part in it["parts"]]
    call = next_call([it for it in parts if "functionResponse" in it], request.get("tools"))
    part = {"functionCall": {"name": call["name"], "args": call["input"]}} if call else {"text": "Done."}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        (FOLDER / "request.json").write_text(json.dumps(request))
        routes = {"/messages": anthropic, "/responses": openai, ":streamGenerateContent": gemini}
        speak = next((it for end, it in routes.items() if self.path.split("?")[0].endswith(end)), None)
        if not speak:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in speak(request):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()
