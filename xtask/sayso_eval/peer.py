"""llama.cpp's server, with its default settings, on the weights that `xtask/src/llama_cpp.rs` made."""

import json
import re
import subprocess
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from .options import Json
from .sayso import START_SECONDS, TURN_SECONDS, stop, wait_until


class Peer:
    def __init__(self, installed: Path, log: Path, stack: ExitStack) -> None:
        self.weights = installed / "peer/weights/model.gguf"
        self.http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        settings = ["--port", "0", "--offline", "--ctx-size", "16384", "--parallel", "1", "--temp", "0", "--reasoning", "off"]
        # The model's own template leaves earlier calls out of the prompt.
        settings += ["--chat-template-file", str(Path(__file__).with_name("peer.jinja"))]
        with log.open("w") as output:
            command = [str(installed / "peer/build/bin/llama-server"), "--model", str(self.weights), *settings]
            self.process = subprocess.Popen(command, stdout=output, stderr=output, text=True)
        stack.callback(stop, self.process)

        def address() -> list[str]:
            return re.findall(r"listening on (http://127\.0\.0\.1:\d+)\D", log.read_text(errors="replace"))

        wait_until(address, START_SECONDS, lambda: log.read_text(errors="replace"))
        self.url = address()[0]

    def post(self, path: str, body: Json) -> Json:
        request = urllib.request.Request(self.url + path, json.dumps(body).encode(), {"content-type": "application/json"})
        with self.http.open(request, timeout=TURN_SECONDS) as response:
            return dict(json.load(response))

    def chat(self, system: str, text: str, **more: object) -> Json:
        messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
        return self.post("/v1/chat/completions", {"messages": messages, **more})

    def calls(self, system: str, text: str, tools: list[Json]) -> list[Json]:
        functions = [{"name": it["name"], "description": it["description"], "parameters": it["inputSchema"]} for it in tools]
        reply = self.chat(system, text, tools=[{"type": "function", "function": it} for it in functions], max_tokens=512)
        made = [call["function"] for call in reply["choices"][0]["message"].get("tool_calls", [])]
        try:
            return [{"tool": call["name"], "args": json.loads(call["arguments"])} for call in made]
        except ValueError:
            return []

    def cut(self, text: str, lengths: list[int]) -> list[str]:
        """Passages of `text`, one after another, of so many tokens each."""
        tokens = self.post("/tokenize", {"content": text})["tokens"]
        starts = [sum(lengths[:index]) for index in range(len(lengths))]
        return [self.post("/detokenize", {"tokens": tokens[at:][:n]})["content"] for at, n in zip(starts, lengths)]
