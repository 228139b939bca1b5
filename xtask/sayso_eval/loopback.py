"""The servers that Sayso is pointed at: tools over MCP, and a scripted model."""

import json
import queue
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .options import Json

# Takes a tool's name and its arguments, and gives the result and whether that is an error.
Runner = Callable[[str, Json], tuple[str, bool]]


class Server:
    """Answers each POST of JSON with JSON, and a GET with the stream of `notices`."""

    def __init__(self, answer: Callable[[Json], Json | None]) -> None:
        self.notices: queue.Queue[Json] = queue.Queue()
        notices = self.notices

        class Handler(BaseHTTPRequestHandler):
            def begin(self, status: int, kind: str) -> None:
                self.send_response(status)
                self.send_header("content-type", kind)
                self.send_header("mcp-session-id", "eval")
                self.end_headers()

            def do_POST(self) -> None:
                reply = answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
                self.begin(200 if reply else 202, "application/json")
                self.wfile.write(json.dumps(reply).encode() if reply else b"")

            def do_GET(self) -> None:
                self.begin(200, "text/event-stream")
                while True:
                    self.wfile.write(f"data: {json.dumps(notices.get())}\n\n".encode())

            def do_DELETE(self) -> None:
                self.begin(200, "application/json")

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()


class ToolServer:
    """An MCP server whose tools can be swapped. Sayso is told to trust its `readOnlyHint`."""

    def __init__(self, name: str, run: Runner = lambda *_: ("Done.", False)) -> None:
        self.name, self.run = name, run
        self.tools: list[Json] = []
        self.is_listed = False
        self.calls: list[Json] = []
        self.http = Server(self.answer)

    def toml(self) -> str:
        return f'[servers.{self.name}]\nurl = "{self.http.url}/mcp"\ntrust_read_only = true\n'

    def offer(self, tools: list[Json]) -> None:
        self.tools, self.is_listed = tools, False
        self.http.notices.put({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})

    def call(self, tool: str, args: Json) -> tuple[str, bool]:
        self.calls.append({"tool": tool, "args": args})
        return self.run(tool, args)

    def text(self, tool: str, args: Json) -> str:
        return self.call(tool, args)[0]

    def effects(self) -> list[Json]:
        look_ups = {tool["name"] for tool in self.tools if tool.get("annotations", {}).get("readOnlyHint")}
        return [call for call in self.calls if call["tool"] not in look_ups]

    def answer(self, request: Json) -> Json | None:
        if "id" not in request:
            return None
        reply, params = {"jsonrpc": "2.0", "id": request["id"]}, request.get("params", {})
        result: Json
        match request.get("method"):
            case "initialize":
                result = {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {"listChanged": True}},
                    "serverInfo": {"name": self.name, "version": "1"},
                }
            case "ping":
                result = {}
            case "tools/list":
                result, self.is_listed = {"tools": self.tools}, True
            case "tools/call":
                text, is_error = self.call(params["name"], params.get("arguments") or {})
                result = {"content": [{"type": "text", "text": text}], "isError": is_error}
            case _:
                return {**reply, "error": {"code": -32601, "message": "no such method"}}
        return {**reply, "result": result}


class ScriptedModel:
    """Speaks OpenAI's chat completions. `script` gets the request, and gives words or one call of a server's tool."""

    def __init__(self) -> None:
        self.script: Callable[[Json], str | Json] = lambda _: "Done."
        self.server = ""
        self.url = Server(self.answer).url

    def answer(self, request: Json) -> Json:
        offered = [tool["function"]["name"] for tool in request.get("tools", [])]
        # A request with no choice of tools is some other job of Sayso's, such as asking whether to ask.
        step = self.script(request) if len(offered) > 1 else "{}"
        message: Json = {"role": "assistant", "content": step}
        if not isinstance(step, str):
            names = (name for name in offered if f"_{name}".endswith(f"_{step['tool']}"))
            name = next(names, f"{self.server}.{step['tool']}")
            call = {"type": "function", "function": {"name": name, "arguments": json.dumps(step["args"])}}
            message = {"role": "assistant", "content": None, "tool_calls": [call]}
        return {"choices": [{"message": message, "finish_reason": "stop"}]}
