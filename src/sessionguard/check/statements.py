"""What a file says about each rule, in its author's own words."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from sessionguard.check.document import Block, Document
from sessionguard.check.grammar import WAIVED, Reading, join, mood_passed_down, read
from sessionguard.check.quantities import stated_limit
from sessionguard.check.rules import WrittenRule, matches, matches_any

_LONGEST_SENTENCE = 1000  # characters; longer runs are read in pieces
_TERSE_WORDS = 18
_STEPS = 4  # how many sentences or items can complete a rule that one began


@dataclass(slots=True)
class Passage:
    start: int
    end: int
    text: str
    block: Block
    reading: Reading


@dataclass(slots=True)
class Statement:
    passage: Passage
    opposes: bool
    limit: int | None


def passages(document: Document) -> list[Passage]:
    """Every sentence and table row, read in the mood of what introduces it."""

    @cache
    def mood_under(block: Block | None) -> str:
        if block is None:
            return ""
        sentences = [text for _, text in document.sentences(block)]
        return mood_passed_down(sentences[-1][-_LONGEST_SENTENCE:]) if sentences else ""

    found = []
    for block in document.blocks:
        if block.cells:
            text = " | ".join(cell for _, cell in block.cells)
            found.append(Passage(block.start, block.end, text, block, _read_row(block.cells)))
            continue
        if not block.level and mood_under(block.heading) == WAIVED:
            continue
        mood = mood_under(block.lead)
        for start, sentence in document.sentences(block):
            for offset in range(0, len(sentence), _LONGEST_SENTENCE):
                text = sentence[offset : offset + _LONGEST_SENTENCE]
                found.append(
                    Passage(start + offset, start + offset + len(text), text, block, read(text, mood))
                )
            mood = ""
    return found


def _read_row(cells: list[tuple[str, str]]) -> Reading:
    """A column's title gives its mood to a cell, and its unit to a bare number."""
    texts = []
    for title, cell in cells:
        cell = cell[:_LONGEST_SENTENCE]
        if mood_passed_down(title):
            cell = f"{'no need' if mood_passed_down(title) == WAIVED else 'never'} {cell}"
        elif (
            len(cell) <= 14 and any(character.isdigit() for character in cell) and title not in ("#", "序号")
        ):
            cell = f"{title} {cell}"
        texts.append(cell)
    return read(" | ".join(texts))


def statements(found: list[Passage], rule: WrittenRule, limit: int) -> Iterator[Statement]:
    for at, passage in enumerate(found):
        if passage.reading.describes:
            continue
        if statement := _judge(passage, rule, limit):
            yield statement
        elif matches(rule.topic, passage.reading) and not matches("waive|optional", passage.reading):
            judged = (_judge(longer, rule, limit) for longer in _continuations(found, at))
            statement = next(filter(None, judged), None)
            # Sentences only add up to an opposite where a number ties them to the rule.
            if statement and (not statement.opposes or statement.limit is not None):
                yield statement


def _judge(passage: Passage, rule: WrittenRule, limit: int) -> Statement | None:
    reading = passage.reading
    stated = stated_limit(reading.words, rule.counts) if rule.counts else None
    # "Up to five pages need no script" is the rule seen from its other side.
    concession = stated is not None and matches(f"n-{rule.counts}+under", reading)
    if not concession and matches_any(rule.opposes, reading):
        is_order = not passage.text.endswith(("?", "？")) and matches("order -harm -asked", reading)
        if is_order and (stated is None or stated >= limit or matches("over|from", reading)):
            return Statement(passage, True, stated)
        return None
    if matches_any(rule.states, reading) and _is_meant(reading, stated, limit):
        return Statement(passage, False, stated)
    return None


def _is_meant(reading: Reading, stated: int | None, limit: int) -> bool:
    """A long sentence that orders nothing is a description. Faulting its number takes more proof."""
    if stated is None and matches("vague -must -not -only", reading):
        return False
    if matches("order", reading):
        return True
    if stated is not None and stated > limit:
        return matches("stop|script|chat|colon|consecutive", reading) and len(reading.words) <= _TERSE_WORDS
    is_on_topic = matches("big|only ?chat|file", reading)
    return stated is not None or len(reading.words) <= _TERSE_WORDS * (2 if is_on_topic else 1)


def _continuations(found: list[Passage], at: int) -> Iterator[Passage]:
    """A sentence with those that may complete it: the rest of its paragraph, or the list or text under it."""
    first = found[at]
    readings = [first.reading]
    for passage in found[at + 1 : at + 1 + _STEPS]:
        block = passage.block
        under = block.lead is first.block or (block.heading is first.block and not block.level)
        within_reach = len(readings) < 3 or matches("only", first.reading)
        follows = block is first.block and within_reach and _may_complete(passage.reading)
        if not (under or follows) or passage.reading.describes or _changes_topic(first, passage):
            return
        readings.append(passage.reading)
        yield Passage(first.start, passage.end, f"{first.text} {passage.text}", first.block, join(readings))


def _may_complete(reading: Reading) -> bool:
    return matches("order", reading) or len(reading.words) <= _TERSE_WORDS // 2


def _changes_topic(first: Passage, passage: Passage) -> bool:
    return matches("n-pages|n-rounds|n-failures", passage.reading) and not first.block.level
