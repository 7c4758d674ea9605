"""A person's decisions, in one call each."""

from oddflow.people.ledger_desk import LedgerDesk


def _deciding(decision):
    def decide(ledger, id, *, by, authenticated_by=None, **options):
        return getattr(LedgerDesk(ledger, by, authenticated_by), decision)(id, **options)

    return decide


override, review, hold, waive = map(_deciding, ("override", "review", "hold", "waive"))


def rule(ledger, id, **options):
    return _deciding("rule")(ledger, id, **options).rulings[-1]
