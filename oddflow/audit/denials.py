"""On a plain table, "I did not read canon" meets a prerequisite, as specified. It is left to the audit to notice."""

from collections.abc import Iterator

from oddflow.canon.model import Canon, Prerequisite
from oddflow.canon.tiers import minimal_canon
from oddflow.engine.echo import Echoes
from oddflow.engine.evidence import Examiner, plain_stems
from oddflow.engine.verdict import Verdict
from oddflow.language.markdown import Message
from oddflow.language.scope import cue_finder, read
from oddflow.language.text import stem


def resting_on_denials(verdict: Verdict, canon: Canon) -> Iterator[tuple[str, str]]:
    """Each plain prerequisite of which every mention is denied, with the first such denial."""
    plain = [each for name in verdict.met if (each := canon.prerequisites.get(name)) and not each.strict]
    if plain:
        message = Message(f"{verdict.request}\n\n{verdict.context or ''}")
        examiner = Examiner([_strictly(each, message) for each in plain], minimal_canon().word_lists, Echoes(()))
        for each, evidence in zip(plain, examiner.examine(read(message, cue_finder(canon.denials))), strict=True):
            for denial in evidence.denied[:1] if not evidence.affirmed else ():
                yield each.id, message.visible[denial.start : denial.end]


def _strictly(plain: Prerequisite, message: Message) -> Prerequisite:
    """With its terms, and the words that they met here. The official nulls are those of the shipped canon."""
    stems = {word for term in plain.terms for word in plain_stems(term)}
    words = sorted({form for form in message.prose.forms if stem(form) in stems})
    shipped = minimal_canon().prerequisites.get(plain.id, plain)
    return shipped.model_copy(update={"strict": True, "terms": (*plain.terms, *words), "refuters": (), "menders": ()})
