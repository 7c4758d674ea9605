"""Mask credentials, and characters that a database cannot hold, before a text is judged or kept."""

import re

MASK = "[***]"
"""Holds no word, so it meets no prerequisite of any canon."""

# (how a token begins, what follows)
_TOKENS = (
    ("gh", r"[pousr]_[A-Za-z0-9]{20,}"),
    ("github_pat_", r"\w{20,}"),
    ("glpat-", r"[\w.-]{19,}\w"),
    ("sk-", r"(?=[\w-]{0,200}[\dA-Z])[\w-]{20,}"),
    ("sk_", r"(?:live|test)_\w{10,}"),
    ("rk_", r"(?:live|test)_\w{10,}"),
    ("whsec_", r"[\w+/=]{20,}"),
    ("xox", r"[a-z]-[\w-]{10,}"),
    ("xapp-", r"[\w-]{10,}"),
    ("AKIA", r"[A-Z0-9]{16}"),
    ("ASIA", r"[A-Z0-9]{16}"),
    ("AIza", r"[\w-]{30,}"),
    ("ya29.", r"[\w.-]{20,}\w"),
    ("SG.", r"[\w-]{16,100}\.[\w-]{16,}"),
    ("npm_", r"[A-Za-z0-9]{30,}"),
    ("pypi-", r"AgE[\w-]{20,}"),
    ("hf_", r"[A-Za-z0-9]{30,}"),
    ("hvs.", r"[\w-]{20,}"),
    ("dop_v1_", r"\w{30,}"),
    ("pn", r"[ub]_[A-Za-z0-9]{30,}"),
    ("eyJ", r"[\w-]{8,400}+\.[\w-]{8,}+\.?[\w-]*"),
)
_NAMES = ("password", "passwd", "secret", "token", "api_key", "apikey", "api-key", "access_key")
# (what follows such a name, the value). Prose, as in "the secret: rotation", is no value.
_VALUES = (
    ("=", r"""(?:"[^"\n]{4,200}"|'[^'\n]{4,200}'|(?:[^\s&"']|&(?!\w{1,40}=)){4,})"""),
    (r"""\\?["']? ?[:=] ?\\?["']""", r"""[^\s"']{4,200}(?=["'])"""),
    (r"""["']? ?[:=] ?""", r"(?=[\w+/=!@#$%^*-]{0,200}\d)[\w+/=!@#$%^*-]{12,}"),
)


def _begun(lead: str) -> str:
    r"""A token's start, unless inside a word. An escape such as \n, %3D or a colour code is no part of a word."""
    return rf"{lead}(?:(?<![A-Za-z0-9-]{lead})|(?<=\\[nrt]{lead})|(?<=%[0-9A-F]{{2}}{lead})|(?<=[\d\[]m{lead}))"


# (a hint that must be in the lower-cased text, a pattern whose group "kept" survives)
_PATTERNS = [
    (
        "private key",
        r"(?P<kept>)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----)[\s\S])*+-----END [A-Z0-9 ]{0,50}-----|(?:(?:\s|\\n)*+[A-Za-z0-9+/=]{16,}+)*+)",
    ),
    ("@", r"(?P<kept>://[^\s:/]{0,200}+:)(?!\d{1,5}/)(?:(?!://)\S){1,500}(?=@[\w\[])"),
    ("@", r"(?P<kept>://)[\w-]{20,200}+(?=@)"),
    ("hooks.slack.com", r"(?P<kept>hooks\.slack\.com/services/)[\w/]{20,}"),
    ("bearer ", r"(?P<kept>(?i:bearer) {1,5})(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{15,}[\w=]=*"),
    ("basic ", r"(?P<kept>(?i:authorization\W{1,8}basic) )[\w+/]{8,}=*"),
    *((name, rf"(?P<kept>(?i:{name}){joint}){value}") for name in _NAMES for joint, value in _VALUES),
    *((lead.lower(), rf"(?P<kept>){_begun(re.escape(lead))}{rest}") for lead, rest in _TOKENS),
]
_BY_HINT = {hint: [re.compile(pattern) for own, pattern in _PATTERNS if own == hint] for hint, _ in _PATTERNS}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def _masked(found: re.Match[str]) -> str:
    return found["kept"] + MASK


def mask(text: str) -> str:
    """Masking twice changes nothing more, so a recorded request replays as it was judged."""
    if "\0" in text or not text.isascii():
        text = _UNSTORABLE.sub("\ufffd", text)
    lower = text.lower()
    for hint in filter(lower.__contains__, _BY_HINT):
        for pattern in _BY_HINT[hint]:
            text = pattern.sub(_masked, text)
    return text
