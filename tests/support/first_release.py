"""A program for release 0.1.0, run by that release's own code. It fills a ledger."""

from importlib import import_module

from released_work import finish, ledger, work

from oddflow import captain
from oddflow.ledger.chain import Scope
from oddflow.ledger.filters import Filter

work(captain, import_module("oddflow.audit.review"), Scope, ledger.read)
finish(ledger.read, lambda reader: reader.verdicts(Filter(), limit=1000))
