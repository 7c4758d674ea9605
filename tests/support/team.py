"""The gate's server on loopback, and what its operator does."""

import os
from pathlib import Path

from starlette.responses import Response

from oddflow.gating.connection import local_gate
from oddflow.people import accounts, projects
from oddflow.service.app import Service


class Port:
    """One server for all tests. Each puts its own application behind it."""

    app = url = None

    async def __call__(self, scope, receive, send):
        await self.app(scope, receive, send)


class Team:
    def __init__(self, port, monkeypatch):
        self.port, self.url, self._monkeypatch = port, port.url, monkeypatch
        canon = os.environ.get("ODDFLOW_CANON", str(Path("canon").resolve()))
        self._gate = local_gate(canon=canon)
        self.projects, self.ledger = self._gate.projects, self._gate.projects.ledger
        projects.add(self.ledger, "shop", canon, by="operator")
        self.restart()

    def restart(self):
        self.port.app = Service(Response(status_code=404), self._gate)

    def key(self, name, role="agent", project="shop", **options):
        return accounts.add(self.ledger, name, role, project=project if role == "agent" else None, **options)

    def use(self, key):
        self._monkeypatch.setenv("ODDFLOW_API_URL", self.url)
        self._monkeypatch.setenv("ODDFLOW_API_KEY", key)
        return key

    def forget_the_ledger(self):
        """As on a laptop, which has a key and nothing else."""
        for name in ("ODDFLOW_DATABASE_URL", "ODDFLOW_CANON"):
            self._monkeypatch.delenv(name, raising=False)
