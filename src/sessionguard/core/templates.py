"""Blanking the part of an argument that names the item, so that page 3 and page 4 look alike."""

import re

_CODE = frozenset(
    """py pyi pyx js jsx mjs cjs ts tsx vue svelte go rs java kt kts scala c h cc cpp cxx hpp cs swift m mm rb php
    pl lua r jl dart ex exs erl hs ml clj zig sh bash zsh ps1 sql css scss less proto tf toml yaml yml ini cfg
    gradle cmake mk tex rst md mdx html htm j2 sol f90 f95 sv vhd asm nim elm fs vb groovy pas cu rkt scm lisp el
    lean tcl ipynb gd glsl astro graphql prisma nix bat""".split()  # noqa: SIM905
)
_DATA = frozenset(
    """json jsonl ndjson csv tsv xml txt text log out dat bin pdf doc docx xls xlsx ppt pptx odt ods rtf epub eml msg
    ics vcf srt vtt png jpg jpeg gif webp bmp tif tiff heic mp3 wav m4a mp4 mov zip gz parquet db sqlite har
    """.split()  # noqa: SIM905
)
_PAGES = ("html", "htm")
_LOCAL = ("localhost", "127.0.0.1")
_PROSE = ("md", "mdx", "rst")

_URL = r"(?P<site>https?://[^\s/?'\"]{1,200}+)(?P<path>[^\s?'\"]{0,2000}+)(?P<query>\?[^\s'\"]*+)?"
_OPTION = r"(?P<option>--[a-z][a-z_-]{0,40}+[= ])(?P<quote>['\"]?)[^\s'\"|;&<>-][^\s'\"|;&<>]*+(?P=quote)"
_FILE = r"(?P<stem>[\w-]{1,200}+)(?=\.(?P<suffix>[A-Za-z]\w{0,7})(?![\w.(]))"
_OPAQUE = r"(?=[A-Za-z_+=-]{0,64}+\d)[A-Za-z\d_+=-]{6,}+"
_ITEMS = re.compile(rf"(?<![\w-])(?:{_URL}|{_OPTION}|{_FILE}|{_OPAQUE})")
_NUMBERS = re.compile(r"\d[\da-f]*+(?:[.-][\da-f]++(?![g-z]))*+")
_NUMBERED_FOLDER = re.compile(r"(?<![^/])[^/\d]*+\d[^/]*")
_SCRAMBLED = re.compile(r"\d[A-Za-z]+\d|[a-z][A-Z]+\d|\d[a-z]*[A-Z]|(?:\A|[_=])[a-f\d-]{6,}\Z|\A[A-Z\d-]+\Z")


def _suffix(path: str) -> str:
    return path.rpartition(".")[2].lower()


def is_code(path: str) -> bool:
    """Source, settings or docs: a file that is worked on, as opposed to an item that is processed."""
    _, dot, suffix = path.rpartition(".")
    return not dot or "/" in suffix or suffix.lower() in _CODE


def is_data(path: str) -> bool:
    """An item that is processed. A file of a type that we do not know may be source, so it is none."""
    suffix = _suffix(path)
    return suffix in _DATA or suffix.isdigit()


def is_source(path: str) -> bool:
    """Surely code, wherever it is named: a web page or a word without an ending may be an item."""
    suffix = _suffix(path)
    return "." in path and suffix in _CODE and suffix not in _PAGES


def is_item(path: str) -> bool:
    """Data, or a numbered web page."""
    stem, _, suffix = path.rpartition(".")
    return stem[-1:].isdigit() if suffix.lower() in _PAGES else is_data(suffix)


def is_prose(path: str) -> bool:
    return _suffix(path) in _PROSE


def template_of(text: str, names: bool) -> str:
    """Numbers and ids are always blanked. With `names`, so are option values and the names of data files."""
    return _NUMBERS.sub("#", _ITEMS.sub(_blank if names else _blank_ids, text))


def _blank(match: re.Match[str]) -> str:
    if match["site"]:
        folder, _, name = match["path"].rstrip("/").rpartition("/")
        folder = _NUMBERED_FOLDER.sub("#", folder)
        query = re.sub(r"=[^&]*", "", match["query"]) if match["query"] else ""
        # On one's own server, a word names an endpoint under test.
        kept = is_source(name) or (name.isalpha() and match["site"].partition("//")[2].startswith(_LOCAL))
        return f"{match['site']}{folder}/{name if kept else '#'}{query}"
    if match["option"]:
        return match[0] if "." in match[0] and is_code(match[0].strip("'\"")) else match["option"] + "#"
    if match["stem"]:
        return match[0] if match["suffix"].lower() in _CODE else "#"
    return _blank_ids(match)


def _blank_ids(match: re.Match[str]) -> str:
    key, equals, value = match[0].rstrip("=").partition("=")
    if not _SCRAMBLED.search(value or key):
        return match[0]
    return f"{key}=#" if equals else "#"


def numbers_in(text: str) -> list[re.Match[str]]:
    return list(re.finditer(r"\d{1,15}", text))[:32]
