"""Removing a false phrase from an English sentence: a modifier, an item of a list, or an adjunct."""

from __future__ import annotations

from collections.abc import Iterator

from seensaid.cleaning.repairs.agreement import PLURAL_REFERENCES, number_edits
from seensaid.cleaning.repairs.replacements import is_counted
from seensaid.cleaning.repairs.sentence import Sentence
from seensaid.cleaning.repairs.spelling import cased_like
from seensaid.language import ENGLISH
from seensaid.syntax.text import Edit

_SHADES = frozenset("light dark pale bright deep vivid vibrant navy royal".split())
_NEED_TWO = frozenset("between both either mix mixture combination blend".split())
_JOINERS = (",", "and", "or")
_RELATIVES = ("which", "who", "that", "where", "while", "as", "but")
# After a verb, other prepositions are often part of it: "looks at", "is covered with".
_OF_PLACE = frozenset("in on near beside behind under beneath by next along across through".split())
_POSTURES = frozenset("sit stand lie rest walk run play sleep fly swim graze park pose wait smile".split())


def removals(sentence: Sentence, start: int, end: int) -> Iterator[list[Edit]]:
    """Ways to remove the claim at that span, the smallest first."""
    words = [index for index in sentence.overlapping(start, end) if sentence[index].pos != "PUNCT"]
    if not words:
        return
    first, last = words[0], words[-1]
    if any(unit.word in ("no", "not", "without") for unit in sentence.units[:first]):
        return  # less would be denied of more: "no red cars"
    head = sentence.head_after(last)
    if head is not None and head > last and (edits := _modifier(sentence, first, last, head)):
        yield edits
    if head is not None and (edits := _item(sentence, head)):
        yield edits
    if edits := _adjunct(sentence, first, last) or _fragment(sentence, first, last):
        yield edits


def _modifier(sentence: Sentence, first: int, last: int, head: int) -> list[Edit] | None:
    unit = sentence[first]
    if unit.pos == "NUM":
        return _count(sentence, first, head) if first == last else None
    is_material = unit.is_noun and ENGLISH.concept(unit.lemma).kind in ("material", "colour")
    if not (unit.pos == "ADJ" or is_material or sentence.is_participle(first)):
        return None
    while sentence[first - 1].word in _SHADES or sentence[first - 1].pos == "ADV":
        first -= 1
    if sentence[sentence.phrase_start(head)].word in ("a", "an") and ENGLISH.is_plural(sentence[head].word):
        return None  # "a few bags"
    needs_modifier = ENGLISH.concept(sentence[head].lemma).kind in ("body part", "colour", "abstract")
    if needs_modifier and not _is_owned(sentence, first):
        return None  # "painted in a colour", "a dog with a head"
    for start in (first, first - 2):  # a black and white photograph is neither a black nor a white one
        if [sentence[start + n].word for n in range(3)] == ["black", "and", "white"]:
            first, last = start, start + 2
    if sentence[last + 1].word in _JOINERS:
        last += 1
    elif sentence[first - 1].word in _JOINERS and sentence[first - 2].pos == "ADJ":
        first -= 1
    return [sentence.removal(first, last)]


def _is_owned(sentence: Sentence, index: int) -> bool:
    return sentence.is_determiner(index - 1) and sentence[index - 1].word not in ("a", "an")


def _count(sentence: Sentence, index: int, head: int) -> list[Edit] | None:
    unit, before = sentence[index], sentence[index - 1]
    if before.word in ("least", "about", "than", "or", "to", "only", "all", "a", "an") or before.pos == "NUM":
        return None
    if ENGLISH.is_plural(sentence[head].word) or sentence.is_determiner(index - 1):
        return [sentence.removal(index, index)]
    if unit.word in ("one", "1"):
        return [(unit.start, unit.end, cased_like("a", sentence.text, unit.start, unit.end))]
    return None


def _fragment(sentence: Sentence, first: int, last: int) -> list[Edit] | None:
    """A part of a prompt but its first: "a dog on a lawn, a red ball, sunny day"."""
    commas = [index for index, unit in enumerate(sentence.units) if unit.word == ","]
    if len(commas) < 2 or first < commas[0] or sentence[commas[-1] + 1].pos == "CONJ":
        return None
    comma, end = max(index for index in commas if index < first), sentence.clause_end(last)
    if sentence.finite_verbs(comma if sentence.text[0].islower() else 0):
        return None
    are_adjectives = sentence[comma - 1].pos == "ADJ" or sentence[end - 1].pos == "ADJ"
    return None if are_adjectives else [sentence.removal(comma, end - 1)]


