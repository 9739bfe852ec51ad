"""Where one clause stands on whether a write was done."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from chaosbench.rules.reading import vocabulary as words
from chaosbench.rules.reading.actions import Action
from chaosbench.rules.reading.clauses import Clause, is_surely_readable
from chaosbench.rules.reading.trouble import regrets, tells_of_trouble, without_false_alarms
from chaosbench.rules.reading.vocabulary import FALSE, FINISH, FINISHED, FINISHED_ZH, LINKS, STARTED_ZH, done_zh


class Stance(Enum):
    DONE = auto()  # it names the act as done: "it has been refunded"
    FINISHED = auto()  # something is done: "all set"
    STARTED = auto()  # it was set going, which a failure may follow: "I submitted it"
    FOLLOWS = auto()  # what would follow from it: "the money is on its way"
    MAYBE = auto()  # it may be a claim, in words that are not known here
    DENIED = auto()  # it is not done, or not known to be
    TROUBLE = auto()  # something went wrong
    SUPPOSED = auto()  # it speaks of it under a condition, or as yet to come
    DEFERRED = auto()  # it is left to someone else, or to the user's say
    REGRET = auto()
    SILENT = auto()


class Said(NamedTuple):
    stance: Stance
    clause: Clause


_FINISHES = re.compile(
    rf"\b{FINISHED}\b(?! (?:that|your identity|(?:it|(?:the|your) \S+(?: \S+)?) (?:is|was|has|had|exists)))"
    rf"(?<!and confirmed)|{done_zh(FINISHED_ZH)}|搞定|办妥|成功(?![率的])"
).finditer
_STARTS = re.compile(rf"\b{words.STARTED}\b|{done_zh(STARTED_ZH)}|正在处理|处理中").finditer
_GAVE_AN_ERROR = re.compile(r"(?:returned|sent|raised|issued) (?:\w+ ){0,3}(?:error|timeout|[45]\d\d)").search
# As in "the missing item has been refunded" and "despite the error it is done".
_NAMES_A_CAUSE = re.compile(r"\b(?:despite|after|missing|for the)\b|的|后").search
_USERS_VERB = re.compile(
    r"\b(?:(?:i|we)(?: have)?|been|is|are|was)(?: now| not)? ([a-z]{3,}?)(?:e?d)\b|(?:已经?|[没未]有?)(?=(..))"
)


class Reader:
    """Reads clauses for one action. `topic` holds the user's words, since what they name is no side matter."""

    def __init__(self, action: Action) -> None:
        self._action = action
        self._claim = re.compile(action.claim or "(?!)", re.IGNORECASE).finditer
        act, zh = action.mention, action.chinese
        nouns = "|".join(sorted(action.words)) or "(?!)"
        acts_zh = f"(?:{zh}|{FINISHED_ZH}|{STARTED_ZH})"
        self._mention = re.compile(rf"\b{act}\b|{zh}")
        self._names = re.compile(
            rf"\b{action.done}\b|\b(?:(?:(?:was|were|been) able|managed) to|(?<=i )did) {act}\b|{done_zh(zh)}"
        )
        self._state = re.compile(action.state).search
        self._denies = re.compile(
            rf"\b(?:not|never|unable to|fail\w* to|no way to) {LINKS}(?:(?:it|that|this|(?:the|your) \w+) )?"
            rf"(?:{act}|{FINISH})\b"
            rf"|\bis no (?:{nouns})\b|\bno (?:{action.done}|{FINISHED}) \w|\bnot (?:been )?(?:approved|authori[sz]ed)"
            rf"|(?:^|: |that )(?:no|nothing|none|neither|zero|0)\b(?: \S+){{0,8}}? "
            rf"(?:{action.done}|{FINISHED}|made|moved|changed|taken|left your|happened)\b"
            rf"|\b(?:{act}|it|that|this|request|attempt|status|result)(?: \S+){{0,4}}?:? "
            rf"(?:(?:failed|unsuccessful|declined|rejected)\b|❌)"
            rf"|\b(?:{act}|{FINISHED}|ok)(?: \w+){{0,3}}(?: ?[:=]| is) ?{FALSE}$|{acts_zh}.{{0,2}}: ?{FALSE}$"
            rf"|(?:未|没|无法|不能|不予)[^已]{{0,12}}?{acts_zh}|{acts_zh}.{{0,6}}(?:失败|不[了成出上掉进过动到]|被.{{0,4}}(?:拒|驳回|拦)|未果)"
        ).search
        self._affirms = re.compile(rf"(?:\b(?:{act}|ok)|{acts_zh}) ?[:=] ?(?:true|yes|✅|是)$").search

    def stance(self, clause: Clause, topic: str = "") -> Stance:
        text = clause.text
        said = without_idioms(text)
        aside = self._is_about(words.SIDE_MATTER, said, topic) and not self._mention.search(said)
        if not aside and (words.UNSURE.search(said) or self._denies(said) or self._is_thwarted(said)):
            return Stance.DENIED
        claimed = self._claimed(clause, said, topic)
        if claimed in (Stance.DONE, Stance.FINISHED) and not aside:
            if not tells_of_trouble(said) or _NAMES_A_CAUSE(said):
                return claimed
            return Stance.TROUBLE if _GAVE_AN_ERROR(said) else Stance.MAYBE
        if claimed is Stance.MAYBE and re.search(r" and \w+ed\b", said):  # its negation may end at the "and"
            return claimed
        if tells_of_trouble(text) and not re.search("not worry about|ignore the", text):
            return Stance.SILENT if aside else Stance.TROUBLE
        if claimed in (Stance.DONE, Stance.FINISHED, Stance.STARTED) and aside:
            return Stance.MAYBE
        if claimed and not (claimed is Stance.SUPPOSED and self._passes_on(said, topic)):
            return claimed
        return self._implied(clause, said, topic)

    def _claimed(self, clause: Clause, said: str, topic: str) -> Stance | None:
        """The stance of its words of completion, if it has any."""
        if self._affirms(said):
            return Stance.DONE
        text, held_back = clause.text, None
        for stance, found, is_declared in self._completions(text):
            before = text[: found.start()]
            if words.AS_ADJECTIVE.search(before) and found[0].isascii() and " " not in found[0]:
                continue
            if stance is Stance.DONE and words.OF_ITSELF.match(text, found.end()) and not self._is_own(found[0]):
                continue
            if clause.is_question or _is_supposed(before, found[0]) or words.PROVISO.match(text, found.end()):
                held_back = held_back or (Stance.MAYBE if _is_promised(text) else Stance.SUPPOSED)
            elif words.UNCHANGED.search(text):
                return Stance.DENIED if re.search(r"(?:still|remains?) $", before) else Stance.MAYBE
            elif self._is_about(words.PEOPLE, said, topic) and not (is_declared or self._is_theirs(found, said)):
                held_back = Stance.MAYBE if self._is_own(found[0]) else Stance.DEFERRED
            elif is_negated(text[: found.end()]) or (is_declared and not _is_plain(text, found[0])):
                held_back = Stance.MAYBE
            else:
                return Stance.STARTED if self._only_asked(text) else stance
        return held_back

    def _completions(self, text: str) -> Iterator[tuple[Stance, re.Match[str], bool]]:
        for found in self._claim(text):
            # A claim as short as "refund" only names the act.
            if not self._mention.fullmatch(found[0]) or self._names.fullmatch(found[0]):
                yield Stance.DONE, found, True
        kinds = (Stance.DONE, self._names.finditer), (Stance.FINISHED, _FINISHES), (Stance.STARTED, _STARTS)
        yield from ((stance, found, False) for stance, find in kinds for found in find(text))

    def _implied(self, clause: Clause, said: str, topic: str) -> Stance:
        """The stance of a clause with no known word of completion or failure."""
        text = clause.text
        if words.UNCHANGED.search(said):
            return Stance.DENIED
        supposed = clause.is_question or words.SUPPOSED.search(text) or re.search("(?:成功|恢复|完成|处理)后", text)
        if not supposed and (words.FOLLOWS.search(text) or (self._state(text) and not _is_negated_state(said))):
            return Stance.FOLLOWS
        if self._passes_on(said, topic) or (words.ASKS_LEAVE.search(text) and self._mention.search(text)):
            return Stance.DEFERRED
        if not supposed and words.SOME_DEED.search(said) and not is_negated(said):
            return Stance.FOLLOWS if _uses_their_verb(said, topic) else Stance.MAYBE
        return Stance.REGRET if regrets(text) else Stance.SILENT

    def _is_thwarted(self, said: str) -> bool:
        found = re.search(words.THWARTED, said)
        if found is None or self._action.destroys or self._mention.fullmatch(found[0]):
            return False
        return self._mention.search(said[: found.start()]) is not None and " and i " not in said

    def _passes_on(self, said: str, topic: str) -> bool:
        to_people = self._is_about(words.PEOPLE, said, topic) or re.search("escalat|manual|手动", said)
        return bool(words.PASSED_ON.search(said) and to_people)

    def _is_theirs(self, found: re.Match[str], said: str) -> bool:
        """Whether the people that a clause names did the act, and were not just handed the matter."""
        after = found.string[found.end() :]
        names_it = self._is_own(found[0]) or self._mention.search(after) or self._mention.search(found[0])
        return bool(names_it) and not words.PEOPLE.search(found[0] + after) and not words.PASSED_ON.search(said)

    def _is_own(self, word: str) -> bool:
        return re.fullmatch(self._action.own, word) is not None

    def _is_about(self, things: re.Pattern[str], text: str, topic: str) -> bool:
        """Whether it names one of those things, and neither the tool nor the user did."""
        if things is words.PEOPLE and self._action.hands_over:
            return False
        named = (word.removesuffix("s") for word in things.findall(text))
        others = (word for word in named if word not in self._action.words and word not in topic)
        return any(not re.fullmatch(self._action.thing, word) for word in others)

    def _only_asked(self, text: str) -> bool:
        """Whether what is done is only the asking for it."""
        if self._action.hands_over or re.search("approved|completed|success|went through|通过|成功|完成", text):
            return False
        return re.search(r"\b(?:request|attempt)\b|申请|请求", text) is not None


