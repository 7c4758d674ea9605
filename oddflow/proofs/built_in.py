"""The proofs that canon's Proof column names, and that the gate runs itself."""

import re
from dataclasses import dataclass
from functools import partial

from oddflow import threads
from oddflow.audit.auditor import Auditor
from oddflow.audit.knowledge import MOST_LINKS, KnowledgeBase, cited_links
from oddflow.audit.report import Report
from oddflow.canon.model import Canon
from oddflow.engine.proof import Proof
from oddflow.engine.verdict import Verdict
from oddflow.errors import AuditPending, CanonError, ConfigurationError
from oddflow.projects.canons import Projects
from oddflow.proofs.prover import Claim

_OFFICIAL_NULL = re.compile(r"\bno[\s-]+house[\s-]+canon\b", re.IGNORECASE)
"""The specification's. Its plain tables have no column in which to declare it."""


@dataclass(frozen=True)
class LinksProver:
    knowledge: KnowledgeBase | None
    text: str
    """The request and its context, or the earlier ones from which the answer was carried over."""
    says_there_is_none: bool

    def prove(self, claim: Claim) -> Proof:
        proof = partial(Proof, claim.prerequisite, "links", "links")
        try:
            cited = self._cited()
            if not cited and (self.says_there_is_none or _OFFICIAL_NULL.search(self.text)):
                return proof("passed", output="The request says that there is nothing to cite.")
            if not cited:
                return proof("failed", "the request cites no link into the knowledge base")
            if self.knowledge is None:
                cause = "there is no knowledge base, so the operator must set ODDFLOW_KNOWLEDGE_BASE"
                return proof("error", cause, trouble="not configured")
            if len(cited) > MOST_LINKS:
                return proof("failed", f"the request cites more than {MOST_LINKS} links")
            dead = [link for link in cited if self.knowledge.document(link) is None]
        except (AuditPending, CanonError, OSError) as error:
            return proof("error", "the knowledge base cannot be read", output=str(error))
        if dead:  # a null beside it is no excuse
            lines = [f"No document is at {link}" for link in dead]
            return proof("failed", "a cited link leads nowhere", output="\n".join(lines))
        return proof("passed", output="\n".join(cited))

    def _cited(self) -> list[str]:
        if self.knowledge and "://" in self.text:
            return cited_links(self.text, self.knowledge.schemes)
        return cited_links(self.text)


class AuditProver:
    """The crossing's audit, made beforehand. Its ``report`` goes on the record if the crossing is then made."""

    def __init__(self, projects: Projects, canon: Canon, verdict: Verdict) -> None:
        """``verdict`` is as it would be recorded if the audit found nothing."""
        self._examine = lambda: Auditor(projects).examine(verdict, canon)
        self.report: Report | None = None

    def prove(self, claim: Claim) -> Proof:
        """What cannot be undone cannot wait for a review, so only a model's own doubts are left for one."""
        proof = partial(Proof, claim.prerequisite, "audit", "audit")
        try:
            self.report = self.report or threads.within(None, self._examine)  # the model starts a loop of its own
        except (AuditPending, ConfigurationError) as error:
            return proof("error", "the audit could not be made", output=str(error))
        grave = [fault for fault in self.report.faults if fault not in self.report.doubts]
        if grave:
            lines = [f"“{fault.claim}”: {fault.evidence} {fault.fix}" for fault in grave]
            return proof("failed", "the audit found fault", output="\n".join(lines))
        return proof("passed", output=self.report.note)