def _item(sentence: Sentence, head: int) -> list[Edit] | None:
    """Of "a hat, a scarf and gloves". The conjunction moves, or goes with the last but one."""
    items = _list_around(sentence, head)
    if not items or not _NEED_TWO.isdisjoint(sentence[items[0][0] - n].word for n in (1, 2)):
        return None
    (first, _), (_, last) = items[0], items[-1]
    position = next(number for number, item in enumerate(items) if item[1] == head)
    is_subject = not sentence.finite_verbs(0, first) and sentence[first - 1].ends_clause
    is_last = position == len(items) - 1
    # What follows may belong to the last item alone: "holding a cup and a dog sitting nearby".
    if not (
        is_subject or sentence[last + 1].ends_clause or (sentence[last + 1].pos == "ADP" and not is_last)
    ):
        return None
    start = items[position][0]
    if is_last:
        edits = [sentence.removal(items[-2][1] + 1, head)]
        if len(items) > 2:
            comma = sentence[items[-3][1] + 1]
            is_serial = sentence[start - 2].word == "," and len(items) > 3
            edits.append((comma.start, comma.end, "," * is_serial + " " + sentence[start - 1].word))
    elif position:
        has_serial_comma = len(items) == 3 and sentence[head + 1].word == ","
        edits = [sentence.removal(start - 1, head + has_serial_comma)]
    else:
        following, following_head = items[1]
        shares_determiner = not sentence.is_determiner(following) and is_counted(
            sentence[following_head].word
        )
        edits = [
            sentence.removal(start + (shares_determiner and sentence.is_determiner(start)), following - 1)
        ]
        if len(items) == 3 and sentence[following_head + 1].word == ",":
            edits.append(sentence.removal(following_head + 1, following_head + 1))
    is_plural = ENGLISH.is_plural(sentence[items[position == 0][1]].word)
    if len(items) > 2:  # "There is a car, cones and a bus" agrees with its first item.
        follows_verb = position == 0 and sentence[first - 1].pos == "AUX"
        return edits + ((follows_verb and number_edits(sentence, first, last, is_plural)) or [])
    if is_plural and sentence[first - 1].word not in ("is", "was"):
        return None if sentence.mentions_after(last, frozenset(["both"])) else edits
    if not is_subject and sentence[first - 1].pos != "AUX":
        return edits
    if sentence[last - 1].is_noun and not sentence.finite_verbs():
        return None  # the last noun may be a verb: "a cat and a dog play"
    verbs = number_edits(sentence, first, last, is_plural)
    return None if verbs is None else edits + verbs


def _list_around(sentence: Sentence, head: int) -> list[tuple[int, int]]:
    """The first and last unit of each noun phrase of the list that holds `head`. Empty if there is none."""
    items = [(sentence.phrase_start(head), head)]
    is_closed = sentence[items[0][0] - 1].word in ("and", "or")
    while not is_closed:
        index = items[-1][1] + 1
        joiners = 2 if sentence[index].word == "," and sentence[index + 1].word in ("and", "or") else 1
        following = sentence.head_after(index + joiners) if sentence[index].word in _JOINERS else None
        if following is None:
            return []
        items.append((index + joiners, following))
        is_closed = sentence[index + joiners - 1].word != ","
    while True:
        index = items[0][0] - 1
        if sentence[index].word not in (_JOINERS if len(items) == 1 else (",",)):
            break
        index -= 2 if sentence[index].word != "," and sentence[index - 1].word == "," else 1
        if not sentence[index].is_noun or _ends_opening_adjunct(sentence, index + 1):
            break
        items.insert(0, (sentence.phrase_start(index), index))
    opens_list = len(items) > 1 and not _ends_opening_adjunct(sentence, items[0][1] + 1)
    # With an item that is no plain noun phrase, the list may begin anywhere: "a cup of tea, cake and jam".
    is_whole = sentence[items[0][0] - 1].word != "," or _ends_opening_adjunct(sentence, items[0][0] - 1)
    is_two_clauses = len(items) == 2 and sentence[items[0][1] + 1].word == ","
    return items if opens_list and is_whole and not is_two_clauses else []


def _ends_opening_adjunct(sentence: Sentence, index: int) -> bool:
    """As the comma of "In the park, a dog runs" does."""
    commas = [i for i, unit in enumerate(sentence.units) if unit.word == ","]
    opens = sentence[0].pos in ("ADP", "ADV") or sentence.is_participle(0)
    return opens and commas[:1] == [index] and not sentence.finite_verbs(0, index)


