"""Reading a TOML file into a typed value, with errors that name the file, the key and the nearest valid one."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli

from sessionguard.errors import UserError, suggest

T = TypeVar("T")

_KEYWORD_KEYS = ("language", "mode", "type", "min_level")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomli.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, tomli.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from None


def convert(data: dict[str, Any], shape: type[T], path: Path) -> T:
    """`shape` is a Struct that forbids unknown fields. A ValueError in its `__post_init__` is reported too."""
    data = _in_any_case(data)
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$")
        key = where.strip(".`")
        if wrong := re.match(r"Object contains unknown field `(.*)`", problem):
            hint = suggest(wrong[1], _names(shape, key, data))
            raise UserError(f"{path}: unknown key `{f'{key}.{wrong[1]}'.lstrip('.')}`. {hint}") from None
        if wrong := re.match(r"Invalid (?:enum )?value '(.*)'", problem):
            problem += f". {suggest(wrong[1], _names(shape, key, data))}"
        raise UserError(f"{path}: `{key}`: {problem}" if key else f"{path}: {problem}") from None


def _in_any_case(table: dict[str, Any]) -> dict[str, Any]:
    """At the top and in `[[...]]` lists. Other tables can hold the user's own keys, such as headers."""
    tidy = {}
    for key, value in table.items():
        if isinstance(value, list):
            value = [_in_any_case(each) if isinstance(each, dict) else each for each in value]
        tidy[key] = value.lower() if key in _KEYWORD_KEYS and isinstance(value, str) else value
    return tidy


def _names(shape: type, key: str, data: Any) -> list[str]:
    """The keys or values that are valid at a place such as `notifiers[0].type`."""
    from msgspec import inspect

    info: Any = inspect.type_info(shape)
    for step in re.findall(r"\[[^]]*]|[^.[]+", key):
        if isinstance(info, inspect.UnionType):
            return [option.tag for option in info.types if hasattr(option, "tag")]
        if step == "[...]":
            info, data = info.value_type, {}
        elif step.startswith("["):
            info, data = info.item_type, data[int(step[1:-1])]
        else:
            info, data = next(f.type for f in info.fields if f.encode_name == step), data.get(step, {})
        for option in getattr(info, "types", ()):
            tag_field = getattr(option, "tag_field", None)
            if isinstance(option, inspect.LiteralType) or (tag_field and data.get(tag_field) == option.tag):
                info = option
    return [field.encode_name for field in getattr(info, "fields", ())] or list(getattr(info, "values", ()))
