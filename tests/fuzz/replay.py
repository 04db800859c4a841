"""What must hold for any bytes at all."""

from functools import cache
from pathlib import Path

import msgspec

from sessionguard.config.settings import Config, Settings
from sessionguard.core.summary import Summary
from sessionguard.discovery import NotATranscript
from sessionguard.hosts.registry import HOST_NAMES, host
from sessionguard.pipeline import open_session, resume_session
from sessionguard.sources.base import SourceError, Transcript, each_record
from sessionguard.sources.files import open_file
from sessionguard.sources.jsontext import is_blank

SAMPLES = Path(__file__).parents[2] / "sample_sessions"
HOSTS = [host(name) for name in HOST_NAMES]


@cache
def _settings():
    return Settings(Config(), Path("config.toml"))


def seeds():
    """The first records of each sample session, by name. Long ones only slow the search."""
    found = {}
    for path in sorted(SAMPLES.rglob("*.jsonl*")):
        lines = [
            data
            for data in each_record(open_file(path), final=True)
            if not is_blank(data) and len(data) < 4000
        ]
        found[str(path.relative_to(SAMPLES))] = b"".join(lines[:30])
    return found


def replay_as_every_host(data, folder):
    """In each host's folder in turn: nothing raises, and the checkpoint and the summary can be read back."""
    path, summaries = folder / "session.jsonl", {}
    path.write_bytes(data)
    for owner in HOSTS:
        transcript = Transcript(path, host=owner.name)
        try:
            session = open_session(transcript, _settings(), final=True)
        except (NotATranscript, SourceError):
            continue
        if session.identity.host in summaries:
            continue
        session.advance(final=True, budget_bytes=len(data) // 2)
        session = resume_session(transcript, session.checkpoint(), _settings())
        session.advance(final=True)
        session.tick(session.state.last_at + 2000)
        resume_session(transcript, session.checkpoint(), _settings())
        msgspec.json.encode([each.public() for each in session.book.transitions])
        summaries[session.identity.host] = msgspec.json.decode(
            msgspec.json.encode(session.summary()), type=Summary
        )
    return summaries