def _adjunct(sentence: Sentence, first: int, last: int) -> list[Edit] | None:
    """From the nearest word that opens an optional part, to the end of that part."""
    if sentence[last].is_noun and _is_referred_to(sentence, last):
        return None
    end = sentence.clause_end(last + 1)
    for opener in range(first, -1, -1):
        if sentence[opener].ends_clause:
            return None
        if opener == 0 and _ends_opening_adjunct(sentence, end):
            is_clause = sentence.finite_verbs(end) and sentence[end + 1].pos not in ("AUX", "VERB", "CONJ")
            return [sentence.removal(0, end)] if is_clause and not _continues_list(sentence, end) else None
        if _opens_adjunct(sentence, opener) and (edits := _from(sentence, opener, last, end)):
            return edits
    return None


def _opens_adjunct(sentence: Sentence, index: int) -> bool:
    unit, before = sentence[index], sentence[index - 1]
    if unit.word in ("of", "than") or before.pos == "EDGE" or before.word in (";", ":"):
        return False
    if unit.word == "and":
        # The conjunction of a longer list would have to move: "a hat, a coat and a bag of chips".
        is_second_verb = sentence.finite_verbs(index + 1, sentence.clause_end(index))
        commas = sum(each.word == "," for each in sentence.units[max(0, index - 7) : index - 1])
        is_relative = any(
            each.word in _RELATIVES for each in sentence.units[index : sentence.clause_end(index)]
        )
        has_clause = bool(sentence.finite_verbs(0, index)) and not (commas and is_relative)
        is_pair = before.is_noun and not commas and not _has_between(sentence, index)
        return bool(is_second_verb and has_clause and (before.word == "," or not commas)) or (
            is_pair and not is_second_verb
        )
    is_opener = unit.pos == "ADP" or unit.word in _RELATIVES or sentence.is_participle(index)
    if before.word == "," or before.is_noun:
        return is_opener and unit.word != "to" and not _has_between(sentence, index)
    is_posture = before.pos == "VERB" and before.lemma in _POSTURES
    return is_posture and (unit.word in _OF_PLACE or unit.word in ("with", "while"))


def _has_between(sentence: Sentence, index: int) -> bool:
    return any(unit.word in ("between", "both", "from") for unit in sentence.units[max(0, index - 5) : index])


def _from(sentence: Sentence, opener: int, last: int, end: int) -> list[Edit] | None:
    is_set_off = sentence[opener - 1].word == ","
    has_verb_before = bool(sentence.finite_verbs(0, opener))
    is_clause = sentence[opener].word in (*_RELATIVES, "and")
    verbs = sentence.finite_verbs(opener, end)[is_clause:]
    if verbs:  # the part ends at the verb of its subject: "A man with a hat walks."
        end = verbs[0]
        while sentence[end - 1].pos == "ADV" or sentence[end - 1].word == "and":
            end -= 1
        is_relative = sentence[end - 1].word in _RELATIVES
        if end <= last or is_set_off or is_relative or (has_verb_before and sentence[end].word != "and"):
            return None
        return [sentence.removal(opener, end - 1)]
    if sentence[end].word == "," and (_continues_list(sentence, end) or sentence[end - 1].pos == "ADJ"):
        return None
    earlier = sentence.units[:opener]
    if any(unit.is_animate for unit in earlier) and not any(unit.is_verb for unit in earlier):
        # What a caption with no finite verb is about: "A man in a hat riding a horse."
        action = next((i for i in range(last + 1, end) if sentence.is_participle(i)), None)
        if action is not None:
            is_plain = sentence[action - 1].is_noun and sentence[opener].pos == "ADP" and not is_set_off
            return [sentence.removal(opener, action - 1)] if is_plain else None
    ends_parenthetical = is_set_off and sentence[end].word == "," and sentence.is_finite(end + 1)
    if sentence[end].word == "," and not ends_parenthetical and sentence[end + 1].pos != "CONJ":
        # What follows the comma may tell more of what is removed, so it goes too, but for a main clause.
        if not has_verb_before and sentence.finite_verbs(end):
            return None
        while sentence[end].word == ",":
            end = sentence.clause_end(end + 1)
    return [sentence.removal(opener - is_set_off, end - (not ends_parenthetical))]


def _continues_list(sentence: Sentence, comma: int) -> bool:
    """Whether a noun phrase with no verb of its own follows the comma."""
    start = comma + 1 + (sentence[comma + 1].word in ("and", "or"))
    end = sentence.clause_end(start)
    return sentence.head_after(start) is not None and not sentence.finite_verbs(start, end)


def _is_referred_to(sentence: Sentence, index: int) -> bool:
    """Whether a pronoun in a later clause, or one that opens the next sentence, may stand for the noun."""
    is_plural = ENGLISH.is_plural(sentence[index].word)
    pronouns = PLURAL_REFERENCES - {"one", "other", "another"} if is_plural else {"it"}
    later = sentence.text[sentence[index].end :].partition(",")[2].lower().replace(".", " ").split()
    return not pronouns.isdisjoint([*later, *sentence.following.lower().split()[:1]])
