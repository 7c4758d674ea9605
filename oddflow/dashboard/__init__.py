"""The door for people: pages over the ledger, and a read-only JSON API."""
