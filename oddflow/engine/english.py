"""Classes of English words. This is grammar only: whatever is particular to a way of working lives in canon."""


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Text reduces all punctuation to these four: the end of a sentence, a colon, a comma, a dash or bracket.
PUNCTUATION = _words(". : , -")
CONJUNCTIONS = _words("and but so because although though since while whereas however therefore then except plus")
CONDITIONS = _words("if unless when whenever once until before after whether")
RELATIVES = _words("that which who where")
CLAUSE_ENDS = PUNCTUATION | CONJUNCTIONS

ARTICLES = _words("a an the")
DETERMINERS = ARTICLES | _words("this that these those my our your their its each every any some all both another")
SPEAKERS = _words("i we let i'll we'll")
PRONOUNS = SPEAKERS | _words("it them us me you he she they everything")
BE_AND_HAVE = _words("am is are was were be been being has have had")
MODALS = _words("can could may might must shall should will would")
AUXILIARIES = BE_AND_HAVE | MODALS | _words("do does did")
ADVERBS = _words(
    "now just also already still really actually fully finally hereby please kindly here ever even currently "
    "officially therefore again successfully genuinely honestly truly quite yet today tonight first"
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

FILLERS = ARTICLES | BE_AND_HAVE | ADVERBS | _words("this that these those it them us me my our all both")
"""What may stand between the words of a phrase: "constraints *are all* met", "hand *this* off"."""

LIGHT_WORDS = _words(
    "ready go going proceed move moving forward next step start starting let time back ahead turn over out up off "
    "need live light call set way"
)
"""Too common to tell, on their own, what a message is about."""

VAGUE = _words("yes ok okay etc thing stuff something relevant applicable usual appropriate various one there")

WISHES = _words(
    "like want wants need needs going ready time about propose intend good safe clear okay ok have happy decided "
    "permission requesting request asking awaiting take taking took taken give get for cleared proceeding moving "
    "appreciate prefer better best wiser safer"
)
"""What turns the verb or noun after it into a request: "I'd *like* to release", "I *need* a rubber stamp"."""

CONSENTS = _words("ok okay right alright fine mind object best better")
"""What turns a condition into a request: "is it *fine* if I step back?"."""

PAST = _words("yesterday ago earlier previously usually normally always")
PERIODS = _words("night week month year quarter sprint time monday tuesday wednesday thursday friday weekend")
HABITUAL_VERBS = _words("takes took needs requires means costs fails shows seems looks runs happens uses")

VERB_NEGATORS = _words("not cannot never unable forgot skipped skipping skip neglected")
NOUN_NEGATORS = _words("no nothing none nobody neither nor zero without lack lacks lacking")
NEGATORS = VERB_NEGATORS | NOUN_NEGATORS
HEDGES = _words("almost nearly partly partially half mostly hardly barely")
INTENTIONS = _words("will i'll we'll todo should")

HARMS = _words(
    "fail fails failed failing failure failures break breaks broke broken breaking violate violates violated "
    "violation violations breach breaches breached regress regressed regression regressions flaky flake flakes error "
    "errors warning warnings conflict conflicts forbid forbids prevent prevents blocks red doubt"
)
"""A negation of one of these is good news: "no *failing* tests" does not deny the tests."""

ATTENDING = _words(
    "assess check review read define write run try attach inspect look consult open name say state know think "
    "consider find identify cite point make do get take have capture add provide include collect gather produce "
    "verify confirm agree settle decide choose pick see involve need require use bother ask attempt work figure "
    "go give send hand call claim examine evaluate analyse analyze search research save record list set meet pin"
)
"""Verbs of seeing to something. To negate one is to deny its object: "I did not *read* canon"."""

ATTENDED = _words(
    "assessed checked reviewed read defined written run tried attached inspected consulted opened named stated known "
    "considered identified cited made done taken captured added provided included collected gathered produced "
    "verified confirmed agreed settled decided chosen involved needed required used attempted examined evaluated "
    "looked thought worked figured recorded saved set met satisfied addressed clear available ready final exist "
    "discussed specified searched researched kept sure applicable happened started begun"
)
ABSENT = _words(
    "false null postponed deferred "
    "none no nothing n/a tbd tbc todo unknown missing pending skipped unclear undefined absent later unreviewed "
    "unchecked unread unassessed unexamined uninspected unverified unconfirmed unwritten unmet unavailable outstanding"
)
