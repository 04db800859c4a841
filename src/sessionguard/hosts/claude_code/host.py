import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from sessionguard.core.events import Activity
from sessionguard.hosts.base import Head, Host, Identity
from sessionguard.hosts.cached import until_changed
from sessionguard.hosts.claude_code import places
from sessionguard.hosts.claude_code.reader import ClaudeReader
from sessionguard.hosts.lookup import lookup
from sessionguard.sources.base import SourceError, Transcript
from sessionguard.sources.files import tail

_SIDE_FILE = "subagents/model-calls/calls.jsonl.record"
_SIDE_FILE_TAIL_BYTES = 2**19
_OPENING_TYPES = ("summary", "file-history-snapshot", "queue-operation")


class _SideRow(msgspec.Struct):
    attachment: Any = None


@until_changed
def _compactions(path: Path) -> Activity:
    """A compaction that is running or has failed shows only in this side file."""
    running, failed = False, 0
    try:
        for line in tail(path, _SIDE_FILE_TAIL_BYTES):
            if b'"model_call"' in line and line.startswith(b"{"):
                call = msgspec.json.decode(line, type=_SideRow).attachment
                if lookup(call, "source") == "compact":
                    came = lookup(call, "came")
                    running = not came
                    if came and not lookup(came, "isAborted"):
                        failed = 0 if lookup(came, "isAnswered") else failed + 1
    except (SourceError, ValueError):
        pass  # its last line is still being written
    return Activity("compacting" if running else "unknown", failed)


@lru_cache(maxsize=64)
def _project(folder: Path) -> Path | None:
    return next((place for place in (folder, *folder.parents[:4]) if place.parent.name == "projects"), None)


class ClaudeCode(Host):
    name = "claude-code"
    fresh_start = "`/clear`"
    reader = ClaudeReader

    def recognises(self, transcript: Transcript, head: Head) -> bool:
        return any(
            probe.type in _OPENING_TYPES
            or (probe.type and probe.sessionId)
            or (probe.type in ("user", "assistant") and probe.message)
            for probe in head.probes
        )

    def identify(self, transcript: Transcript, head: Head) -> Identity:
        path, project = transcript.path, _project(transcript.path.parent)
        stated = next((str(probe.sessionId) for probe in head.probes if probe.sessionId), "")
        subagent = path.stem.startswith("agent-")
        # A resumed file can open with rows of the session that it came from, so its own name counts first.
        named = subagent or re.fullmatch(r"[\da-f-]{36}", path.stem) or project
        return Identity(
            id=path.stem if named else stated or path.stem,
            host=self.name,
            store=self.name,
            agent=project.name.strip("-") if project else self.name,
            parent=stated if subagent else "",
            may_be_fork=True,
        )

    def activity(self, transcript: Transcript, in_the_past: bool) -> Activity:
        return _compactions(transcript.path.with_suffix("") / _SIDE_FILE) or Activity()

    def folders(self, folder: Path) -> list[Path] | None:
        return [folder / "projects"] if folder.name == ".claude" or folder == places.home() else None

    def owns(self, folder: Path) -> bool:
        project = _project(folder)
        at_home = project and (project.parent.parent.name == ".claude" or project.parent in places.roots())
        return bool(at_home) and (folder == project or folder.name == "subagents")


HOST = ClaudeCode()
