"""Turning a tool call into a `Call`. Tools are told apart by the ordinary words in their names and arguments."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

import msgspec
from xxhash import xxh3_64_intdigest as digest

from sessionguard.core import shell
from sessionguard.core.events import Call, Kind
from sessionguard.core.templates import is_code, is_data, is_item, is_prose, is_source, template_of
from sessionguard.core.text import excerpt

# The first row that shares a word with the name decides.
_WORDS: tuple[tuple[Kind, str], ...] = (
    ("plan", "todo todos plan think thinking scratchpad taskcreate taskupdate tasklist taskget"),
    ("ask", "ask question questions clarify yield exitplanmode userinput"),
    ("wait", "wait poll sleep stdin bashoutput taskoutput"),
    ("step", "debug debugger gdb lldb pdb step sendkeys"),
    ("other", "browser playwright puppeteer chrome computer"),
    ("fetch", "sendrequest"),
    ("spawn", "spawn subagent delegate"),
    ("send", "send notify reply sms tweet postmessage"),
    ("edit", "edit editor write patch replace insert append"),
    ("search", "grep glob ls lsp listdirectory"),
    ("read", "read cat readfile viewfile openfile"),
    ("fetch", "webfetch curl"),
)
_WHOLE_NAMES: dict[str, Kind] = {
    "task": "spawn",
    "agent": "spawn",
    "message": "send",
    "find": "search",
    "view": "read",
}
_SHELL_WORDS = frozenset(("bash", "shell", "exec", "terminal", "sh", "powershell", "command"))
_VERB_KEYS = ("action", "command", "operation", "op", "method", "kind", "type", "mode")
_ITEM_KEYS = ("url", "page", "offset", *_VERB_KEYS)
_PATH_KEYS = (
    "path",
    "file_path",
    "filePath",
    "filepath",
    "file",
    "filename",
    "absolute_path",
    "notebook_path",
)
_RECIPIENT_KEYS = ("to", "target", "recipient", "chat_id", "chatId", "channel", "channel_id", "sessionKey")
_PLACE_KEYS = frozenset(("city", "country", "location", "address", "origin", "destination"))
_SOUGHT_KEY = r"\Aq\Z|query|pattern|regex|search|term|keyword|symbol|class|method|func|module|path|dir|folder"
_REMARK_KEYS = frozenset(("description", "timeout", "timeout_ms", "yield_time_ms", "max_output_tokens"))
_ACTIONS: dict[str, Kind] = {
    **dict.fromkeys(("poll", "log", "wait"), "wait"),
    **dict.fromkeys(("send-keys", "submit", "paste"), "step"),
    **dict.fromkeys(("view", "read"), "read"),
}
_DEPTH = 4
_LONGEST_TEXT = 2**18

_canonical = msgspec.json.Encoder(order="sorted").encode


def make_call(call_id: str, tool: str, arguments: object) -> Call:
    args: dict[str, Any] = arguments if isinstance(arguments, dict) else {"input": arguments}
    kind, runs_commands = _tool_kind(tool)
    if runs_commands and (command := _abridged(_command(args))):
        kind, template, pause = shell.classify(command[: shell.HEAD])
        exact = digest(command.encode())
        alike = digest((template + command[shell.HEAD :]).encode()) if template else exact
        return Call(call_id, tool, kind, exact, alike, command, True, pause)
    if not _REMARK_KEYS.isdisjoint(args) and kind != "other":
        args = {key: value for key, value in args.items() if key not in _REMARK_KEYS}
    exact = digest(_canonical((tool, args)))
    kind = _refine(kind, tool, args)
    template, text = "", _first(args, _PATH_KEYS) if kind in ("read", "edit") else ""
    if kind == "read" and not (
        text or any(isinstance(each, str) and _names_code(each) for each in args.values())
    ):
        kind = "other"
    if kind == "read" and is_item(text):
        template = template_of(text[: shell.HEAD], names=False)
        text += "".join(f" {value}" for value in args.values() if re.fullmatch(r"\d[\d-]{0,20}", str(value)))
    elif kind == "edit" and not text:
        patched = re.search(r"\*\*\* \w+ File: ([^\n\\]{1,300})", str(args.get("input", ""))[: shell.HEAD])
        text = patched[1] if patched else ""
    elif kind in ("fetch", "other", "send"):
        template = _shape(args, _DEPTH)
        text = _first(args, _RECIPIENT_KEYS if kind == "send" else _ITEM_KEYS)
        if ":click" in template and kind == "other":
            text = "click"
    return Call(
        call_id, tool, kind, exact, digest(f"{tool} {template}".encode()) if template else exact, text
    )


@lru_cache(maxsize=512)
def _tool_kind(tool: str) -> tuple[Kind, bool]:
    name = tool[:200]
    parts = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition("__")[2]).lower())
    words = {*parts, "".join(parts), "".join(parts[-2:])}
    runs_commands = not _SHELL_WORDS.isdisjoint(words)
    if "exitplanmode" in words:
        return "ask", False
    if name.lower() in _WHOLE_NAMES:
        return _WHOLE_NAMES[name.lower()], False
    return next((kind for kind, row in _WORDS if not words.isdisjoint(row.split())), "other"), runs_commands


def _abridged(text: str) -> str:
    """With one emoji in it, each copy of a text takes four bytes a character. Its digest stands for the rest."""
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} {digest(text.encode())}"


def _command(args: dict[str, Any]) -> str:
    command = args.get("command") or args.get("cmd")
    if isinstance(command, list):
        words = [str(word) for word in command]
        return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)
    return command if isinstance(command, str) else ""


def _refine(kind: Kind, tool: str, args: dict[str, Any]) -> Kind:
    """One tool can do several things, and says which in an argument."""
    verb = args.get("action") or args.get("command")
    if kind == "wait":
        return "step" if args.get("chars") else kind
    if not isinstance(verb, str):
        return "read" if kind == "other" and _asks_for_lines(args) else kind
    if kind == "send":
        return kind if "send" in verb.lower() or "reply" in verb.lower() else "other"
    if tool == "process":
        return _ACTIONS.get(verb, "step")
    return _ACTIONS.get(verb, kind) if kind == "edit" or verb in ("poll", "wait") else kind


def _asks_for_lines(args: dict[str, Any]) -> bool:
    return any("line" in key.lower() for key in args) and any(is_source(str(each)) for each in args.values())


def _first(args: dict[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if key in args:
            return str(args[key])
    return ""


def _shape(value: object, depth: int, key: str = "") -> str:
    """Free text is kept, since a new sentence is a new thought. A lone word or number is an item."""
    if isinstance(value, str):
        value = _abridged(value)
        if key in _VERB_KEYS or "tool" in key or _names_code(value) or _quotes_source(value):
            return value
        if key in _PLACE_KEYS:
            return "#"
        if (
            value.startswith("http")
            or " " in value
            or "(" in value
            or (len(value) > 5 and not value.isascii())
        ):
            return template_of(value[: shell.HEAD], names=True) + value[shell.HEAD :]
        head = value[: shell.HEAD]
        return template_of(head, names=False) if _is_sought(key, head) else "#"
    if isinstance(value, dict) and depth:
        return (
            "{" + ",".join([f"{name}:{_shape(value[name], depth - 1, name)}" for name in sorted(value)]) + "}"
        )
    if isinstance(value, list) and depth:
        return "[" + ",".join(dict.fromkeys(_shape(item, depth - 1, key) for item in value[:100])) + "]"
    return "#"


def _is_sought(key: str, word: str) -> bool:
    """A search term, a folder or a name from a program: looking those up is finding one's way."""
    if (word.isalpha() and word.isupper()) or ("." in word and is_data(word)):
        return False
    return bool(
        re.search(_SOUGHT_KEY, key.lower()) and re.fullmatch(r"[^\d]+|\S*[a-z]{3}[_/.][a-z]{3}\S*", word)
    )


