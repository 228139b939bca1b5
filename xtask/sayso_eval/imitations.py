"""Wikipedia's search and Telegram's Bot API on loopback, as far as dictation uses them."""

import json
import math
import queue
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import ClassVar
from urllib.parse import parse_qsl, quote, urlsplit

from .options import Json


def serve(answer: Callable[[str, Json], Json | bytes]) -> str:
    """`answer` gets the path, and the query or else the JSON body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
            reply = answer(url.path, json.loads(body) if body else dict(parse_qsl(url.query)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply if isinstance(reply, bytes) else json.dumps(reply).encode())

        do_POST = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def stems(text: str) -> list[str]:
    return [re.sub(r"(?<=\w{3})(ing|ed|es|s|e)$", "", word) for word in re.findall(r"\w+", text.lower())]


class Wikipedia:
    """An article must have every word, or one of those that `OR` joins. Those that do are ranked by BM25."""

    def __init__(self, articles: list[Json]) -> None:
        self.articles = [(it, Counter(stems(f"{it['title']} {it['title']} {it['text']}"))) for it in articles]
        self.spread = Counter(stem for _, words in self.articles for stem in words)
        self.queries: list[str] = []
        self.url = serve(self.answer)

    def answer(self, _: str, query: Json) -> Json:
        if (query["action"], query["generator"], query["formatversion"]) != ("query", "search", "2"):
            return {"error": {"code": "badvalue", "info": "Unrecognized value."}}
        self.queries.append(query["gsrsearch"])
        wanted, needs = stems(query["gsrsearch"].replace(" OR ", " ")), any if " OR " in query["gsrsearch"] else all

        def score(words: Counter[str]) -> float:
            return sum(math.log(len(self.articles) / (self.spread[it] + 0.5)) * words[it] / (words[it] + 1.2) for it in wanted)

        found = sorted((it for it in self.articles if needs(stem in it[1] for stem in wanted)), key=lambda it: -score(it[1]))
        pages = [
            {"index": index, "title": it["title"], "extract": it["text"], "fullurl": f"https://wiki.example/{quote(it['title'])}"}
            for index, (it, _) in enumerate(found[: int(query["gsrlimit"])], 1)
        ]
        # Wikipedia gives them in no order.
        return {"batchcomplete": True} | ({"query": {"pages": pages[::-1]}} if pages else {})


class Phone:
    """One person's chat with the bot."""

    USER: ClassVar[Json] = {"id": 7, "is_bot": False, "first_name": "Sam"}
    CHAT: ClassVar[Json] = {"id": 7, "type": "private"}

    def __init__(self) -> None:
        self.updates: list[Json] = []
        self.messages: queue.Queue[Json] = queue.Queue()
        self.ids, self.voice = count(1), b""
        self.url = serve(self.answer)

    def answer(self, path: str, body: Json) -> Json | bytes:
        method, result = path.rpartition("/")[2], dict[str, object]()
        if path.startswith("/file/"):
            return self.voice
        if method == "getUpdates":
            time.sleep(0.02)
            return {"ok": True, "result": [it for it in self.updates if it["update_id"] >= body.get("offset", 0)]}
        if method == "getMe":
            result = {"id": 1, "is_bot": True, "first_name": "Sayso", "username": "sayso_bot"}
        elif method == "getFile":
            result = {"file_id": "voice", "file_path": "voice.ogg", "file_size": len(self.voice)}
        elif method in ("sendMessage", "editMessageText"):
            result = {"message_id": next(self.ids), "date": int(time.time()), "chat": self.CHAT} | body
            self.messages.put(result | {"is_new": method == "sendMessage"})
        return {"ok": True, "result": result or method == "getWebhookInfo" and {"url": ""} or True}

    def send(self, **content: object) -> None:
        message = {"message_id": next(self.ids), "date": int(time.time()) + 1, "chat": self.CHAT, "from": self.USER}
        self.updates.append({"update_id": next(self.ids), "message": message | content})

    def press(self, message: Json, label: str) -> None:
        button = next(it for row in message["reply_markup"]["inline_keyboard"] for it in row if label in it["text"])
        press = {"id": str(next(self.ids)), "from": self.USER, "message": message, "data": button["callback_data"]}
        self.updates.append({"update_id": next(self.ids), "callback_query": press})
