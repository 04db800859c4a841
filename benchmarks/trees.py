"""Seeded trees of transcripts. Most of the work in them is healthy, and a few sessions page."""

import json
import random
import sqlite3
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import zstandard

from tests.builders import SCHEMA, Script

NOUNS = [
    "basket",
    "ledger",
    "tariff",
    "parcel",
    "refund",
    "coupon",
    "depot",
    "courier",
    "label",
    "pallet",
    "route",
]
MODEL = "claude-sonnet-4-5-20250929"
OPENCLAW_TOOLS = {"shell": ("exec", "command"), "read": ("read", "path"), "fetch": ("web_fetch", "url")}
CLAUDE_TOOLS = {"shell": ("Bash", "command"), "read": ("Read", "file_path"), "fetch": ("WebFetch", "url")}


class Work:
    """Each step is a tool, its argument, its output and whether it failed."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        lines = (
            f'\t{a}_{b} = load("{c}", {self.random.randrange(10**5)})  # 已发货'
            for a, b, c in (self.random.sample(NOUNS, 3) for _ in range(40_000))
        )
        self._text = "\n".join(lines)

    def text(self, size: int) -> str:
        start = self.random.randrange(len(self._text) - size)
        return self._text[start : start + size]

    def step(self) -> tuple[str, str, str, bool]:
        a, b, c = self.random.sample(NOUNS, 3)
        commands = [
            f"pytest tests/test_{a}.py -k {b}",
            f"rg {a}_{b} src",
            f"git diff src/{a}/{b}.py",
            f"make {a}-{c}",
        ]
        calls = [
            ("read", f"src/{a}/{b}_{c}.py"),
            ("shell", self.random.choice(commands)),
            ("fetch", f"https://wiki.example.org/{a}/{b}"),
        ]
        [(tool, argument)] = self.random.choices(calls, weights=(4, 5, 1))
        size = min(200 + int(self.random.lognormvariate(7.8, 1.4)), 50_000)
        return tool, argument, self.text(size), self.random.random() < 0.03

    def session(self, calls: int, paging: bool = False) -> Iterator[tuple[str, str, str, bool]]:
        for number in range(calls):
            yield (
                ("shell", f"./orders.sh --page {number}", self.text(20_000), False) if paging else self.step()
            )


def line(record: dict, at: float) -> bytes:
    stamp = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return (
        json.dumps({**record, "timestamp": stamp}, ensure_ascii=False, separators=(",", ":")).encode() + b"\n"
    )


def openclaw(session: str, steps: Iterator[tuple[str, str, str, bool]], at: float) -> Iterator[bytes]:
    def message(role: str, content: list, **fields: object) -> bytes:
        body = {"role": role, "content": content, **fields, "timestamp": int(at * 1000)}
        return line({"type": "message", "id": uuid.uuid4().hex[:8], "message": body}, at)

    def reply(content: list, stop: str, number: int) -> bytes:
        usage = {"input": 5, "output": 200, "cacheRead": 14_000 + number % 70 * 1800, "cacheWrite": 1800}
        return message("assistant", content, provider="anthropic", model=MODEL, usage=usage, stopReason=stop)

    yield line({"type": "session", "version": 3, "id": session}, at)
    for number, (tool, argument, output, failed) in enumerate(steps):
        at += 8
        if number == 0 or (number % 12 == 0 and "--page" not in argument):
            yield message("user", [{"type": "text", "text": f"Please go on with part {number}."}])
        name, key = OPENCLAW_TOOLS[tool]
        call = f"toolu_{uuid.uuid4().hex}"
        yield reply(
            [{"type": "toolCall", "id": call, "name": name, "arguments": {key: argument}}], "toolUse", number
        )
        details = (
            {"status": "completed", "exitCode": int(failed), "aggregated": output} if tool == "shell" else {}
        )
        yield message(
            "toolResult", [{"type": "text", "text": output}], toolCallId=call, toolName=name, details=details
        )
    yield reply([{"type": "text", "text": "Done."}], "stop", 0)


def claude(session: str, steps: Iterator[tuple[str, str, str, bool]], at: float) -> Iterator[bytes]:
    latest = None

    def row(kind: str, message: dict, **fields: object) -> bytes:
        nonlocal latest
        parent, latest = latest, str(uuid.uuid4())
        common = {"parentUuid": parent, "sessionId": session, "version": "2.1.80", "uuid": latest}
        common |= {"isSidechain": False, "userType": "external", "cwd": "/srv/shop", "gitBranch": "main"}
        return line({**common, "type": kind, "message": {"role": kind, **message}, **fields}, at)

    def reply(blocks: list[dict], stop: str, number: int) -> Iterator[bytes]:
        name, usage = uuid.uuid4().hex, {"input_tokens": 5, "output_tokens": 200}
        usage["cache_read_input_tokens"] = 14_000 + number % 70 * 1800
        for block in blocks:
            message = {
                "id": f"msg_{name}",
                "model": MODEL,
                "content": [block],
                "stop_reason": stop,
                "usage": usage,
            }
            yield row("assistant", message, requestId=f"req_{name}")

    for number, (tool, argument, output, failed) in enumerate(steps):
        at += 8
        if number == 0 or (number % 12 == 0 and "--page" not in argument):
            yield row("user", {"content": f"Please go on with part {number}."})
        name, key = CLAUDE_TOOLS[tool]
        call = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {key: argument}}
        yield from reply([{"type": "text", "text": "Next step."}, call], "tool_use", number)
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output, "is_error": failed}
        yield row("user", {"content": [result]}, toolUseResult={"stdout": output})
    yield from reply([{"type": "text", "text": "Done."}], "end_turn", 0)


def tree(
    home: Path, store: str, megabytes: float = float("inf"), sessions: int = 10**9, calls: int = 0
) -> Path:
    """A scratch HOME with `store` of openclaw, claude or sqlite. It is written once, and kept."""
    done = home / "complete"
    if done.exists():
        return home
    work, written = Work(7), 0
    for number in range(sessions):
        if written >= megabytes * 1e6:
            break
        name, agent = str(uuid.UUID(int=work.random.getrandbits(128))), f"agent{number % 10}"
        length = calls or min(5 + int(work.random.lognormvariate(4.3, 0.9)), 900)
        steps = work.session(length, paging=number % 100 == 99)
        records = (claude if store == "claude" else openclaw)(name, steps, time.time() - 86_400 - 8 * length)
        if store == "sqlite":
            written += _insert(home / f".openclaw/agents/{agent}/agent/openclaw-agent.sqlite", name, records)
            continue
        folder = home / (
            f".claude/projects/{agent}" if store == "claude" else f".openclaw/agents/{agent}/sessions"
        )
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / f"{name}.jsonl").open("wb") as file:
            written += sum(map(file.write, records))
    done.touch()
    return home


def _insert(path: Path, session: str, records: Iterator[bytes]) -> int:
    path.parent.mkdir(parents=True, exist_ok=True)
    written = 0
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(SCHEMA)
        for seq, data in enumerate(records):
            body = (
                (None, zstandard.compress(data), len(data))
                if len(data) > 1024
                else (data.decode(), None, None)
            )
            db.execute("INSERT INTO transcript_events VALUES (?, ?, ?, 0, ?, ?, NULL)", (session, seq, *body))
            written += len(data)
    return written


@contextmanager
def writer(store: str, state_dir: Path) -> Iterator[Callable[[Script], object]]:
    """Saves a script's new records as a running OpenClaw would, which keeps its database open."""
    if store == "JSONL":
        yield lambda script: script.write(state_dir)
        return
    with closing(sqlite3.connect(Script("idle").play("done").store(state_dir))) as db:
        db.execute("SELECT count(*) FROM transcript_events").fetchall()
        yield lambda script: script.store(state_dir)