def _quotes_source(value: str) -> bool:
    return "(" in value and any(
        map(is_source, re.findall(r"""['"]([\w./-]{3,200})['"]""", value[: shell.HEAD]))
    )


def _names_code(value: str) -> bool:
    return "." in value and "://" not in value and " " not in value and is_code(value)


def edited_file(call: Call) -> str:
    """The file that an edit changes, as far as the call shows."""
    return next(iter(shell.code_files(call.text)), "") if call.shell else call.text


def saves_data(call: Call) -> bool:
    """An edit that may only note results down, which is part of a round and no new piece of work."""
    path = edited_file(call)
    return (is_data(path) or is_prose(path)) if path else call.shell


def revises(call: Call) -> bool:
    """An edit of a part of a file, as opposed to writing it or adding to it."""
    return bool(re.search(r"(?i)edit|replace|patch|\Ased|\Aperl", name_of(call)))


def points(call: Call) -> bool:
    """It clicks or taps something."""
    return bool(re.search(r"(?i)click|(?<![a-z])tap(?![a-z])", f"{call.tool} {call.text[:200]}"))


def name_of(call: Call) -> str:
    """The tool or program, with no arguments: safe to put in an alert."""
    return excerpt(shell.program_of(call.text[: shell.HEAD]) if call.shell else call.tool, 40)


def label_of(call: Call) -> str:
    """A few words by which the agent knows its own call."""
    if call.shell:
        return excerpt(shell.opening_words(call.text), 48)
    return excerpt(
        f"{call.tool} {call.text}" if call.kind == "other" and call.text.isalpha() else call.tool, 48
    )


def is_named(call: Call, patterns: list[str]) -> bool:
    names = (call.tool.lower(), name_of(call).lower())
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns for name in names)
