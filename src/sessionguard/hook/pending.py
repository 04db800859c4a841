"""The call that the hook is asked about. If the transcript lacks it, it is judged on a copy that is never saved."""

import time

from msgspec import structs

from sessionguard.config.settings import Settings
from sessionguard.core.events import Call, Event, Reply, Result
from sessionguard.core.state import SessionState
from sessionguard.hook.memory import HookMemory, Unwritten
from sessionguard.hosts.hooking import Request
from sessionguard.pipeline import Session, resume_session

_LAG_SECONDS = 30
"""A call that has not reached the transcript by now never will."""
_KEPT = 16


def find_pending(state: SessionState, request: Request) -> Call | None:
    calls, asked = state.turn.unanswered, request.call
    found = next((call for call in calls if asked.id and call.id == asked.id), None)
    if found is None and (request.nested or not asked.id):
        found = next((call for call in calls if call.exact == asked.exact), None)
    return found or (calls[0] if calls and request.nested else None)


def note_unwritten(memory: HookMemory, state: SessionState, request: Request) -> None:
    now, call = time.time(), structs.replace(request.call, text="")
    earlier = [each for each in memory.unwritten[-_KEPT:] if each.call.id != call.id]
    this = (
        Unwritten(call, now)
        if request.before
        else Unwritten(call, now, request.outcome, request.result_bytes)
    )
    memory.unwritten = [
        each
        for each in [*earlier, this]
        if each.call.id and state.recent_calls.get(each.call.id) != "" and now - each.at < _LAG_SECONDS
    ]


def view_with(
    session: Session, memory: HookMemory, request: Request, settings: Settings
) -> tuple[Session, Call]:
    """The session as it is with this call made, and the call as the session knows it."""
    state, asked = session.state, request.call
    pending = find_pending(state, request)
    if pending or not request.before or asked.id in state.recent_calls:
        return session, pending or asked
    events: list[Event] = []
    for each in memory.unwritten:
        call = each.call
        if call.id != asked.id:
            if call.id not in state.recent_calls:
                events.append(Reply(each.at, [call]))
            if each.outcome:
                # The hook is not shown what the model saw, so the result is taken to be new.
                body = call.id.encode().ljust(min(each.result_bytes, 100_000), b".")
                events.append(Result(each.at, call.id, each.outcome, body))
    view = resume_session(session.transcript, session.checkpoint(), settings)
    view.tracker.tell([*events, Reply(time.time(), [asked])])
    return view, asked
