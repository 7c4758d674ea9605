"""The proofs that canon's Proof column can name."""

import re

from oddflow.audit.auditor import Auditor
from oddflow.audit.checklist import Gate
from oddflow.audit.knowledge import MOST_LINKS, cited_links, configured_knowledge_base
from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.engine.verdict import Assessment, Verdict
from oddflow.errors import AuditPending, CanonError, ConfigurationError
from oddflow.ledger.ledger import Ledger
from oddflow.proofs.functions import off_the_loop
from oddflow.proofs.result import Answer
from oddflow.settings import read_settings

_OFFICIAL_NULL = re.compile(r"\bno[\s-]+house[\s-]+canon\b", re.IGNORECASE)
"""The specification's. Its plain tables have no column in which to declare it."""


def ruling(ledger: Ledger, verdict: Verdict) -> Answer:
    """An approval serves one crossing, since that crossing ends the stay in the mode in which it was given."""
    last = ledger.ruling_in_mode(verdict.workflow, str(verdict.current)) if verdict.workflow else None
    if last is None:
        advice = "Ask the captain, and wait for the ruling. An approval serves one crossing."
        return Answer("failed", "the captain has approved no ask since the workflow entered this mode", advice)
    if not last.approved:
        return Answer("failed", f"the captain refused ask {last.verdict_id}")
    return Answer("passed", output=f"{last.actor} approved ask {last.verdict_id}.")


def links(gate: Gate, canon: Canon, verdict: Verdict, assessment: Assessment) -> Answer:
    """A null excuses no dead link that stands beside it."""
    text = f"{verdict.request}\n{verdict.context or ''}"
    try:
        knowledge = configured_knowledge_base(read_settings(), gate.source, canon)
        cited = cited_links(text, knowledge.schemes) if knowledge and "://" in text else cited_links(text)
        if not cited:
            if assessment.null or _OFFICIAL_NULL.search(text):
                return Answer("passed", output="The request says that there is nothing to cite.")
            return Answer("failed", "the request cites no link into the knowledge base")
        if knowledge is None:
            return Answer("error", "there is no knowledge base, so the operator must set ODDFLOW_KNOWLEDGE_BASE")
        if len(cited) > MOST_LINKS:
            return Answer("failed", f"the request cites more than {MOST_LINKS} links")
        dead = [link for link in cited if knowledge.document(link) is None]
    except (AuditPending, CanonError, OSError) as error:
        return Answer("error", "the knowledge base cannot be read", str(error))
    if dead:
        return Answer("failed", "a cited link leads nowhere", "\n".join(f"No document is at {link}" for link in dead))
    return Answer("passed", output="\n".join(cited))


class Audit:
    """The crossing's audit, made beforehand. Its report goes on the record if the crossing is then made."""

    def __init__(self, gate: Gate, canon: Canon) -> None:
        self._gate, self._canon = gate, canon
        self.report: Report | None = None

    def __call__(self, verdict: Verdict) -> Answer:
        """What cannot be undone cannot wait for a review, so only a model's own doubts are left for one."""
        try:
            self.report = report = self.report or off_the_loop(
                lambda: Auditor(self._gate).examine(verdict, self._canon)
            )
        except (AuditPending, ConfigurationError) as error:
            return Answer("error", "the audit could not be made", str(error))
        grave = [fault for fault in report.faults if fault not in report.doubts]
        if grave:
            found = "\n".join(f"“{fault.claim}”: {fault.evidence} {fault.fix}" for fault in grave)
            return Answer("failed", "the audit found fault", found)
        return Answer("passed", output=report.note)
