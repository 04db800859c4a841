"""Finding transcripts. Names and places only pick the candidates; `recognise` reads what each one is."""

import os
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import msgspec

from sessionguard.errors import UserError
from sessionguard.hosts.base import Head, Host, Identity, Probe
from sessionguard.hosts.registry import HOST_NAMES, host, host_module
from sessionguard.sources.base import SourceError, Transcript, each_record, file_transcript
from sessionguard.sources.jsontext import is_blank

_LIVE = re.compile(r"(?i).*\.jsonl|session-.*\.json")
_ARCHIVE = re.compile(r".*\.jsonl\.(?:(?:reset|deleted)\..*|zst)(?<!\.stage)(?<!\.tmp)")
_SIDE_FILE = re.compile(r"\.(?:trajectory|checkpoint)\.|\A\._")
_DATABASES = (".sqlite", ".sqlite3", ".db")
_SKIPPED_FOLDERS = frozenset(("node_modules", ".git", "__pycache__", ".venv", "tool-results", "codex-home"))
_HEAD_RECORDS = (6, 200)
_HEAD_BYTES = 2**22

_probe = msgspec.json.Decoder(Probe).decode


class NotATranscript(Exception):
    """Empty so far, or some other kind of file. The message is empty where that is no news."""


@dataclass
class Found:
    roots: list[Path] = field(default_factory=list)
    transcripts: list[Transcript] = field(default_factory=list)
    databases: list[Path] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)
    """Every folder that was listed."""
    links: list[Path] = field(default_factory=list)
    """Those that a symbolic link led to, which the events of the folder above do not cover."""
    problems: list[str] = field(default_factory=list)
    """What could not be listed or opened."""
    notices: list[str] = field(default_factory=list)

    def problem_places(self) -> list[str]:
        return [problem.partition(": ")[0] for problem in self.problems]

    def lacks(self, key: str) -> bool:
        """Of a transcript that was not found: it is gone, and not merely in a place that could not be read."""
        return not key.startswith(tuple(self.problem_places()))


def discover(paths: list[Path], archives: bool = False) -> Found:
    """With no paths, every host's default places."""
    found = Found()
    found.roots = resolve_roots(paths, found.notices.append) or default_roots()
    scan(found, archives)
    return found


def resolve_roots(paths: list[Path], notify: Callable[[str], None]) -> list[Path]:
    return [_root(path, notify) for path in paths]


def default_roots() -> list[Path]:
    return [root for name in HOST_NAMES for root in host_module(name, "places").roots()]


def entrances(roots: list[Path]) -> list[Path]:
    """The tops of the folders that hold transcripts, even those still to come. A host's other files lie elsewhere."""
    folders = [_real(root) for root in roots if os.path.isdir(root)]
    return [_real(part) for folder in folders for part in _parts(folder) or [folder]]


def scan(found: Found, archives: bool = False) -> None:
    visited: set[Path] = set()
    for root in map(_real, found.roots):
        if os.path.isdir(root):
            _walk(root, found, archives, visited)
        else:
            add_file(root, found, owner_of(root.parent))
    found.transcripts = list({transcript.key: transcript for transcript in found.transcripts}.values())


def _root(path: Path, notify: Callable[[str], None]) -> Path:
    path = path.expanduser().absolute()
    for name in HOST_NAMES:
        if meant := host(name).stand_in(path):
            notify(f"{path} stands for every agent's sessions, so all of {meant} is covered")
            return meant
    if path.exists():
        return path
    folders = sorted({str(transcript.path.parent) for transcript in discover([]).transcripts})
    hint = (
        f"Sessions were found in: {', '.join(folders[:8])}"
        if folders
        else "No sessions were found in the usual places"
    )
    raise UserError(f"{path} does not exist. {hint}.")


def _real(path: Path) -> Path:
    """Unlike `Path.resolve`, this bears a loop of links."""
    return Path(os.path.realpath(path))


