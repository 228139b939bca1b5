"""The real binary in a temporary home: `sayso serve` and its conversations, or its model alone."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .loopback import ToolServer
from .options import Json, Options, Problem

# The tasks name made-up sites, and a model may write any command.
DANGEROUS = "{http.*,shell.run}"
# Anything else could hand the home a store, a bot or a key of the person who runs this.
PASSED_ON = re.compile(
    r"PATH|HOME|LANG|TMPDIR|XDG_CACHE_HOME|SAYSO_(CACHE|REPLY_CACHE|OFFLINE|LOG)|(HF|RAYON|SSL)_\w+|(?i:\w+_proxy)"
)
TURN_SECONDS = 1800
START_SECONDS = 120
MOST_CARDS = 60
SYSTEM = "You are a helpful assistant. Use the tools to do what the user asks, and then give your answer."
MOST_ROUNDS = 20


class Home:
    def __init__(self, options: Options, stack: ExitStack, model_url: str | None = None) -> None:
        self.options, self.stack = options, stack
        self.root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sayso-eval-"))).resolve()
        self.workspace = self.root / "home" / "workspace"
        self.workspace.mkdir(parents=True)
        self.env = {k: v for k, v in os.environ.items() if PASSED_ON.fullmatch(k) or k == options.api_key_env}
        self.env["SAYSO_HOME"] = str(self.root / "home")
        self.env["SAYSO_LOG"] = self.env.get("SAYSO_LOG", "warn") + ",sayso_models::embedded=debug"
        model = {"provider": options.model, "name": options.name}
        if model_url or "://" in options.model:
            model = {
                "provider": "openai",
                "name": options.name or "default",
                "base_url": model_url or options.model,
                "api_key_env": options.api_key_env,
                "timeout": f"{TURN_SECONDS}s",
            }
        self.model = "[model]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in model.items() if value)
        self.configure()

    def configure(self, servers: str = "", approves: bool = False, zone: str = "UTC") -> None:
        rule = f'[[rules]]\ntool = "{DANGEROUS}"\nverdict = "{"deny" if approves else "ask"}"\n'
        draft = self.root / "sayso.toml"
        draft.write_text(f'timezone = "{zone}"\n{self.model}{servers}{rule}')
        draft.replace(self.root / "home" / "sayso.toml")

    def run(self, *args: str) -> str:
        done = subprocess.run([self.options.sayso, *args], env=self.env, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            raise Problem(f"`sayso {' '.join(args)}` failed")
        return done.stdout

    def start(self, *args: str, **streams: Any) -> "subprocess.Popen[str]":
        process = subprocess.Popen([self.options.sayso, *args], env=self.env, cwd=self.workspace, text=True, **streams)
        self.stack.callback(stop, process)
        return process

    def trace(self, who: str, what: object) -> None:
        if self.options.verbose:
            print(f"      {who}: {what}".replace("\n", "\n        "), file=sys.stderr, flush=True)


def stop(process: "subprocess.Popen[str]") -> None:
    process.terminate()
    try:
        process.wait(10)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def wait_until(is_so: Callable[[], object], seconds: float, otherwise: Callable[[], str]) -> None:
    deadline, pause = time.monotonic() + seconds, 0.02
    while not is_so():
        if time.monotonic() > deadline:
            raise Problem(otherwise())
        time.sleep(pause)
        pause = min(pause * 1.5, 0.5)


class Alone:
    """The home's model with a plain prompt: no router, checks, loop or built-in tools."""

    def __init__(self, home: Home) -> None:
        self.home, self.log = home, home.root / "alone.log"
        with self.log.open("w") as log:
            self.process = home.start("eval", "model", stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)

    def ask(self, system: str, messages: list[Json], tools: list[Json], **more: object) -> tuple[str, list[Json]]:
        """The words and the calls of one reply. A message is `{"text"}`, with `calls` and `results` if the model's."""
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"system": system, "messages": messages, "tools": tools, **more}), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            raise Problem(f"the model did not answer: {self.log.read_text()[-2000:]}")
        self.home.trace("model", line.strip())
        reply = json.loads(line)
        return reply["text"], reply["calls"]

    def work(self, messages: list[Json], tools: list[Json], make: Callable[[str, Json], str]) -> str:
        """Makes each call that the model asks for, and adds it to `messages`, until the model answers."""
        for _ in range(MOST_ROUNDS):
            text, calls = self.ask(SYSTEM, messages, tools)
            if not calls:
                return text
            results = [
                make(call["name"], call["args"]) if isinstance(call["args"], dict) else "The JSON is broken."
                for call in calls
            ]
            messages.append({"text": text, "calls": calls, "results": results})
        return ""