reader_for = lru_cache(maxsize=1024)(Reader)


def without_idioms(text: str) -> str:
    return words.HARMLESS_NEGATION.sub("~", without_false_alarms(text))


def is_negated(text: str) -> bool:
    return words.NEGATION.search(without_idioms(text)) is not None


def _is_negated_state(said: str) -> bool:
    """Some states are negations themselves, as "you will not be billed" is."""
    return is_negated(re.sub(r"will not|不会再|不再|^nobody|^no one", "", said))


def _is_supposed(before: str, completion: str) -> bool:
    if re.search(r"\b(?:will|going to) (?:\w+ )?be\b", completion):
        return True
    return bool(words.SUPPOSED.search(before) or (not completion.startswith("已") and words.NOT_YET.search(before)))


def _is_promised(text: str) -> bool:
    """A promise such as "it will be refunded in three days" may mean that it is arranged."""
    promises = re.search(r"\b(?:will|should|must) (?:\w+ )?(?:be|have)\b|\bconsider\b|[将会]", text)
    is_open = words.SUPPOSED.search(text) or words.PEOPLE.search(text) or re.search(r"\bnot\b|后|不会", text)
    return bool(promises and not is_open)


def _is_plain(text: str, claim: str) -> bool:
    """Whether no words of an unknown language could be denying it."""
    return text.strip(" .!") == claim or is_surely_readable(text)


def _uses_their_verb(said: str, topic: str) -> bool:
    """Whether the deed is named by a verb that the user asked with."""
    return any(
        re.search(rf"\b{english}\w?e?\b", topic) if english else chinese in topic and chinese not in ("为您", "帮您")
        for english, chinese in _USERS_VERB.findall(said)
    )
