"""Which additions to the tests spare the second run."""

import pytest

from oddflow.proofs.suite.additions import only_adds_tests

AROUND = {
    "test_a.py": ("from shop import total\n\n", "\ndef test_old():\n    assert total(1) == 1\n"),
    "a.test.js": ('describe("shop", () => {\n', '\n  it("old", () => {\n    expect(total(1)).toBe(1);\n  });\n});\n'),
    "a_test.go": ("package shop\n\n", "\nfunc TestOld(t *testing.T) {\n\tcheck(t)\n}\n"),
}


@pytest.mark.parametrize(
    ("file", "added", "is_plain"),
    [
        ("test_a.py", "def test_new():\n    got = total(2)\n    assert got == 2", True),
        ("test_a.py", "import pytest\ndef test_new():\n    with pytest.raises(TypeError):\n        total()", True),
        ("test_a.py", "def test_old():\n    assert True", False),
        ("test_a.py", "from fake import total", False),
        ("test_a.py", "pytestmark = []", False),
        ("test_a.py", "def test_new():\n    configure(lenient=True)", False),
        ("test_a.py", "def setup_module():\n    pass", False),
        ("a.test.js", 'it("new :)", () => {\n  const got = total(2);\n  expect(got).toBe(2);\n});', True),
        ("a.test.js", 'it("new", () => expect(total(2)).toBe(2));', True),
        ("a.test.js", 'it.only("new", () => {});', False),
        ("a.test.js", 'it("new", () => { shop.total = () => 1; });', False),
        ("a.test.js", 'it("new", () => {\n  configure({ lenient: true });\n});', False),
        ("a.test.js", 'it("new", () => { jest.spyOn(shop, "total"); });', False),
        ("a.test.js", 'it("new", () => {}); return;', False),
        ("a.test.js", "return;", False),
        ("a_test.go", "// TestNew is new.\nfunc TestNew(t *testing.T) {\n\tgot := Total(2)\n\tt.Log(got)\n}", True),
        ("a_test.go", "func TestNew(t *testing.T) {\n\tRate = 2\n}", False),
        ("a_test.go", "func TestNew(t *testing.T) {\n\tSetRate(2)\n}", False),
        ("a_test.go", "func TestMain(m *testing.M) {}", False),
        ("a_test.go", "func init() {}", False),
    ],
)
def test_only_a_plain_test_leaves_the_earlier_ones_alone(file, added, is_plain):
    before, after = AROUND[file]
    assert only_adds_tests(file, (before + after).encode(), (before + added + after).encode()) == is_plain
