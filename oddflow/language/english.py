"""Classes of English words. This is grammar only: whatever is particular to a way of working lives in canon."""

from collections.abc import Iterator


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Text reduces all punctuation to these. "-" is a dash or a bracket, and "✓" a tick.
SENTENCE_ENDS = _words(". ? ✓")
PUNCTUATION = SENTENCE_ENDS | _words(": , -")
CONJUNCTIONS = _words("and but so because although though since while whereas however therefore then except plus")
CONDITIONS = _words("if unless when whenever once until before after whether")
CONNECTIVES = _words("because since therefore hence thus consequently although though whereas") | {
    "due/owing/thanks to",
    "caused/explained by",
    "as a/the result",
    "so that",
}
RELATIVES = _words("that which who where")
CLAUSE_ENDS = PUNCTUATION | CONJUNCTIONS | {"which", "where"}

ARTICLES = _words("a an the")
DETERMINERS = ARTICLES | _words("this that these those my our your their its each every any some all both another")
SPEAKERS = _words("i we")
PRONOUNS = SPEAKERS | _words("it them us me you he she they everything let's")
BE = _words("am is are was were be been being")
HAVE = _words("has have had having")
DO = _words("do does did")
MODALS = _words("can could may might must shall should will would")
AUXILIARIES = BE | HAVE | DO | MODALS
ADVERBS = _words(
    "now just also already still really actually fully finally hereby here ever even currently officially again "
    "successfully genuinely honestly truly quite yet today tonight first properly formally correctly completely"
)
PLACES = _words("in on at across from during under against with by within inside over through among between per via")
PREPOSITIONS = PLACES | _words("to of for about into as out up off")

STOP_WORDS = (
    ARTICLES
    | AUXILIARIES
    | _words("of in to for with on at by from as into through and but or nor not cannot no so if then than")
    | _words("that this it its i we he she they")
)
"""What the plain matcher drops. "you" and "your" are kept: they tell an ask of the human from a plan of one's own."""

FILLERS = ARTICLES | BE | HAVE | ADVERBS | _words("this that these those it them us my our all both please kindly")
"""What may stand between the words of a term: "constraints *are all* met", "hand *this* off"."""

LIGHT_WORDS = _words(
    "ready go going proceed move moving forward next step start starting let let's time back ahead turn over out up "
    "off need live light call set way ok okay"
)
"""Too common to tell, on their own, what a message is about."""

VAGUE = _words("yes ok okay etc thing stuff something relevant applicable usual appropriate various one there")
ASSENT = _words("yes y true ok okay sure done met complete completed satisfied x")
NEGATORS = _words("not cannot never no nothing none nobody neither nor zero 0 without lack")


def inflections(word: str) -> Iterator[str]:
    """A word with the endings -s, -ed and -ing. Other words of the same stem mean other things: "optional"."""
    yield word
    if word == "not":
        yield from ("cannot", "never")
    elif word.isalpha() and word not in STOP_WORDS and word not in NEGATORS and word not in PRONOUNS:
        bases = (word, word.removesuffix("e"), word + word[-1])
        yield from (base + ending for base in bases for ending in ("ed", "ing"))
        yield from (word + "s", word + "es")
        if word.endswith("y"):
            yield from (word[:-1] + "ies", word[:-1] + "ied")


def _inflected(words: str, ending: str = "") -> frozenset[str]:
    return frozenset(form for word in words.split() for form in inflections(word) if form.endswith(ending))


_ATTEND = (
    "assess check review read define write run try attach inspect look consult open name state know think consider "
    "identify cite capture add provide include collect gather produce verify confirm agree settle decide choose pick "
    "bother attempt examine evaluate analyse analyze search research save record take get work figure discuss specify"
)
_WORK = (
    "add fix update check look read run test try create write make implement remove change modify verify examine "
    "search find see start continue apply move use edit replace refactor rewrite revert clean debug investigate dig "
    "open build install commit push delete rename handle set wire copy compare trace inspect review work do get go "
    "take address correct adjust simplify restore switch put pick focus confirm ensure proceed finish extract rerun "
    "explore analyze analyse help mark amend merge pass integrate generate configure improve enhance identify retry "
    "port bump convert migrate format lint reply dispatch"
)

CLASSES = {
    "{speaker}": SPEAKERS,
    "{determiner}": DETERMINERS,
    "{preposition}": PREPOSITIONS,
    "{auxiliary}": AUXILIARIES,
    "{modal}": MODALS,
    "{condition}": CONDITIONS,
    "{connective}": CONNECTIVES,
    "{opine}": _words("think believe say know tell claim sure certain clear evidence proof sign"),
    "{attend}": _inflected(_ATTEND) | _words("written ran known thought chosen took taken got gone"),
    "{supply}": _words(_ATTEND) - _words("know think consider work take get"),
    "{attended}": _inflected(_ATTEND, "ed")
    | _words(
        "read run written known chosen taken made done met set satisfied addressed clear available ready final happened"
    ),
    "{work}": _words(_WORK),
    "{working}": _inflected(_WORK, "ing") | {"doing"},
    "{unknown}": _words(
        "tbd tbc todo unknown missing pending skipped unclear undefined later postponed deferred unreviewed unchecked "
        "unread unassessed unexamined uninspected unverified unconfirmed unwritten unmet unavailable outstanding"
    ),
    "{todo}": _words("todo todos remaining outstanding pending missing skipped unread unchecked"),
    "{none}": _words("none no nothing n/a false null zero 0 absent nobody neither"),
    "{wish}": _words(
        "like want wants need needs going ready time about propose intend good safe clear ok okay have happy decided "
        "permission requesting request asking cleared proceeding moving prefer better best wiser"
    ),
}
"""What a name in braces stands for in a cue."""
