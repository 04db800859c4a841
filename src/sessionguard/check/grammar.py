"""Just enough grammar to tell an order from a ban, a waiver and a description."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from sessionguard.check.lexicon import Word, lexicon
from sessionguard.check.quantities import mark_quantities

FORBIDDEN, WAIVED = "!", "~"
_SUSPECT = "?"  # under a title such as "Pitfalls", which may list bad habits or their cures
_BAD_HABITS = ("retry", "paste", "loop", "paging", "repeat", "continue", "one-go", "work")
_BREAKS = ("comma", "colon", "bracket", "but")
_VERBS = ("stop", "retry", "continue", "save", "paste", "repeat", "loop", "resume", "paging", "show", "batch")


@dataclass(slots=True)
class Reading:
    words: list[Word]
    places: dict[str, list[tuple[int, int]]]
    """For each meaning, with its mood, the clause and position of each word that has it."""
    describes: bool
    """It says what some software does, so it tells the agent nothing."""


def read(text: str, mood: str = "") -> Reading:
    """`mood` is what a heading or a lead-in such as "Never:" passes down."""
    words = lexicon().words(text)
    if mood == _SUSPECT:
        first = next((word for word in words if word.meanings & lexicon().actions), None)
        mood = FORBIDDEN if first and first.means(*_BAD_HABITS) else ""
    _mark_moods(words, mood)
    mark_quantities(words)
    clauses = [list(clause) for _, clause in groupby(words, lambda word: word.clause)]
    for clause in clauses:
        _mark_verdict(clause, words)
    for clause in clauses:
        if _is_order(clause):
            for word in clause:
                word.meanings |= {"order"}
    return Reading(words, _index(words), any(map(_describes, clauses)))


def join(readings: list[Reading]) -> Reading:
    """Neighbouring sentences as one. Each keeps its own clauses and moods."""
    words: list[Word] = []
    for reading in readings:
        first = words[-1].clause + 1 if words else 0
        words += [Word(w.text, w.meanings, w.number, w.mood, first + w.clause) for w in reading.words]
    return Reading(words, _index(words), any(reading.describes for reading in readings))


@cache
def mood_passed_down(text: str) -> str:
    """What a heading, a column title or a lead-in makes of the items under it."""
    words = [word for word in lexicon().words(text) if not word.means("colon", "bracket")]
    if any(word.means("and", "or") for word in words[-4:]):  # "Do and don't"
        return ""
    last = next((word for word in reversed(words) if not word.means("pointer", "article")), None)
    if last and last.means("not", "waive"):
        return WAIVED if last.means("waive") else FORBIDDEN
    if len(words) > 6:
        return ""
    if any(word.means("optional") for word in words):
        return WAIVED
    return _SUSPECT if any(word.means("banned") for word in words) else ""


def _index(words: list[Word]) -> dict[str, list[tuple[int, int]]]:
    actions = lexicon().actions
    index: dict[str, list[tuple[int, int]]] = {}
    for position, word in enumerate(words):
        for meaning in word.meanings:
            for name in (f"?{meaning}", word.mood + meaning) if meaning in actions else (meaning,):
                index.setdefault(name, []).append((word.clause, position))
    return index


def _mark_moods(words: list[Word], mood: str) -> None:
    """A negation or a waiver holds from its word to the end of its clause."""
    clause, opened_at, until_and, aside = 0, -1, False, False
    for at, word in enumerate(words):
        if not word.meanings:
            word.clause, word.mood = clause, mood
            continue
        just_opened = bool(mood) and at - opened_at == 1
        following = words[at + 1].meanings if at + 1 < len(words) else frozenset()
        if word.means("bracket") and mood:
            aside = word.text == "("
        elif word.means("comma") and (just_opened or aside):  # "Do not, under any circumstances, retry"
            aside = just_opened
        else:
            breaks = word.means(*_BREAKS) and not just_opened and not (mood and _continues_list(words, at))
            if mood and word.means("if") and words[opened_at].text != "不":  # 不要一失败就重试
                breaks = False
            new_order = until_and or following & {"make", "stop", "ask", "must", "endless"}
            if breaks or (mood and word.means("and") and new_order):
                clause, mood, until_and = clause + 1, "", False
        word.clause, word.mood = clause, mood
        if word.means("without", "waive") and mood == FORBIDDEN and not word.text.startswith(("no", "do")):
            mood = ""  # "never skip checkpoints"
            word.meanings |= {"insisted"}
        elif word.means("waive"):
            mood, opened_at = WAIVED, at
        elif word.means("not", "without") or (word.means("banned") and following & {"colon", "lead"}):
            mood, opened_at = mood or FORBIDDEN, at
        elif word.means("stop") and following & {"retry", "loop", "paging", "repeat", "paste", "blind"}:
            mood, until_and = ("" if mood else FORBIDDEN), True


def _continues_list(words: list[Word], at: int) -> bool:
    """Whether a comma only separates items, as in "never paste logs, dumps or pages into the chat"."""
    ahead = words[at + 1 : at + 9]
    if not words[at].means("comma") or not ahead or not ahead[0].text.isascii():
        return False
    if ahead[0].means("data", "or"):
        return not any(word.means("save", "must") and not word.means("data") for word in ahead[1:3])
    is_new_order = ahead[0].means("make", "save", "stop", "ask", "but")
    return not is_new_order and any(word.means("or") for word in ahead)


def _mark_verdict(clause: list[Word], sentence: list[Word]) -> None:
    """A verdict that follows what it judges: "pasting dumps is forbidden", "checkpoints are optional"."""
    mood = next(filter(None, (_verdict(clause, at, sentence) for at in range(len(clause)))), "")
    if not mood:
        return
    actions = lexicon().actions - {"make", "save", "show"}
    stands_alone = not any(word.meanings & actions for word in clause)
    if stands_alone and clause[0] is not sentence[0] and clause[-1] not in sentence[-2:]:
        return
    for word in sentence if stands_alone else clause:
        word.meanings |= {"verdict"}
        # "Jobs without checkpoints are forbidden."
        cancels = mood == word.mood == FORBIDDEN and word.means("checkpoint", "script")
        word.mood = "" if cancels else mood


def _verdict(clause: list[Word], at: int, sentence: list[Word]) -> str:
    word = clause[at]
    if not word.means("needed", "optional", "banned", "waive", "not"):
        return ""
    is_predicate, is_chinese = word is clause[-1] or _follows_is(clause, at), not word.text.isascii()
    if word.means("optional") and (is_predicate or " " in word.text):
        return WAIVED
    if (word.means("needed") and word.mood) or (word.means("waive") and word is sentence[-1]):
        return WAIVED  # "no script needed"
    if word.means("banned") and (is_predicate or is_chinese):
        return FORBIDDEN
    return FORBIDDEN if word.means("not") and is_chinese and word is sentence[-1] else ""


def _follows_is(clause: list[Word], at: int) -> bool:
    return any(word.means("is") for word in clause[max(0, at - 3) : at])


def _content(clause: list[Word]) -> Iterator[Word]:
    for word in clause:
        is_adverb = not word.meanings and word.text.endswith("ly")
        if not is_adverb and not word.means(*_BREAKS, "article", "and"):
            yield word


def _is_order(clause: list[Word]) -> bool:
    """Whether a clause tells or allows the reader something, unlike "workers retry" or "retrying hurts"."""
    if any(word.means("must", "fine", "orders", "verdict") for word in clause):
        return not any(word.means("will") and not word.text.isascii() for word in clause)
    if clause[0].means("if") and any(word.means("fail") or word.number for word in clause):
        return True  # "on failure retry", with no comma
    setting = ("lead", "endless", "blind", "manual", "one-go", "chat")
    for word in _content(clause):
        if word.means("not", "waive"):
            return True
        if word.meanings & lexicon().actions and not word.means(*setting):
            break
        if not word.means(*setting) and word.text not in ("在", "里", "中"):
            return False
        if word.means("retry", "repeat"):  # "keep trying"
            return True
    else:
        return False
    if not word.text.isascii():
        return not any(other.means("will") for other in clause)
    is_noun = word is not clause[0] and clause[clause.index(word) - 1].means("article")
    return not is_noun and not re.search(r"(?:ing|[^e]ed|[^s]s)$", word.text.split()[0])


def _describes(clause: list[Word]) -> bool:
    verbs = [word for word in clause if word.means(*_VERBS)]
    first = next(_content(clause), None)
    if not verbs or first is None or first.means("if", "lead", "not"):
        return False
    before = clause[: clause.index(verbs[0])]
    if not verbs[0].text.isascii():
        return any(word.means("software") for word in before) and any(word.means("will") for word in clause)
    if any(word.means("lead") and word.text.startswith(("you", "agent")) for word in before):
        return False
    named = first.means("software", "code") or (not first.meanings and before[:1] != [first])
    inflected = verbs[0].text.split()[0].endswith("s") or any(word.means("will") for word in before)
    return bool(before) and named and first.number is None and (inflected or first.means("software"))
