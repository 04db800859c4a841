"""Making untrusted text safe to show. Everything quoted from a transcript or a task file comes through here."""

import re

# Patterns stay strings until they are needed: most hook calls quote nothing.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_COLOURS = r"\x1b\[[0-9;]{0,40}m"
# A token can also follow an escaped line break or `=`, as in quoted JSON and URLs.
_START = r"(?:\b|(?<=\\[nrt])|(?<=%3[Dd])|(?<=%20))"
_CHINESE_NAME = "密码|密碼|密钥|秘钥|密鑰|金鑰|口令|令牌|授权码"
_SECRET_NAME = (
    r"(?:(?:pass(?:word|wd|phrase)|secret)(?:_\w{1,20})?|(?<![a-z])pass|pwd"
    r"|(?<!page)(?<!page[_-])(?<!next)(?<!next[_-])token(?:_value)?|(?:php|j)sess(?:ion)?id"
    rf"|(?:api|access|private|secret|auth|account)[ _-]?key|_key|credentials?|signature|{_CHINESE_NAME})"
)
# In prose nothing marks a value, so the name must be a whole word and the value must look the part.
_SPOKEN_NAME = r"(?<![a-z0-9_-])(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|secret)[ _-]?key)"
_STATE = r"(?:not|no|in|an?|the|invalid|incorrect|wrong|expired|missing|required|empty|valid|set|too)\b"
_MARGIN = 8192
"""Masked beyond each cut, so that a private key which spans the cut is still seen whole."""
_VALUE = r"""(?:\\?"[^"\n]{1,4096}"?|'[^'\n]{1,4096}'?|`[^`\n]{1,4096}`|[^\s"'&,;，。]+)"""
_SECRETS = (
    r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----.*?(?:-----END [A-Z ]{0,30}PRIVATE KEY-----|\Z)",
    r"""(?i)((?:authorization|cookie)\\?["']?\s{0,3}[:=]\s{0,3}\\?["']?)[^\n"']+""",
    r"(?i)(\bbearer\s|\bauthorization basic\s)[\w.~+/=-]{8,}",
    rf"(\s--cookie[ =]|\bcurl\b[^\n|;]{{0,200}}?\s-b ){_VALUE}",
    r"(://[^\s/:@]{0,200}:)[^\s/]{1,400}(?=@)",
    r"(://)[\w.~-]{20,400}(?=@)",
    r"(\b(?:redis-cli\b[^\n|;]{0,200}?\s-a|(?:docker|podman) login\b[^\n|;]{0,200}?\s-p) )\S+",
    r"((?:\s(?:-u|--user)[ =]|\bcurl\b[^\n|;]{0,200}?\s-u)['\"]?[^\s:]{1,200}:)[^\s'\"]+",
    r"(\b(?:mysql\w{0,8}|mariadb|sshpass)\b[^\n|;]{0,200}?\s-p ?)\S+",
    rf"""(?i)({_SECRET_NAME}\\?["'*`\]]{{0,2}}\s{{0,3}}(?:=>|:=|[:=：]|[是为][:：]?)(?:\*\*\s)?\s{{0,3}}){_VALUE}""",
    rf"(?i)({_SPOKEN_NAME}\sis:?\s)(?!{_STATE}){_VALUE}",
    rf"(?i)({_SPOKEN_NAME} (?:[a-z]{{1,12}}: )?|(?:{_CHINESE_NAME}) ?)(?=[!-~]{{0,40}}\d)[!-~]{{6,}}",
    rf"(?i)(<\w{{0,20}}{_SECRET_NAME}>)[^<\n]+(?=</)",
    rf"(?i)(--[\w-]{{0,30}}{_SECRET_NAME}\s){_VALUE}",
    r"(?i)([?&](?:key|sig|sign|auth)=)[^\s&\"']+",
    rf"(?a)(){_START}(?:sk|pk|rk|gh[opsur]|github_pat|glpat|xox[a-z]|xapp|hf|npm|pypi)[-_][\w-]{{16,}}",
    r"(?a)()\b(?:ya29\.[\w.-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}|(?:gsk_|xai-|whsec_|AKID)[0-9A-Za-z]{24,})",
    r"(?a)()\b(?:(?:AKIA|ASIA|LTAI)[0-9A-Za-z]{12,}|AIza[\w-]{30,}|eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*)",
    r"(?a)()(?<!\d)\d{8,10}:[\w-]{30,}",
    r"(/(?:bot/v2/hook|api/webhooks)/|hooks\.slack\.com/services/)[\w/-]+",
)


def mask(text: str) -> str:
    """Replace credentials with `***`."""
    # A short word, such as a tool's name, fits no pattern, and so need not wait for them to be compiled.
    if len(text) < 16 and text.isascii() and text.isidentifier():
        return text
    for pattern in _SECRETS:
        text = re.sub(pattern, r"\1***", text)
    return text


def printable(text: str) -> str:
    """Drop what could drive a terminal or reorder text. Line breaks and tabs stay."""
    if text.isprintable():
        return text
    return re.sub(f"{_COLOURS}|{_CONTROLS}", "", text)


def printable_json(text: str) -> str:
    """The same JSON value, with escapes for the controls that JSON lets through."""
    return text if text.isascii() else re.sub(_CONTROLS, lambda found: f"\\u{ord(found[0]):04x}", text)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def excerpt(text: str, limit: int = 120) -> str:
    """One masked, printable line of at most `limit` characters."""
    # Masking comes before the final cut, which could leave half a secret unrecognised.
    return clip(" ".join(mask(printable(text[: limit + 1024])).split()), limit)


def passage(text: str, limit: int) -> str:
    """Masked, printable lines. A long text keeps its start and its end, where requests and errors say most."""
    if len(text) > limit + 2 * _MARGIN:
        text = f"{text[: limit // 2 + _MARGIN]}\n{text[-limit // 2 - _MARGIN :]}"
    text = mask(printable(text)).strip()
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"


def file_name(name: str) -> str:
    """A name that stays one visible file inside its folder."""
    return re.sub(r"^\.|[^\w.@=+-]", "_", name)[:80] or "_"