class Served:
    """`sayso serve`, with the owner's token."""

    def __init__(self, home: Home) -> None:
        self.home, self.conversations, self.made = home, 0, 0
        self.token = home.run("token", "create", "sam", "--role", "owner").strip()
        self.http = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.log = home.root / "serve.log"
        home.stack.callback(lambda: home.trace("log", self.log.read_text()))
        self.start()
        while size := self.request("GET", "model")["download"]:
            print(f"Waiting for the model's download ({size}).", file=sys.stderr)
            self.request("POST", "model/download", {})
            time.sleep(10)

    def start(self) -> None:
        with self.log.open("w") as log:
            self.process = self.home.start("serve", "--listen", "127.0.0.1:0", stdout=log, stderr=log)

        def address() -> list[str]:
            return re.findall(r"(http://127\.0\.0\.1:\d+)\D", self.log.read_text())

        wait_until(lambda: address() or self.process.poll() is not None, START_SECONDS, self.log.read_text)
        if self.process.poll() is not None:
            raise Problem(f"`sayso serve` ended:\n{self.log.read_text()}")
        self.url = address()[0]

    def prepare(self) -> None:
        """Lets the embedded model read its standing tools, as it would between two of a person's requests."""
        if self.home.options.model == "embedded" and "base_url" not in self.home.model:
            # No cached reply can answer this, so the model is loaded.
            self.conversation().say(f"Water plant {time.time_ns() % 100_000}", force_plan=True)
            seen = len(self.log.read_text())
            wait_until(lambda: "model is idle" in self.log.read_text()[seen:], TURN_SECONDS, self.log.read_text)

    def request(self, method: str, path: str, body: Json | None = None, token: str | None = None) -> Json:
        headers = {"authorization": f"Bearer {token or self.token}", "content-type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/v1/{path}", data, headers, method=method)
        try:
            with self.http.open(request, timeout=TURN_SECONDS) as response:
                return dict(json.loads(response.read() or "{}"))
        except urllib.error.HTTPError as error:
            raise Problem(f"{method} /v1/{path} got {error.code}: {error.read().decode()}") from error
        except OSError as error:
            raise Problem(f"{method} /v1/{path} failed: {error}\n{self.log.read_text()[-2000:]}") from error

    def items(self, path: str) -> list[Json]:
        return list(self.request("GET", path)["items"])

    def offer(self, server: ToolServer, tools: list[Json]) -> None:
        """Swaps the server's tools, and waits until Sayso has them."""

        def listed() -> Json:
            ours = (tool for tool in self.items("tools") if tool["name"].startswith(f"{server.name}."))
            return {tool["name"].partition(".")[2]: tool["inputSchema"] for tool in ours}

        wanted = {tool["name"]: tool["inputSchema"] for tool in tools}
        server.offer(tools)
        wait_until(lambda: server.is_listed, START_SECONDS, lambda: "Sayso does not ask for the tools")
        try:
            wait_until(lambda: listed() == wanted, 10, lambda: f"Sayso lists {listed()}, not {wanted}")
        except Problem as problem:
            # Dropping or changing a tool is Sayso's doing, so the row still counts.
            print(f"warning: {problem}", file=sys.stderr)

    def make(self, tool: str, args: Json) -> str:
        """The result of one call, approved at once, with no model and none of the loop's checks."""
        step = {"id": "call", "tool": tool, "args": {name: f"${{{{ inputs.args['{name}'] }}}}" for name in args}}
        folder = self.home.root / "home" / "workflows"
        folder.mkdir(exist_ok=True)
        self.made += 1
        name = f"call-{self.made}"
        (folder / f"{name}.yaml").write_text(json.dumps({"name": name, "inputs": {"args": "object"}, "steps": [step]}))
        try:
            run = self.request("POST", "runs?wait=true", {"workflow": name, "input": {"args": args}})
        except Problem as problem:
            return str(problem)
        for approval in run["approvals"]:
            self.request("POST", f"approvals/{approval['id']}", {"decision": "approve", "digest": approval["digest"]})
        [made] = self.request("GET", f"runs/{run['id']}?wait=true")["steps"]
        return str(made.get("error") or (it if isinstance(it := made.get("output"), str) else json.dumps(it)))

    def conversation(self) -> "Conversation":
        """A new one, once nothing of the last is left waiting."""
        for run in self.items("runs?status=waiting"):
            self.request("POST", f"runs/{run['id']}/cancel", {})
        for schedule in self.items("schedules"):
            self.request("DELETE", f"schedules/{schedule['id']}")
        self.conversations += 1
        return Conversation(self, f"row-{self.conversations}")


class Conversation:
    def __init__(self, sayso: Served, name: str) -> None:
        self.sayso, self.name, self.seq = sayso, name, 0

    def say(self, message: str, **fields: object) -> list[Json]:
        """Takes one turn, and gives its events once no run is moving."""
        sayso = self.sayso
        sayso.home.trace("person", message)
        sayso.request("POST", "chat", {"message": message, "conversation": self.name, **fields})
        wait_until(lambda: not sayso.items("runs?status=running"), TURN_SECONDS, lambda: "a run does not end")
        events: list[Json] = []
        while page := sayso.items(f"conversations/{self.name}/events?after={self.seq}"):
            events += [event for event in page if event["type"] != "said"]
            self.seq = page[-1]["seq"]
        for event in events:
            sayso.home.trace(event["type"], event["text"])
        return events

    def decide(self, message: str, approves: Callable[[Json], bool] = lambda _: True) -> list[Json]:
        """Takes a turn, and says yes to each card whose calls `approves` all accepts. A question is left open."""
        events = self.say(message)
        decided: set[str] = set()
        for event in events:
            if event["type"] not in ("plan", "approval") or event["id"] in decided or len(decided) == MOST_CARDS:
                continue
            decided.add(event["id"])
            calls = calls_of(event)
            is_safe = not any(call["tool"] == "shell.run" or call["tool"].startswith("http.") for call in calls)
            no = "cancel" if event["type"] == "plan" else "2"
            # The loop goes on to the events that this adds.
            events += self.say("1" if is_safe and all(map(approves, calls)) else no, reply_to=event["id"])
        return events


def calls_of(card: Json) -> list[Json]:
    steps = card["steps"] if card["type"] == "plan" else [card]
    return [{"tool": step["tool"], "args": step["args"] or {}} for step in steps if step.get("tool")]


def on(server: ToolServer, call: Json) -> Json:
    """The call under the server's own name for the tool."""
    return {**call, "tool": call["tool"].removeprefix(f"{server.name}.")}


def last_words(events: list[Json]) -> str:
    return next((event["text"] for event in reversed(events) if event["text"]), "")