def problem_with(place: object, error: Exception) -> str:
    """Why something was not read, or nothing if that is no news. Our own errors may quote a transcript, so are not."""
    if isinstance(error, NotATranscript | SourceError | OSError):
        reason = getattr(error, "strerror", None) or str(error)
    else:
        import traceback

        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(frame.filename).name}:{frame.lineno}"
        reason = f"a bug in sessionguard ({type(error).__name__} at {where}). Please report it"
    return f"{place}: {reason}".encode(errors="backslashreplace").decode() if reason else ""


def owner_of(folder: Path) -> str:
    return next((name for name in HOST_NAMES if host(name).owns(folder)), "")


def is_candidate(name: str, archives: bool = False) -> bool:
    if _LIVE.fullmatch(name) or (archives and _ARCHIVE.fullmatch(name)):
        return not _SIDE_FILE.search(name)
    return name.endswith(_DATABASES) and any(host(each).is_database(name) for each in HOST_NAMES)


def _parts(folder: Path) -> list[Path] | None:
    return next(filter(None, (host(name).folders(folder) for name in HOST_NAMES)), None)


def _walk(top: Path, found: Found, archives: bool, visited: set[Path]) -> None:
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if folder in visited:
            continue
        visited.add(folder)
        if parts := _parts(folder):
            waiting += [_followed(part, found) for part in parts if _may_be_folder(part)]
            continue
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            found.problems.append(problem_with(folder, error))
            continue
        found.folders.append(folder)
        owner = owner_of(folder)
        for entry in entries:
            if is_candidate(entry.name, archives):
                add_file(folder / entry.name, found, owner)
            elif entry.name not in _SKIPPED_FOLDERS and _may_be_folder(entry):
                waiting.append(_followed(folder / entry.name, found))


def _may_be_folder(entry: Path | os.DirEntry[str]) -> bool:
    """One that we may not look at is tried, so that it is reported."""
    try:
        return entry.is_dir()
    except OSError as error:
        return isinstance(error, PermissionError)


def _followed(folder: Path, found: Found) -> Path:
    if os.path.islink(folder):
        found.links.append(folder := _real(folder))
    return folder


def add_file(path: Path, found: Found, owner: str) -> None:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise SourceError("not a regular file")
        if path.name.endswith(_DATABASES):
            # One that a user names by hand may have been renamed.
            name = next((name for name in HOST_NAMES if host(name).is_database(path.name)), HOST_NAMES[0])
            found.databases.append(path)
            found.transcripts += list(host(name).sessions_in(path, found.notices))
        else:
            found.transcripts.append(file_transcript(path, owner, status))
    except (FileNotFoundError, NotADirectoryError):
        return
    except (OSError, SourceError) as error:
        found.problems.append(problem_with(path, error))


def recognise(transcript: Transcript, final: bool) -> Identity:
    """By the host whose format the first records have; failing that, by the host whose folder this is."""
    placed = host(transcript.host) if transcript.host else None
    head, read_any = Head([], []), False
    try:
        records = each_record((placed or Host()).source(transcript), final)
        for wanted in _HEAD_RECORDS:
            for data in islice(records, wanted):
                read_any |= not is_blank(data)
                _add_record(head, data)
            if any(probe.traceSchema for probe in head.probes):
                raise NotATranscript
            for name in sorted(HOST_NAMES, key=lambda name: name != transcript.host):
                if host(name).recognises(transcript, head):
                    return host(name).identify(transcript, head)
    except SourceError:
        if not placed:
            raise
        read_any = True
    if not read_any:
        raise NotATranscript
    if not placed:
        raise NotATranscript("not in a format that sessionguard knows")
    return placed.identify(transcript, head)


def _add_record(head: Head, data: bytes) -> None:
    if sum(map(len, head.data)) < _HEAD_BYTES:
        try:
            head.probes.append(_probe(data))
            head.data.append(data)
        except (ValueError, RecursionError):
            return
