"""What a shell command is for, and what stays of it when its item changes. Guesses from the text; nothing is run."""

import re
from functools import lru_cache

from sessionguard.core.events import Kind
from sessionguard.core.templates import is_code, is_source, template_of

HEAD = 2000
"""Only this much of a command is looked at, so that a huge one costs no more than a long one."""

_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("cat", "head", "tail", "sed", "nl", "less", "more", "awk", "bat", "type", "wc"), "read"),
    **dict.fromkeys(("Get-Content", "open", "goto", "view", "objdump", "xxd", "hexdump", "od"), "read"),
    **dict.fromkeys(
        ("grep", "egrep", "rg", "ag", "find", "fd", "ls", "tree", "which", "test", "["), "search"
    ),
    **dict.fromkeys(("patch", "apply_patch", "tee", "ed", "edit"), "edit"),
    **dict.fromkeys(("gdb", "lldb", "pdb", "jdb", "dlv"), "step"),
    **dict.fromkeys(("sleep", "wait"), "wait"),
}
_GIT_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("log", "show", "diff", "blame", "grep"), "search"),
    "bisect": "step",
}
_GIT_OPTIONS = r"\A(?:-[Cc] \S+ +|--\S+ +)+"
_INTERPRETERS = r"(?:python[\d.]*|node|bash|sh|zsh|ruby|perl|php|deno|bun)"

# Whatever only sets the scene for the program that does the work.
_LEAD = re.compile(
    r"""(?:\s+|\(|\#.*\n|(?:cd|export|source|set|sleep)\s[^;&|\n]*(?:&&|;|\n)(?=\s*\S)"""
    r"""|\w+=(?:"[^"]*"|'[^']*'|[^\s(;]*)[\s;]|&&|(?:sudo|time|env|nohup|timeout\s+\S+)\s)*+([^\s;&|<>)]*) *(\S*)"""
)
_WRITES = re.compile(r"""\A[^\n|;&]*?(?:\s-[a-z]*i\b|(?<![\d&])>>?\s*(?!/dev/|&)([^\s<>]))""")
_READS = re.compile(r"[ ;|&(\"'](?:cat|sed|head|tail|nl|awk|grep|rg|Get-Content) ([^|;&>\n]{1,300}+)")
_CHECKS = re.compile(
    r"(?<![\w./-])(?:make|build|check|test|lint|fmt|format|vet|compile|tsc|pytest|jest|vitest|mypy|ruff|black"
    r"|prettier|eslint|gcc|javac|mvn|git status)(?![\w./-])[^;&]*(?:&1[^;&]*)?\Z"
)
_PROBES = r"(?:\A|[|;&] *)(?:[efp]?grep|rg|which|command -v|test|\[) [^|;&]*(?:&1)?\Z"
_TESTS = r"(?:\A|\s)(?:\S*/)?(?:py|vi|run|unit)?tests?(?:\.py|\.sh)?\s"
_SLEEP = re.compile(r"\bsleep\s+(\d{1,9}(?:\.\d+)?)([mh]?)")
_PATH = re.compile(r"[\w./~-]{1,300}+")


@lru_cache(maxsize=1024)
def classify(head: str) -> tuple[Kind, str, float]:
    """From a command's `HEAD`: its kind, its template and how long it sleeps. With no template it is one of a kind."""
    lead = _LEAD.match(head)
    assert lead
    program = lead[1].rpartition("/")[2]
    kind = _KINDS.get(program) or _kind_by_words(lead)
    pause = _pause_seconds(head) if "sleep" in head else 0
    if kind == "search":
        return kind, "", pause
    if program in ("cat", "sed", "perl", "echo", "printf") and _WRITES.match(head[lead.start(1) :]):
        kind = "edit"
    elif kind == "run" and "send-keys" in head:
        kind = "step"
    if kind in ("edit", "step") or (kind == "read" and code_files(head)):
        return kind, "", pause
    if (
        kind == "run"
        and ("<<" in head or " -c " in head or " -e " in head)
        and code_files(head[lead.end() :])
    ):
        # An inline program that names a source file is looking at it or changing it.
        return ("edit" if "write" in head else kind), "", pause
    # Behind ssh, a container or a heading, too.
    if (
        kind == "run"
        and (reads := _READS.findall(head))
        and any(map(is_source, _PATH.findall(" ".join(reads))))
    ):
        return kind, "", pause
    return kind, template_of(head, names=kind == "run" and not _runs_tests(head)), pause


def _kind_by_words(lead: re.Match[str]) -> Kind:
    program, argument = lead.groups()
    if program.endswith("git"):
        if argument.startswith("-"):
            argument = re.sub(_GIT_OPTIONS, "", lead.string[lead.start(2) :]).partition(" ")[0]
        return _GIT_KINDS.get(argument, "run")
    # Some agents get their file tools as commands, with names that say what they do.
    if program.endswith("editor"):
        return "read" if argument == "view" else "edit"
    return "search" if program.startswith(("search_", "find_")) and "." not in program else "run"


def _runs_tests(command: str) -> bool:
    """Then its options pick a part of the project, not an item."""
    return "test" in command and bool(re.search(_TESTS, command))


def is_check(command: str) -> bool:
    """It ends by building, testing or linting, and so says the same for as long as all is well."""
    return bool(_CHECKS.search(command[-HEAD:]))


def is_probe(command: str) -> bool:
    """It ends with a program that exits 1 to say no."""
    return bool(re.search(_PROBES, command[-HEAD:]))


def code_files(command: str) -> list[str]:
    return [
        word for word in _PATH.findall(command[:HEAD]) if "." in word.rpartition("/")[2] and is_code(word)
    ]


def _pause_seconds(command: str) -> float:
    return sum(float(number) * {"": 1, "m": 60, "h": 3600}[unit] for number, unit in _SLEEP.findall(command))


@lru_cache(maxsize=64)
def program_of(command: str) -> str:
    """The name that a person would call it by: `adb`, or `parse.py` rather than `python3`."""
    lead = _LEAD.match(command[:HEAD])
    assert lead
    first, second = (word.strip("'\"").rpartition("/")[2] for word in lead.groups())
    name = second if re.fullmatch(_INTERPRETERS, first) and "." in second and is_code(second) else first
    return name if re.fullmatch(r"[\w.+-]{1,40}", name) else "shell"


def opening_words(command: str) -> str:
    """The program with its subcommands, such as `adb shell input swipe`."""
    lead = _LEAD.match(command[:HEAD])
    assert lead
    words = re.match(r"\S*(?: +[A-Za-z][\w.-]*(?= |$)){0,3}", command[lead.start(1) : HEAD])
    return words[0] if words else ""
