"""The knowledge base in which cited links are looked up. Nothing outside it is ever read."""

import re
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import unquote, urlsplit

from oddflow.canon.model import ODDKIT_FOLDER, Canon
from oddflow.canon.sources import Folder, Source, open_source
from oddflow.canon.tables import front_matter
from oddflow.errors import AuditPending, CanonUnreachable
from oddflow.settings import Settings

_LINK = re.compile(r"(?<![\w+.-])([a-z][a-z0-9+.-]{1,30})://([^\s<>\"'`“”‘’()\[\]{}|,;#?]{1,500})", re.IGNORECASE)
_SCHEMES = frozenset({"klappy"})
MOST_LINKS = 50


def cited_links(text: str, schemes: frozenset[str] = _SCHEMES) -> list[str]:
    """Links into a knowledge base, without the punctuation that follows them in a sentence."""
    found = ((scheme.lower(), path.rstrip(".:!*_/…—")) for scheme, path in _LINK.findall(text))
    return list(dict.fromkeys(f"{scheme}://{path}" for scheme, path in found if path and scheme in schemes))


class KnowledgeBase:
    def __init__(self, source: Source, *, in_doubt: bool = False) -> None:
        """``in_doubt``: it is canon's location, whose layout cannot be told while canon cannot be read."""
        self._source = source
        self._in_doubt = in_doubt

    @property
    def schemes(self) -> frozenset[str]:
        """klappy://, and any other by which the documents name themselves."""
        return _SCHEMES | {uri.partition("://")[0] for uri in self._uris} - {"http", "https"}

    def document(self, link: str) -> str | None:
        """The text at a link or a path: ``klappy://canon/x`` is ``canon/x.md``, or the file with that ``uri``."""
        path = unquote(link.rpartition("://")[2]).strip("/").removesuffix(".md")
        for candidate in (f"{path}.md", f"{path}/README.md", f"{path}/index.md"):
            if (text := self._read(candidate)) is not None:
                return text
        return self._read(self._uris[link]) if link in self._uris else None

    def documents(self) -> Iterator[tuple[str, str]]:
        """Each path and its text. A website cannot be listed, so it has none."""
        if isinstance(self._source, Folder):
            for file in sorted(self._source.root.rglob("*.md")):
                path = file.relative_to(self._source.root).as_posix()
                if "node_modules" not in file.parts and file.is_file() and (text := self._read(path)) is not None:
                    yield path, text

    @cached_property
    def _uris(self) -> dict[str, str]:
        named = ((front_matter(text, "uri"), path) for path, text in self.documents())
        return {uri[0].strip("\"'").rstrip("/"): path for uri, path in named if uri}

    def _read(self, path: str) -> str | None:
        if self._in_doubt:
            raise AuditPending(f"Canon at {self._source.location} cannot be read, so links cannot be looked up yet.")
        parts = path.split("/")
        if (
            "\\" in path
            or not path.isprintable()
            or any(not 0 < len(part.encode()) < 250 or part[0] == "." for part in parts)
        ):
            return None
        if isinstance(self._source, Folder):
            root = self._source.root.resolve()
            if not root.is_dir():
                raise AuditPending(f"The knowledge base {root} is not a folder.")
            file = (root / path).resolve()  # a symbolic link may lead out
            content = file.read_bytes() if file.is_relative_to(root) and file.is_file() else None
        else:
            try:
                content = self._source.read(path)
            except CanonUnreachable as error:
                raise AuditPending(f"The knowledge base cannot be read: {error}.") from None
        return None if content is None else content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def configured_knowledge_base(settings: Settings, source: Source | None, canon: Canon | None) -> KnowledgeBase | None:
    """``ODDFLOW_KNOWLEDGE_BASE``, else canon's location if it has oddkit's layout."""
    if not settings.knowledge_base:
        if source and (canon is None or canon.warning):
            return KnowledgeBase(source, in_doubt=True)
        return KnowledgeBase(source) if source and canon and canon.folder == ODDKIT_FOLDER else None
    own = open_source(settings.knowledge_base)
    if source and urlsplit(own.location)[:2] == urlsplit(source.location)[:2]:  # canon's token goes to no other host
        own = open_source(settings.knowledge_base, settings.canon_token)
    return KnowledgeBase(own)
