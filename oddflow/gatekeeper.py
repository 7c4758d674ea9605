"""The gate for a program that has no Prefect flow."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from oddflow.canon.model import Canon
from oddflow.engine.verdict import Verdict
from oddflow.folders import absolute
from oddflow.gating.client import GateClient, Workplace
from oddflow.gating.connection import connect, on_a_ledger
from oddflow.gating.protocol import Asker, Request
from oddflow.proofs.function import Proofs
from oddflow.workflow.standing import Standing

if TYPE_CHECKING:
    from oddflow.ledger.ledger import Ledger
    from oddflow.projects.canons import Projects


class Gatekeeper:
    """One instance serves any number of threads, and survives a fork.

    Args:
        database_url: The ledger. Default: the server at ``ODDFLOW_API_URL``, else ``ODDFLOW_DATABASE_URL``, else a
            private file under ``~/.oddflow``.
        canon: A folder, a URL or a loaded canon. Default: ``ODDFLOW_CANON``, else ``canon/`` here or above, else the
            project's last good one, else ``minimal``.
        project: The folder from which ``oddflow.toml`` is looked for. Default: the working folder as it is now.
        access: With ``write`` or ``read``, a missing ledger is not created. ``read`` needs no right to write.
    """

    def __init__(
        self,
        database_url: str | None = None,
        canon: str | Path | Canon | None = None,
        *,
        project: str | Path = ".",
        access: Literal["create", "write", "read"] = "create",
    ) -> None:
        self._workplace = Workplace(Path(absolute(project)).resolve(), secrets=[database_url])
        self.gate = connect(database_url, canon, folder=self._workplace.project, access=access)

    @property
    def projects(self) -> "Projects":
        return on_a_ledger(self.gate).projects

    @property
    def ledger(self) -> "Ledger":
        """The record, for a program that may read it. An agent's key to a server gives no such thing."""
        return self.projects.ledger

    def request(
        self,
        request: str,
        *,
        workflow: str | None = None,
        to: str | None = None,
        context: str | None = None,
        subject: dict[str, Any] | None = None,
        key: str | None = None,
        proofs: Proofs | None = None,
    ) -> Verdict:
        """Judge a request and return its verdict, permitted or not, once that is durably on record.

        Args:
            request: What the agent wrote.
            workflow: Whose mode is at stake. Without one there is no current mode.
            to: A mode or transition key that settles the target, whatever the text says.
            context: Further evidence, such as a plan.
            subject: A JSON object that says what the request is about. Proofs and approvals hold for it alone.
            key: Makes a repeat within the workflow return the first verdict.
            proofs: By prerequisite, a function that must bear it out, beside any proof in ``oddflow.toml``.
        """
        asked = Request(text=request, context=context, to=to, subject=subject, key=key)
        return self.client(workflow).request(asked, proofs)

    def canon(self, workflow: str | None = None) -> Canon:
        """The one that serves now."""
        return self.client(workflow).state().canon

    def standing(self, workflow: str | None) -> Standing:
        """Without a workflow, every crossing is on offer."""
        return self.client(workflow).standing()

    def client(self, workflow: str | None, **origin: Any) -> GateClient:
        """``origin`` holds further fields of the ``Asker``."""
        return GateClient(self.gate, Asker(workflow=workflow, **origin), self._workplace)
