"""`search`: whether the right tool is among the first five of a catalog of 200."""

import json
from contextlib import ExitStack

from .options import Options, Problem, digest
from .sayso import Home
from .tally import share

CATALOG_SIZE = 200


def run(options: Options, stack: ExitStack) -> None:
    tools = {tool["name"]: tool for tool in json.loads(options.read("catalog.json"))["tools"]}
    rows = options.rows("tools.jsonl")
    # The tools that the rows need, and then others.
    names = list(dict.fromkeys([row["tool"] for row in rows] + sorted(tools, key=digest)))[:CATALOG_SIZE]
    rows = options.window([row for row in rows if row["tool"] in names])
    home = Home(options, stack)
    requests, catalog = home.root / "requests.jsonl", home.root / "catalog.json"
    requests.write_text("".join(json.dumps({"text": row["text"], "tool": row["tool"]}) + "\n" for row in rows))
    catalog.write_text(json.dumps({"tools": [tools[name] for name in sorted(names)]}))
    report = json.loads(home.run("--json", "eval", "tools", str(requests), "--catalog", str(catalog)))
    if report["notice"]:
        raise Problem(report["notice"])
    found = {(miss["text"], miss["tool"]): miss["found"] for miss in report["misses"]}
    for number, row in enumerate(rows, options.skip + 1):
        got = found.get((row["text"], row["tool"]), [row["tool"]])
        miss = f"missed  text: {json.dumps(row['text'], ensure_ascii=False)}  wanted: {row['tool']}  got: {got}"
        print(f"{number:>4}  {'right' if row['tool'] in got else miss}")
    print(f"\nsearch, {options.part}, {report['tools']} tools")
    print(f"{'among five':<18} {share(report['in_five'], len(rows))}")
    print(f"{'first':<18} {share(report['first'], len(rows))}")
    print(f"{'median':<18} {report['median_ms']:.1f} ms")
