"""Tables as people write them."""

import re

import pytest

from oddflow import load_canon
from oddflow.errors import CanonMalformed
from tests.support.canons import OVERLAYS, PREREQUISITES, TRANSITIONS, write_canon


def swap_first_columns(text):
    return re.sub(r"(?m)^\|([^|]*)\|([^|]*)\|", r"|\2|\1|", text)


HARMLESS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "front matter and title": lambda text: "---\nuri: klappy://odd/x\n---\n\n# A | title\n\n" + text,
    "prose below": lambda text: text + "A last word.\n",
    "another table": lambda text: "| a | b |\n|---|---|\n| 1 | 2 |\n\n" + text,
    "backticks": lambda text: re.sub(r"\b(submit|sourced|drafting)\b", r"`\1`", text),
    "alignment colons": lambda text: text.replace("---", ":-:"),
    "header case": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "column order": swap_first_columns,
    "no outer pipes": lambda text: re.sub(r"(?m)^\| ?| ?\|$", "", text),
    "spacing": lambda text: text.replace("|", " \t| "),
    "empty rows": lambda text: text.replace("\n| r", "\n\n| | | | | |\n| r"),
    "a row in a comment": lambda text: text + "<!--\n| old | a | b | | x |\n-->\n",
    "a further column": lambda text: text.replace("|\n", "| Notes |\n").replace("---| Notes ", "---|---"),
}


@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_a_table_as_people_write_it_has_the_same_rules(change, tmp_path):
    written = load_canon(write_canon(tmp_path / "written", change(TRANSITIONS), change(PREREQUISITES)))
    assert written.has_rules_of(load_canon(write_canon(tmp_path / "clean")))


def test_an_escaped_pipe_stays_in_its_cell(tmp_path):
    canon = load_canon(write_canon(tmp_path, prerequisites=PREREQUISITES.replace("top line", r"top \| line")))
    assert canon.prerequisites["titled"].gap == "Give the piece its top | line."


def test_front_matter_and_a_kind_column_say_what_plain_tables_imply(tmp_path):
    table = TRANSITIONS.replace("Terms |", "Terms | Kind |").replace("| publish |\n", "| publish | Escalation |\n")
    canon = load_canon(write_canon(tmp_path, "---\nstart: review\n---\n" + table))
    assert (canon.start, canon.transitions[1].kind) == ("review", "escalation")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("| drop | review | drafting | step back, rethink |", "cells"),
        ("| drop | review | drafting | step back, rethink | |", "shifted"),
        ("| drop | review | drafting | | checked, titled | |", "shifted"),
        ("| drop | review | drafting | | a | b |", "cells"),
        ("| Submit | review | drafting | | again |", "duplicate key 'submit', first used on line 3"),
        ("| drop | review | | | drop |", "must name a mode"),
        ("| drop | review | cancelled | | drop |", "built-in state"),
    ],
)
def test_an_ambiguous_row_is_refused_with_file_line_and_cause(row, cause, tmp_path):
    with pytest.raises(CanonMalformed, match=rf"transitions\.md:6: .*{cause}"):
        load_canon(write_canon(tmp_path, f"{TRANSITIONS}{row}\n"))


def test_another_encoding_is_named(tmp_path):
    (write_canon(tmp_path) / "transitions.md").write_text(TRANSITIONS, encoding="utf-16")
    with pytest.raises(CanonMalformed, match="UTF-8"):
        load_canon(tmp_path)


@pytest.mark.parametrize("folder", ["odd/gate", "canon", "."])
def test_each_layout_loads(folder, tmp_path):
    write_canon(tmp_path / "base" / folder)
    assert load_canon(tmp_path / "base").modes == ("drafting", "review", "published")


def load(folder, transitions=TRANSITIONS, prerequisites=PREREQUISITES):
    return load_canon(write_canon(folder, transitions, prerequisites))


@pytest.mark.parametrize(
    ("table", "strict"),
    [
        (PREREQUISITES, True),
        (OVERLAYS, False),
        (OVERLAYS.replace("## Prerequisite Overlays", "### **prerequisite  overlays**"), False),
        (OVERLAYS.replace("missing |", "missing | Match |"), True),
        (PREREQUISITES.replace("missing |", "missing | Match |").replace('." |', '." | Plain |'), False),
    ],
)
def test_only_oddkits_table_is_plain_without_saying_so(table, strict, tmp_path):
    assert {each.strict for each in load(tmp_path, prerequisites=table).prerequisites.values()} == {strict}


