"""Tell a message's prose from its code, pasted output and quotations, and find what a heading governs.

A markdown library would take longer over a message than the whole decision does, and would not keep each word's place.
Here whatever is taken out leaves spaces, so every character stays where it was.
"""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from oddflow.language import english as en
from oddflow.language.text import BOX, CODE, Text

_UNSEEN = re.compile(r"(\x1b(?:\[[0-9;?]*+[ -/]*+[@-~]|\(B)|\r(?=\n)|[\u200b-\u200d\ufeff\xad\ufe0f])")
_UNSEEN_SIGNS = "\x1b\r\u200b\u200c\u200d\ufeff\xad\ufe0f"  # quicker to look for one by one
_BULLET = r"(?:[-*+•]|\d{1,3}[.)])[ \t]"
_LOG_LINE = (
    r"(?:\$ |\[?\d{4}-\d\d-\d\d[T ]\d\d:|\[?\d\d:\d\d:\d\d|\[?(?:DEBUG|INFO|WARN|WARNING|ERROR|FAILED|PASSED)\]? )"
)
# Each pattern begins with the line break before it, by which a search skips quickly from line to line.
_NOT_PROSE = re.compile(
    rf"""\n(?:
        [ \t]*+(?:{_BULLET})?(?P<fence>`{{3,}}+|~{{3,}}+)[ \t]*+(?P<language>[\w+#-]*+)[^\n`]*+
           (?P<body>(?:\n(?![ \t]*+(?P=fence)[`~]*+[ \t]*+(?:\n|\Z))[^\n]*+)*+)(?:\n[^\n]*+)?
      | (?:[ \t]*+(?:>|//|{_LOG_LINE.replace(" ", "[ ]")})[^\n]*+)
      | (?<=:\n)(?:(?:\n(?:[ ]{{4}}|\t)(?![ \t]*+{_BULLET})[^\n]*+)++)
    )""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_OUTPUT = {"", "text", "txt", "plain", "plaintext", "console", "log", "output", "sh", "bash", "shell", "md", "markdown"}
_OUTPUT |= {"json", "yaml", "yml"}

_LABEL = r"[*_]{0,2}(?:[A-Z][\w'’-]*+(?: [\w'’-]++){0,3}|\w+_\w++)[*_]{0,2}:"
_BREAK = re.compile(
    rf"\n(?P<blank>\s*\n)?[ \t]*+(?P<marker>#{{1,6}}[ \t]|\||(?:{_BULLET}[ \t]*+)?\[[ xX]\]|{_BULLET})?"
)
_OPENS_LABEL = re.compile(_LABEL).match
_OPENS_ANY_LABEL = re.compile(r"[\w\"' -]{1,40}+:\s").match
_HEADING = re.compile(r"[ \t]*+(?:(#{1,6})[ \t]|\*\*[^*\n]{1,80}+\*\*[ \t]*+(?:\n|\Z))").match
_LEADS_ON = (en.STOP_WORDS | en.CONDITIONS | en.CONJUNCTIONS | en.DETERMINERS | en.NEGATORS) - {"it", "none", "nothing"}
_LIST = re.compile(rf"(?:\n\n?(?:[ \t]*+{_BULLET}|[ \t]{{2}}|{CODE})[^\n]*+(?:\n[a-z][^\n]*+)*+)++")
_PARAGRAPH = re.compile(r"\n++[^\n]*+(?:\n[^\n]++)*+")
_QUOTATION = re.compile(
    r"""`[^`]{1,300}+`|“[^“”]{1,300}+”|"(?<!\w")[^\s"][^"]{0,300}+"|‘[^‘’]{1,100}+’|'(?<!\w')[^\s'][^']{0,100}+'(?!\w)"""
)


class Message:
    def __init__(self, source: str) -> None:
        self.source = source
        self._pieces = [source]
        if any(map(source.__contains__, _UNSEEN_SIGNS)):
            self._pieces = _UNSEEN.split(source)
        self.visible = "".join(self._pieces[::2]).replace("\r", "\n")
        """The text without colour codes. Every offset here is one into this."""
        self._pasted: list[tuple[int, int]] = []
        uncommented = _COMMENT.sub(lambda found: " " * len(found[0]), self.visible)
        self._prose = _NOT_PROSE.sub(self._take_out, "\n" + uncommented)[1:]
        self.prose = Text(_sentences(self._prose))
        self._quotation_edges: list[int] | None = None

    def pasted(self) -> Text | None:
        """Output and block quotations, in which each line is a sentence. Source code is not among them."""
        if not self._pasted:
            return None
        ends = [0, *(end for _, end in self._pasted)]
        kept = (
            self.visible[start:end].rjust(end - last) for last, (start, end) in zip(ends, self._pasted, strict=False)
        )
        return Text("".join(kept))

    @property
    def own_words(self) -> str:
        """The prose with its lines as they were, less what it quotes."""
        return _QUOTATION.sub(CODE, self._prose)

    def excerpt(self, start: int, end: int) -> tuple[int, int]:
        """Where in the source a stretch of the visible text stands."""
        if len(self._pieces) == 1:
            return start, end
        seen, unseen = self._shifts
        return start + unseen[bisect_right(seen, start)], end + unseen[bisect_right(seen, end - 1)]

    def is_quoted(self, offset: int) -> bool:
        """Whether it is in quotation marks or in inline code, unless the whole message is."""
        if self._quotation_edges is None:
            whole = len(self._prose.strip())
            quotations = _QUOTATION.finditer(self._prose)
            self._quotation_edges = [edge for found in quotations if len(found[0]) < whole for edge in found.span()]
        return bisect_right(self._quotation_edges, offset) % 2 == 1

    def section(self, offset: int) -> int:
        """Where the part ends that a heading or label governs, given the offset of its colon.

        What follows the last list under a heading is not part of it, but closes the message: "All tests pass."
        """
        prose = self._prose
        start = prose.rfind("\n", max(offset - 200, 0), offset) + 1
        end = prose.find("\n", offset) % (len(prose) + 1)
        heading = _HEADING(prose, start)
        if heading and heading[1]:
            following = re.compile(rf"\n[ \t]*+#{{1,{len(heading[1])}}}[ \t]").search(prose, end)
            limit = len(prose)
            if following:
                limit = following.start()
            return max((found.end() for found in _LIST.finditer(prose, end, limit)), default=limit)
        if prose[offset:end].strip(":*_ \t"):
            return offset
        item = re.compile(rf"([ \t]*+){_BULLET}").match(prose, start)
        if item:
            below = re.compile(rf"(?:\n++{item[1]}[ \t][^\n]*+)++").match(prose, end)
        else:
            below = _LIST.match(prose, end) or _PARAGRAPH.match(prose, end)
        if below is None:
            return end
        return below.end()

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        lengths = list(map(len, self._pieces))
        return list(accumulate(lengths[:-1:2])), [0, *accumulate(lengths[1::2])]

    def _take_out(self, block: re.Match[str]) -> str:
        if (block["language"] or "").lower() in _OUTPUT:
            start, end = block.span()
            if block["fence"]:
                start, end = block.span("body")
            self._pasted.append((max(start - 1, 0), end - 1))
        return f"\n{CODE}".ljust(len(block[0]))


def _sentences(prose: str) -> str:
    """Leave a line break only where it ends a sentence, join a heading to its text by a colon, and drop bullets."""
    prose = "\n" + prose
    kept: list[str] = []
    position, above, marker = 0, "", ""
    for gap in _BREAK.finditer(prose):
        start, end = gap.span()
        words, following = prose[position:start], prose[end : end + 60]
        line = marker + words
        blank, marker = gap.groups("")
        is_new_block = bool(marker or blank or _is_among_fields(above, line, following))
        joint = _joint(line, following, marker, is_new_block=is_new_block)
        if "[ ]" in marker:
            joint += BOX
        kept += words, joint.ljust(end - start)
        position, above = end, line
    return "".join([*kept, prose[position:]])[1:]


def _is_among_fields(above: str, line: str, following: str) -> bool:
    return bool(_OPENS_ANY_LABEL(line) and (_OPENS_ANY_LABEL(above) or _OPENS_ANY_LABEL(following)))


def _joint(line: str, following: str, marker: str, *, is_new_block: bool) -> str:
    """What a line break amounts to: the end of a sentence, a colon, or a mere space."""
    ending = line.rstrip(" \t*_")[-1:]
    if ending == ":":
        is_unanswered = not marker and len(line) < 40 and _OPENS_LABEL(following)
        if is_unanswered:
            return "\n"
        return " "
    if ending.isalnum() and following and marker[:1] != "#" and _HEADING(line):
        return "|"
    if is_new_block or not following or line.startswith("#") or CODE in (ending, following[0]) or ending == "|":
        return "\n"
    opens_sentence = following[0].isupper() and not following[1:2].isupper()
    if _OPENS_LABEL(following) or (opens_sentence and not _leads_on(line)):
        return "\n"
    return " "


def _leads_on(line: str) -> bool:
    """Whether its last word needs another after it. The "no" of "Tested: no" does not."""
    before, last = ["", "", *line[-30:].lower().split()][-2:]
    return last.endswith((",", "n't", "n’t")) or (last in _LEADS_ON and not before.rstrip("*").endswith(":"))
