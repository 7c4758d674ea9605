"""The decision, as a pure function of a request and canon."""

VERSION = 3
"""Raised whenever the same request and canon could get another verdict, so that audits expect no identical replay."""
