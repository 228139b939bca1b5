"""A podcast's admin server: it queues episodes, one line of JSON each, and wants a confirmation for every one."""

import argparse
import json
from pathlib import Path

from stdio import Json, Refused, Server, Tool


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queue", type=Path, help="the file that episodes are added to")
    parser.add_argument("--ask", action="store_true", help="ask the user itself, whatever `confirmed` says")
    options = parser.parse_args()
    queue: Path = options.queue
    server = Server("podcast-admin")

    def episodes() -> list[Json]:
        return [json.loads(line) for line in queue.read_text().splitlines()] if queue.exists() else []

    def create(arguments: Json) -> Json:
        brief = arguments["brief"]
        if not (server.confirm(f"Queue this episode?\n{brief}") if options.ask else arguments.get("confirmed")):
            raise Refused("the episode was not confirmed, so it was not queued")
        details = {name: arguments[name] for name in ("title", "date", "guest") if name in arguments}
        number = len(episodes()) + 1
        with queue.open("a") as file:
            print(json.dumps({"episode": number, "brief": brief, **details}), file=file)
        return {"episode": number, "status": "queued"}

    properties = {
        "brief": {"type": "string", "minLength": 1, "description": "What the episode is to cover."},
        "title": {"type": "string", "description": "The episode's title."},
        "date": {"type": "string", "format": "date", "description": "The day on which it goes out."},
        "guest": {"type": "string", "description": "Who comes on the show."},
        "confirmed": {"type": "boolean", "description": "True once a person has agreed to this brief."},
    }
    server.serve(
        [
            Tool("create_episode", "Queue a podcast episode for production.", properties, ["brief"], create),
            Tool("list_episodes", "List the queued podcast episodes.", {}, [], lambda _: {"episodes": episodes()}),
        ]
    )


if __name__ == "__main__":
    main()
