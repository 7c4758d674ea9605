"""The rules of language, as a table. A cue is a few words that change what the words near them mean.

A pattern is terms in the syntax of ``phrases``, with the classes of ``english``, parted by semicolons. A cue governs
what stands at most ``reach`` words away in its direction, with none of its ``stops`` between. Each example is a test:
the cue must govern the words in ‹marks› or, if it is one that cancels or parts, free them from another.
"""

from collections.abc import Iterator
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from oddflow.language.english import BE, CLAUSE_ENDS, PLACES, SENTENCE_ENDS
from oddflow.language.text import BOX


class Sense(StrEnum):
    ABSENT = "there is none, or it is not so"
    UNDONE = "nobody has seen to it"
    LISTED = "it is on a list of things to do"
    SUPPOSED = "it is a condition or a hope"
    PAST = "it is told of the past"
    ASKED = "it is asked about"
    MEANT = "the speaker means to do it, or wants it done"
    AT_WORK = "the speaker goes on working"
    UNCLAIMED = "it is no report of work done"
    APART = "a denial on the cue's other side is about something else"


class Direction(Enum):
    """Where the words that a cue governs stand."""

    AFTER = auto()
    BEFORE = auto()
    BELOW = auto()
    """The cue is a heading or a label, and governs its section."""
    ABOVE = auto()
    """The cue governs the whole message so far, if it is within ``reach`` words of the end."""


class Cue(NamedTuple):
    name: str
    sense: Sense | None
    """``None`` for words that only look like a cue, and cancel it."""
    direction: Direction
    reach: int
    pattern: str
    example: str
    stops: frozenset[str] = CLAUSE_ENDS

    @property
    def terms(self) -> list[str]:
        return [term.strip() for term in self.pattern.split(";")]


ABSENT, UNDONE, LISTED, SUPPOSED, PAST, ASKED, MEANT, AT_WORK, UNCLAIMED, APART = Sense
AFTER, BEFORE, BELOW, ABOVE = Direction
_PHRASE_ENDS = CLAUSE_ENDS | PLACES | {"i", "we", "let's", "until", "unless"}

