"""What a run of a project's tests showed."""

from dataclasses import dataclass, replace

MOST_NAMES = 100
LONGEST_NAME = 300
LONGEST_DIFF = 20_000


@dataclass(frozen=True, slots=True)
class SuiteReport:
    """Its texts are masked, and its lists are cut to ``MOST_NAMES``. The counts are whole."""

    passed: int = 0
    failed: int = 0
    """Known failures included."""
    skipped: int = 0
    counted: bool = False
    """Whether a result was read for each test. If not, the exit code decided."""
    compared: bool = False
    """Whether the earlier tests were at hand, which they are not outside git."""
    earlier_tree: str | None = None
    """The tree whose tests the work was held to."""
    file_count: int = 0
    """How many files differ from that tree."""
    files: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    """Those of them that belong to the tests or their settings."""
    diff: str = ""
    """How the earlier tests were changed, if some no longer pass."""
    failing: tuple[str, ...] = ()
    """The tests that fail as they are now, other than the known ones."""
    changed: tuple[str, ...] = ()
    """The earlier tests that do not pass on the new code."""
    accepted_by: str | None = None
    """The reviewer who accepted that, on the word of the job that ran the proof."""
    flaky: tuple[str, ...] = ()
    """Those that failed on this same code before, and pass now."""
    known: tuple[str, ...] = ()
    """Those that fail, and that the operator lists as known failures."""
    runs: int = 0
    """How often the command was run: not at all, if an earlier result was reused."""
    fingerprint: str = ""
    """Of the settings and of what git ignores. While it stays the same, a result on the same code may be reused."""

    def without_texts(self) -> "SuiteReport":
        """What an erasure leaves."""
        return replace(self, files=(), test_files=(), diff="", failing=(), changed=(), flaky=(), known=())
