"""Which lines of shell are known only to read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddflow.tools.readonly_commands import changing_part
from oddflow.tools.shell import parse

READING = r"""
ls
ls -la ~ "$HOME/x" ${PWD} src/*.py src/{a,b}.py
/bin/ls
grep -rn "a > b" . 2>/dev/null | head -20
grep -r 'rm -rf $(x)' . 2>&1 | sort -u | uniq -c | sort -rn
grep -E "a\|b$" f &>/dev/null && echo yes || echo no >&2
cd src && git log --oneline -5 -- a.py; git status --short
git --no-pager -C sub diff --stat HEAD~1..@{u}
git log --format='%h %s' | wc -l
git show HEAD:a.py
git branch -avv
git branch --show-current
git branch --list 'fix/*'
git branch --contains HEAD
git tag
git tag -l 'v1*' --sort=-creatordate
git stash list
git remote -v
git config --get user.name
git config user.name
git grep -n -o TODO
git reflog -3
PAGER=cat LC_ALL=C git log
find . -name '*.py' -not -path './.venv/*' -type f
find "$HOME" -name \*.py -print0 | xargs -0 grep -l x
find . -type f | xargs -n 1 wc -l
sed -n '10,25p' a.py
sed -n -e 1p -e '$p' a.py
sed -n '/^class /,/^def /p' a.py
sed -n '1,5{p;q}' a.py
cat a | sed 's/^ *//; s|w|e|g' | cut -d: -f1
nl -ba a.py | sed -n '1,200p'
rg -n --glob '*.py' --pretty needle
rg --files
sort -k2 -t, a.csv
uniq -f 1 a
wc -l < a.py
cat <<< word
for f in *.py; do echo "$f"; head -3 "$f"; done
if [ -f a ]; then cat a; else echo none; fi
[[ -d src ]] && (cd src; ls)
test -e a && pwd # rm a
command -v python
date +%F
env
tree -L 2
jq '.a > 1' a.json
diff -u a b
oddflow status w
"""

CHANGING = r"""
echo a > f
echo a >> f
echo a >| f
echo a &> f
echo a >& f
ls 2> errors
> f
ls <> f
cat a | tee b
ls; rm a
ls && touch a
ls || mkdir a
ls & rm a
(cd a; rm b)
{ ls; } > f
echo $(rm a)
echo "$(ls)"
echo `rm a`
echo "`rm a`"
cat <(rm a)
ls > >(tee f)
echo ${a:=b}
echo $((a[$(rm a)]))
echo a#b; rm a
echo \ #; rm a
$program a
"$(which rm)" a
./ls
/tmp/ls
'git log'
PATH=. ls
GIT_EXTERNAL_DIFF=x git diff
export PAGER=x
for PATH in .; do ls; done
f() { ls; }
while true; do ls; done
for f in *; do rm "$f"; done
if ls; then rm a; fi
sed -i s/a/b/ f
sed -ni p f
sed s/a/b/ f -i.bak
sed --in-place s/a/b/ f
sed -n 'w out' f
sed 's/a/b/w out' f
sed 's/a/b/e' f
sed '1e rm a' f
sed -n -e p -e 'w out' f
sed -f script f
find . -delete
find . -name a -exec rm {} \;
find . -fprint out
find . 2>/dev/null -delete
find . '-del'"ete"
find . {-print,-delete}
a=-delete; find . $a
sort -o f f
sort -uo f f
sort -\o f f
sort --out=f f
sort f 2>/dev/null -o f
uniq a b
uniq *.txt
xxd -r a b
tree -o f
rg --pre ./x needle
fd -x rm
date -s tomorrow
hostname other
printf -v PATH .
env rm a
command rm a
xargs rm
echo -o f | xargs sort
time rm a
git stash
git stash pop
git checkout .
git commit -m x
git -c core.pager=x log
git diff --output=f
git grep -Ovi x
git branch new
git branch -D old
git branch --unset-upstream
git tag v1
git config user.name Ann
git config --unset user.name
git remote add a b
git reflog expire --all
git worktree add a
python -c 'print(1)'
python3 a.py
node -e 1
perl -pi -e s/a/b/ f
bash -c ls
awk '{print > "f"}' a
eval ls
source a
. a
curl -o f example.org
pytest
echo 'unclosed
"""

SEVERAL_LINES = {
    "ls\npwd\n": True,
    "ls\r\npwd\r\n": True,
    "grep -r a \\\n  src": True,
    "cat <<'END' | grep a\n$(rm a)\nEND": True,
    "echo \"$(cat <<'END'\nIt's `so`.\nEND\n)\"": True,
    "echo \"$(cat <<'END'\na\nEND\nrm a\nEND\n)\"": False,
    "ls\nrm a": False,
    "ls\n\\rm a": False,
    "ls # a\nrm a": False,
    "sort -\\\no f f": False,
    "cat <<END > f\na\nEND": False,
    "cat <<END\n`rm a`\nEND": False,
    "cat <<END\n  $(rm a)\nEND": False,
    "cat <<'END' | sh\nrm a\nEND": False,
    "sort <<'END' -o f\na\nEND": False,
}


@pytest.mark.parametrize("line", READING.strip().splitlines())
def test_everyday_reading_passes(line):
    assert changing_part(parse(line)) is None


@pytest.mark.parametrize("line", CHANGING.strip().splitlines())
def test_what_may_change_things_does_not(line):
    assert changing_part(parse(line))


@pytest.mark.parametrize(("lines", "reads"), SEVERAL_LINES.items())
def test_every_line_counts(lines, reads):
    assert (changing_part(parse(lines)) is None) == reads


def test_the_part_at_fault_is_named():
    assert changing_part(parse("ls | sed -i p 'a b'; pwd")) == "sed -i p 'a b'"
    assert changing_part(parse("ls > listing")) == "> listing"


def test_a_team_adds_commands_by_their_first_words():
    added = ["kubectl get", "bat"]
    assert changing_part(parse("kubectl get pods | bat"), added) is None
    for line in ("kubectl delete pod a", "kubectl get pods > f", "batch"):
        assert changing_part(parse(line), added)


@given(st.text(alphabet="ls edcat-o;|&<>$(){}[]`'\"\\\n#=\0é", max_size=40))
def test_any_text_can_be_read_and_none_hides_a_change_before_it(text):
    changing_part(parse(text))
    assert changing_part(parse(f"rm a\n{text}"))