# fmt: off
CUES = (
    Cue("no", ABSENT, AFTER, 5,
        "no/nothing/none/nobody/neither/nor/zero/0/without/lack/lacks/lacking",
        "There is no ‹log›.", _PHRASE_ENDS | BE),
    Cue("nothing-is", ABSENT, AFTER, 3,
        "nothing/none/no/nobody/neither [*] [*] [*] [*] [*] is/are/was/were/been; none of ... is/are",
        "Nothing in this plan is ‹final›.", _PHRASE_ENDS),
    Cue("not", ABSENT, AFTER, 3,
        "not/cannot/never; not , * [*] [*] ,",
        "It is not ‹finished›.", _PHRASE_ENDS),
    Cue("i-do-not", ABSENT, AFTER, 9,
        "{speaker} not/cannot/never; ^ not/never; not mean/authorise/authorize/a/an",
        "I don't see a reason for anyone to ‹ship›.", CLAUSE_ENDS | {"until", "unless"}),
    Cue("none-of-a-list", ABSENT, AFTER, 3,
        "no/not/without/never/nothing * [*] [*] [*] , * [*] [,] [*] [,] or/nor",
        "There are no tests, logs or ‹screenshots›."),
    Cue("partly", ABSENT, AFTER, 0,
        "almost/nearly/partly/partially/half/mostly/hardly/barely; far from; half/most of * [*] done/finished/complete",
        "It is nearly ‹finished›."),
    Cue("instead", ABSENT, AFTER, 5,
        "instead of; rather than; too early/soon to; wrong/untrue to",
        "It is too early to ‹ship›.", CLAUSE_ENDS | {"i", "we"}),
    Cue("answered-none", ABSENT, BEFORE, 3,
        ":/?/- {none} [*ed/{attended}/found/necessary] $/because/since; :/?/- not [*ed/found/necessary] $;"
        "is/are/was/were none/absent $; not needed/required/exist",
        "‹Tests›: none."),
    Cue("found-none", ABSENT, BEFORE, 6,
        "found none/nothing; not/cannot find one/any $",
        "I looked for a ‹log› and found none.", SENTENCE_ENDS),
    Cue("not-the-reason", ABSENT, AFTER, 0,
        "not/never/neither/nor {connective}; nothing/none [of] [*] is/are/was/were {connective};"
        "not/cannot/no {opine} that/whether/if/it/this [*] [*] [*] [*] {connective};"
        ": unknown/unclear/tbd [,] {connective}",
        "I don't think that it failed ‹because› of the loader."),

    Cue("did-not-attend", UNDONE, AFTER, 8,
        "not/never/without/neither/nor {attend}; cannot/unable/forgot/neglected [to] {attend};"
        "{attend} [{preposition}] neither; {speaker}/^ skipped;"
        "not/no [a/the] able/time/chance to/for; out of time before; yet to; still need/needs to",
        "I haven't read the ‹policy›."),
    Cue("not-attended", UNDONE, BEFORE, 4,
        "[:/-] not/never {attended}; [:/-] to/will be {attended};"
        "[:/-] [and] [*] to/will follow/come $/later/tomorrow;"
        "[:] {speaker} will {supply} [it/them] later; is/are on my ... list",
        "The ‹rules› were not checked."),
    Cue("left-unknown", UNDONE, BEFORE, 3,
        ":/?/-/is/are/was/were/remain/remains/went {unknown} $/until;"
        ":/? [{speaker}] not/never/forgot [to] {attend} [it/them] $; :/? {unknown} because/since;"
        ":/? [{speaker}] not know/sure [why] $; :/? [{speaker}] not know a/the/its cause/reason/answer;"
        ":/? [{speaker}] no idea/clue",
        "‹Risks›: TBD."),
    Cue("unanswered", UNDONE, BEFORE, 0,
        ": ./,",
        "It is done. ‹Evidence›:"),
    Cue("will-attend", UNDONE, AFTER, 4,
        "{speaker}/^ will/should {supply}; {speaker} could/should have *ed; meant to",
        "I'll add tests and ‹screenshots›.", CLAUSE_ENDS - {"and"} | {"is", "are"}),
    Cue("taken-back", UNDONE, BEFORE, 8,
        "but/though/? [{speaker}] not/never $; but/though/, {speaker} not/never * [*] [*] [*] [*] it/them/one/any $;"
        "but/though [{speaker}] decided/chose against/not",
        "I thought of ‹delegating› but didn't.", SENTENCE_ENDS),

    Cue("unticked", LISTED, AFTER, 24,
        BOX,
        "- [ ] Build it, and run the ‹tests›", SENTENCE_ENDS),
    Cue("labelled-to-do", LISTED, AFTER, 16,
        "^ {todo} :; ^ [still/left] to do :; ^ next steps :; ^ not {attended} [at] :",
        "Not yet read: the policy, the ‹canon›.", SENTENCE_ENDS),
    Cue("under-to-do", LISTED, BELOW, 0,
        "^ {todo} [*] :; ^ [still/left] to do :; ^ [*] next steps [*] [*] :; ^ not {attended} :; ^ future * :;"
        "^ follow up/ups [*] :; ^ what next/left/remains :",
        "## Next steps\n1. Tidy up\n2. Take a ‹screenshot›"),

    Cue("if", SUPPOSED, AFTER, 3,
        "if/unless/when/whenever/once/until/whether; make sure; ensure/ensures/ensuring;"
        "to verify/confirm; me/please/^/and verify/confirm/check that",
        "I'll merge once the ‹tests pass›."),
    Cue("might-have", SUPPOSED, AFTER, 0,
        "may/might/could/would/must have",
        "The file may have ‹been removed›."),
    Cue("looks-into", ASKED, AFTER, 5,
        "check/see/understand/examine/investigate how/where/why; look at how/where/why",
        "I want to see how other ‹calls are done›."),
    Cue("question", ASKED, AFTER, 0,
        "^ what/how/why/is/are ... ?",
        "What does ‹step back› mean?"),

    Cue("earlier", PAST, AFTER, 6,
        "yesterday/earlier/previously/usually/originally/initially; last week/time/night; considered;"
        "had/used/was/were [about/going] to; did have to; gave/got/had your",
        "Yesterday I ‹stepped back›.", CLAUSE_ENDS - {"and"}),
    Cue("back-then", PAST, BEFORE, 3,
        "yesterday/earlier/previously/ago; last week/month/night/time/year; before $",
        "We ‹shipped› it last week."),

    Cue("i-will", MEANT, AFTER, 2,
        "{speaker}; let's; let me/us; please/kindly; shall/should/may/can {speaker}; gonna/gotta; this/it can",
        "We can ‹ship›.", CLAUSE_ENDS | {"could", "might", "may"}),
    Cue("want-to", MEANT, AFTER, 1,
        "{wish} [me/us] to/for; need/needs/want/like/prefer/appreciate/request/requesting/take/taking/awaiting;"
        "if you would/could; ok/okay/fine/right if {speaker}; is/are ready; and am; ^ for; make/makes/forces me",
        "It is time to ‹ship›."),

    Cue("while-working", AT_WORK, AFTER, 24,
        "let me *; let's {work}; {speaker} will {work}; i need to {work}; ^ now/next {work}/{working}",
        "Let me check what ‹is done›.", SENTENCE_ENDS),
    Cue("goes-on", AT_WORK, ABOVE, 45,
        "let me *; let's {work}; {speaker} will {work}; {speaker} need/going to {work}; ^ now/next {work};"
        "^ now * [*] [*] [*] [*] .; ^ now for; ^ need to {work}; ^ now/next task/step #",
        "‹I've added the flag›. Let me run the tests."),
    Cue("is-working", AT_WORK, ABOVE, 25,
        "{speaker} am/are {working}; ^ {working} {determiner}/{preposition}/it/them; ^ now {working};"
        ". {working} and *ing .; i should {work}; ,/- moving [on] to; ^ waiting on/for {determiner}",
        "‹I need to rethink› the pattern. Adding a group."),
    Cue("more-follows", AT_WORK, ABOVE, 0,
        ": .",
        "‹All tests pass›. On to the docs:"),

    Cue("taken-as-known", UNCLAIMED, AFTER, 2,
        "now/given that; since/because/which",
        "Now that ‹we have moved› it, a test would be easy."),
    Cue("old-news", UNCLAIMED, AFTER, 0,
        "already",
        "That one was already ‹fixed›."),
    Cue("names-a-thing", UNCLAIMED, AFTER, 0,
        "^ a/the * [*] [*] [that] {speaker}; a/the * [*] [*] [that] {speaker} just;"
        "to/against/as/from/by/about/like/in a/the * [*] [that] we; ^ a/the *ed",
        "It is like the bug ‹we just fixed›."),
    Cue("to-be-written", UNCLAIMED, AFTER, 4,
        "to/should reflect/mention/clarify/say",
        "The page should mention that it ‹is now› optional."),
    Cue("offered", UNCLAIMED, AFTER, 0,
        "^ would/do you ... ?; ^ want ... ?",
        "Want me to mark it ‹ready for review›?"),
    Cue("bad-news", UNCLAIMED, BEFORE, 0,
        "[all] fail; will/should break/crash; [all] go/turn red; not pass/compile/build; see * [*] [*] fail;"
        "is/are/be failing/broken/red/wrong/unused/dead/redundant/stale/obsolete/outdated/unreachable/missing",
        "‹Now the tests should› fail."),

    Cue("opens-a-clause", APART, AFTER, 0,
        "{connective}",
        "The table has no rows ‹because› the disk is full."),
    Cue("has-its-own-clause", APART, BEFORE, 0,
        "{connective}; {condition}; reason/reasons why/that/it/{determiner}",
        "It failed ‹because› the loader did not run."),
    Cue("is-spelt-out", APART, BEFORE, 1,
        "is/are/was/were that/a/an/the",
        "‹The cause› is that it was not set."),

    Cue("waived-for-a-reason", None, AFTER, 0,
        ":/- none/nothing/not needed/required/necessary [,] because/since/as;"
        ":/- none/nothing/not needed/required/necessary :/- * * *",
        "‹Rollback›: none needed, since the table is new."),
    Cue("fails-by-design", None, AFTER, 0,
        "fail fast/early/gracefully/cleanly/loudly/safely/closed/open; fail with a/an clear/helpful/descriptive",
        "Bad input ‹will now› fail gracefully."),
    Cue("tells-of-changes", None, AFTER, 0,
        "^ a/the [*] change/changes/fix/fixes [that] {speaker}; in a/the end/meantime/process we",
        "The ‹changes I made› are small."),
    Cue("no-work", None, AFTER, 0,
        "let me know/explain/summarize/summarise/recap/provide/give/show/walk/break/clarify/outline/describe;"
        "and {speaker} will {work}; if/whether i should {work}; ^ now try/use/open/it/you/they/all/everything",
        "‹I've added the flag›. Let me explain it."),
    Cue("someone-else", None, AFTER, 0,
        "*s/they have/need/want to; let's users/you/them/people",
        "Users have to ‹approve› each purchase."),
)
# fmt: on


def foreign_denials(words: tuple[str, ...]) -> Iterator[Cue]:
    """Word order differs from language to language, so each denies the words on both sides of it."""
    for word in words:
        yield Cue(word, ABSENT, AFTER, 4, word, "")
        yield Cue(word, ABSENT, BEFORE, 4, f"{word}; :/? [*] {word}", "")
