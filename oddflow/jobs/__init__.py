"""The flows that oddflow deploys for itself: audits, announcements and upkeep. They work on the ledger."""