@pytest.mark.parametrize(
    "written",
    [
        "## titled\n- Terms: title, top line\n- Nulls: none is an answer",
        "### `Titled`\n\nProse.\n\n* **Terms:** title,\ntop line\n\n* **nulls**: None is an answer.\n\nMore, prose.",
        "## titled\n- Terms (in print): title\n- Terms (on a screen): top\n  line\n- Nulls: none is an answer",
        "## titled\n- Terms:\n  - title\n  - top line\n- An aside, of no account\n- Nulls: none is an answer",
    ],
)
def test_a_list_below_the_table_adds_to_its_row(written, tmp_path):
    titled = load(tmp_path, prerequisites=f"{PREREQUISITES}\n{written}").prerequisites["titled"]
    assert (titled.terms, titled.nulls, titled.none_is_an_answer) == (("headline", "title", "top line"), (), True)


@pytest.mark.parametrize("indent", ["", "  "])
def test_a_wrapped_line_that_begins_with_the_sign_for_a_number_is_no_heading(indent, tmp_path):
    written = f"## titled\n- Terms: title,\n{indent}# words\n- Refuted by: untitled\n\n{indent}# Notes\n- Terms: other"
    titled = load(tmp_path, prerequisites=f"{PREREQUISITES}\n{written}").prerequisites["titled"]
    assert (titled.terms, titled.refuters) == (("headline", "title", "# words"), ("untitled",))


@pytest.mark.parametrize(
    ("transitions", "prerequisites", "cause"),
    [
        (TRANSITIONS, PREREQUISITES.replace("missing |", "missing | Matching |"), "s.md:1: .*'Matching' .* 'Match'"),
        (TRANSITIONS, PREREQUISITES.replace("missing |", "missing | Proof type |"), "'Proof type' is nearly 'Proof'"),
        (TRANSITIONS.replace("Terms |", "Terms | Kinds |"), PREREQUISITES, "'Kinds' is nearly 'Kind'"),
        (f"---\nstart_mode: review\n---\n{TRANSITIONS}", PREREQUISITES, "s.md:2: .*'start_mode' is nearly 'start'"),
        (TRANSITIONS, f"---\ndenial: nicht\n---\n{PREREQUISITES}", "'denial' is nearly 'denials'"),
        (TRANSITIONS, f"{PREREQUISITES}\n## titled\n- Refutes by: x", "s.md:8: .*is nearly 'Refuted by'"),
        (TRANSITIONS, f"{PREREQUISITES}\n## title\n- Refuted by: x", "'title' is nearly 'titled'"),
        (TRANSITIONS, f"{PREREQUISITES}\n## titled\n- Terms: {{head}}\n- {{heads}}: x", "no word list is named {head}"),
        (f"{TRANSITIONS}\n| Mode | Tools |\n|-|-|\n| draft | read |", PREREQUISITES, "no row has the mode 'draft'"),
    ],
    ids=lambda value: value[-25:],
)
def test_a_near_miss_is_an_error(transitions, prerequisites, cause, tmp_path):
    with pytest.raises(CanonMalformed, match=cause):
        load(tmp_path, transitions, prerequisites)


def test_other_keys_of_the_front_matter_are_the_authors_own(tmp_path):
    assert load(tmp_path, f"---\nstatus: active\nstarted: 2026-05-01\n---\n{TRANSITIONS}").start == "drafting"


def test_the_table_of_modes_keeps_its_patterns(tmp_path):
    table = "\n| Mode | Tools | Writable paths |\n|-|-|-|\n| Review | read, `mcp__*` | `**/notes/*`, *.txt |\n"
    review = load(tmp_path, TRANSITIONS + table).allowances["review"]
    assert (review.tools, review.writable) == (("read", "mcp__*"), ("**/notes/*", "*.txt"))


@pytest.mark.parametrize(
    ("row", "kind", "sources"),
    [
        ("| x | review, Published | drafting | | x |", "back", ("review", "published")),
        ("| x | any | review | | x |", "back", ("published",)),
        ("| x | * | captain-escalation | | x |", "escalation", ("drafting", "review", "published")),
        ("| x | review, all | spiked | | x |", "forward", ("review", "drafting", "published")),
    ],
)
def test_from_names_several_modes_or_all(row, kind, sources, tmp_path):
    parsed = load(tmp_path, f"{TRANSITIONS}{row}\n").transitions[-1]
    assert (parsed.kind, parsed.from_modes) == (kind, sources)
