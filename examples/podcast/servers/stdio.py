"""As much of MCP over standard input and output as the example server needs."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


class Refused(Exception):
    """A call that the tool will not make. The caller sees the message."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    properties: Json
    required: list[str]
    call: Callable[[Json], Json]

    def listing(self) -> Json:
        schema = {"type": "object", "properties": self.properties, "required": self.required}
        return {"name": self.name, "description": self.description, "inputSchema": schema}


def send(message: Json) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


class Server:
    def __init__(self, name: str) -> None:
        self.name = name
        self.backlog: list[Json] = []

    def serve(self, tools: list[Tool]) -> None:
        while message := (self.backlog.pop(0) if self.backlog else self.receive()):
            if "id" in message and "method" in message:
                send({"id": message["id"], **self.answer(message, tools)})

    def receive(self) -> Json | None:
        line = sys.stdin.buffer.readline()
        return dict(json.loads(line)) if line else None

    def answer(self, request: Json, tools: list[Tool]) -> Json:
        method, params = request["method"], request.get("params", {})
        if method == "initialize":
            info = {"name": self.name, "version": "1"}
            return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}}
        if method == "ping":
            return {"result": {}}
        if method == "tools/list":
            return {"result": {"tools": [tool.listing() for tool in tools]}}
        tool = next((tool for tool in tools if tool.name == params.get("name")), None)
        if method != "tools/call" or tool is None:
            return {"error": {"code": -32601, "message": "no such method or tool"}}
        try:
            output = tool.call(params.get("arguments", {}))
        except Refused as refusal:
            return {"result": {"content": [{"type": "text", "text": str(refusal)}], "isError": True}}
        return {"result": {"content": [{"type": "text", "text": json.dumps(output)}], "structuredContent": output}}

    def confirm(self, question: str) -> bool:
        """Asks the client's user, in the middle of a call."""
        params = {"message": question, "requestedSchema": {"type": "object", "properties": {}}}
        send({"id": "confirm", "method": "elicitation/create", "params": params})
        while message := self.receive():
            if message.get("method") == "ping":
                send({"id": message["id"], "result": {}})
            elif "method" in message:
                self.backlog.append(message)
            else:
                return bool(message.get("result", {}).get("action") == "accept")
        return False
