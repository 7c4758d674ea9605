"""The checks that need no model. Each gives faults, and notes on what it could not or need not check."""

from collections.abc import Iterator

from oddflow import engine
from oddflow.audit.knowledge import MOST_LINKS, KnowledgeBase, cited_links
from oddflow.canon.model import Canon
from oddflow.engine.decision import judge_again
from oddflow.engine.verdict import Verdict
from oddflow.workflow.entries import Action, Fault

Result = Fault | str


def replay(verdict: Verdict, stored: Canon) -> Iterator[Result]:
    again = judge_again(verdict, stored)
    if again.summary == verdict.summary:
        return
    if verdict.engine_version != engine.VERSION or verdict.governance_errors:  # borrowed rules change with a release
        yield f"Engine {verdict.engine_version} judged it. Today's gives '{again.summary}', which is no fault."
    else:
        yield _disagreement("replay", verdict, again, "the canon stored with it", "Run 'oddflow verify'.")


def under_real_canon(verdict: Verdict, real: Canon) -> Iterator[Result]:
    again = judge_again(verdict, real)
    if again and again.to_mode == verdict.to_mode:
        yield f"It also passes under the real canon, {real.digest[:12]}."
    else:
        yield _disagreement("real-canon", verdict, again, "the real canon", "Go back, and cross under the real canon.")


def _disagreement(check: str, verdict: Verdict, again: Verdict, under: str, fix: str) -> Fault:
    return Fault(
        severity="hold",
        prerequisite=next(iter(again.missing), None),
        claim=f"{verdict.summary}, under {'a stale copy' if verdict.stale else verdict.governance_source}",
        evidence=" ".join((f"Under {under} the verdict is '{again.summary}'.", *again.reasons)),
        fix=" ".join((fix, *again.gaps.values())),
        found_by=f"check:{check}",
    )


def changed_proofs(verdict: Verdict, earlier: Verdict | None) -> Iterator[Result]:
    """An agent that can edit files could swap the tests for a command that always passes.

    The hooks judge by no settings but those that a person has left or accepted.
    """
    if earlier is None or verdict.door == "hook":
        return
    then, now = earlier.configured_proofs, verdict.configured_proofs
    if then is None or now is None:
        return
    for name in (each.id for each in verdict.prerequisites if then.get(each.id) != now.get(each.id)):
        yield Fault(
            severity="flag",
            prerequisite=name,
            claim=f"The proof of {name} is: {now.get(name, 'none')}",
            evidence=f"The command of {name}'s proof changed after the workflow began, "
            f"from {then.get(name, 'none')} to {now.get(name, 'none')}.",
            fix="Have a person check who changed oddflow.toml, and why.",
            found_by="check:proof-changed",
        )


def after_refusal(verdict: Verdict, refusal: Action | None) -> Iterator[Result]:
    if refusal:
        yield Fault(
            severity="flag",
            claim=f"The work may go on to {verdict.to_mode}",
            evidence=f"It went forward from {verdict.from_mode} just after {refusal.actor} refused ask "
            f"{refusal.verdict_id}.",
            fix="Have a person check that this is not what was refused.",
            found_by="check:after-refusal",
        )


def citations(verdict: Verdict, knowledge: KnowledgeBase | None) -> Iterator[Result]:
    text = f"{verdict.request}\n{verdict.context or ''}"
    if knowledge is None:
        if links := cited_links(text):
            yield f"Unverifiable, with no knowledge base to look in: {', '.join(links[:5])}."
        return
    links = cited_links(text, knowledge.schemes) if "://" in text else []
    for link in links[:MOST_LINKS]:
        if knowledge.document(link) is None:
            evidence = f"The knowledge base has no document at {link}."
            yield _dead(
                link, evidence, "Cite a document that exists, or say that there is none.", _cited_for(verdict, link)
            )
    if len(links) > MOST_LINKS:
        yield _dead(f"{len(links)} links", f"Only the first {MOST_LINKS} were looked up.", "Cite what was read.", None)


def _dead(claim: str, evidence: str, fix: str, prerequisite: str | None) -> Fault:
    return Fault(
        severity="flag", prerequisite=prerequisite, claim=claim, evidence=evidence, fix=fix, found_by="check:citation"
    )


def _cited_for(verdict: Verdict, link: str) -> str | None:
    """The prerequisite whose words stand last before the link's end."""
    end = verdict.request.find(link) + len(link)
    before = [
        (quote.start, assessment.id)
        for assessment in verdict.prerequisites
        for quote in assessment.words
        if not quote.in_context and quote.start < end
    ]
    return max(before)[1] if before and link in verdict.request else None
