"""Which lines of shell are known only to read."""

import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddflow.tools.readonly_commands import changing_part
from oddflow.tools.shell import parse
from tests.conftest import need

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
gh pr view 7 --json title,body -q .title
gh pr diff 7 | head; gh pr checks; gh run list -w ci.yml; gh search code needle
gh api repos/o/r/pulls/7/comments --paginate --jq '.[] | .body'
gh api -X GET search/issues -f q='is:open'
gh api graphql -F n=7 -f query='query($n: Int!) { viewer { login } }'
n=$(gh pr view --json number -q .number); gh api repos/o/r/pulls/$n/reviews
repo=$(gh repo view --json nameWithOwner -q .nameWithOwner) && gh api "repos/$repo/tags"
glab mr view 7
git diff $(git merge-base main HEAD)..HEAD --stat
BASE=$(git rev-parse --short HEAD~2) && git log $BASE..
for c in a1 b2; do git show $c --stat; sed -n 1p "docs/$c.md"; done
git log --oneline -- "$(ls | head -1)"
git -c color.ui=never status
git fsck --no-dangling; git ls-remote origin; git symbolic-ref HEAD
echo "Files: $(ls | wc -l)" ${name%.py} ${sha:0:7} $?
cat $(find . -name '*.toml')
diff <(sort a) <(sort b)
ls | while IFS= read -r f; do test -f "$f" && wc -l "$f"; done
case $x in a*) ls;; *) pwd;; esac
find . -name '*.go' -exec grep -l x {} +
find . -type f -exec sed -n 1p {} \;
set -euo pipefail; time timeout 5 env LC_ALL=C command grep $'\t' a
awk -F: 'NR>=2 && $3 > 5 {print $1 " -> " $2}' a
python3 -c 'import json, sys; print(json.load(sys.stdin)["a"].keys())' < a.json
python -c "print(repr(open('a', 'rb').read()[:80]))"
cat a | python3 -m json.tool
node --version; uv pip --help; gh pr create --help; git push --help; sed --version
go doc fmt.Println; go env GOPATH; gofmt -l .; docker ps -a; npm ls --depth=0; pip show rich
curl -sSL https://example.org/a.json | jq .
printf '%s\n' "$a"; printf '%5d' 3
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
gh pr create --fill
gh pr checkout 7
gh pr view --web
gh auth token
gh my-extension --help
gh api -X DELETE repos/o/r
gh api -iXPUT repos/o/r/pulls/7/merge
gh api repos/o/r/issues -f title=a
gh api repos/o/r/issues --input a.json
gh api repos/o/r -H 'X-HTTP-Method-Override: DELETE'
gh api repos/o/r/$(cat a)
gh api graphql -f query='mutation { a }'
gh api graphql -F query=@a.graphql
gh api graphql -f query="$(cat a)"
q=mutation; gh api graphql -f query="$q { a }"
git log $(echo --output=f)
git log "$(cat a)"
git log $(git rev-parse --output=f)
git log $(git merge-base a b)--output=f
git log main$(cat a)
git -C $(cat a) status
sort $(ls)
sort -k -- "$(cat a)"
a=b; a=-of; sort $a
a='b -of'; sort $a
a=o; sort -$a f
a=b; echo -of | while read a; do sort $a; done
for a in b -of; do sort "$a"; done
a=/wf; sed "s/a/b$a/" f
sed 'w out' -e p
a=expire; git reflog $a
(a=p); sed -n $a 'w out'
ls | xargs -I{} sort {}
find . -exec sort -o f {} +
find . -exec ls {} \; -delete
find . -exec oddflow gate x \;
[ a > f ]
[ $(cat a) ]
test "$(cat a)" "$(cat b)"
echo {PATH}>/dev/null
GIT_PAGER=x; git log
IFS=o; ls
read PATH
time -o f ls
env -S 'rm a'
rtk test rm a
awk 'BEGIN { system("rm a") }'
awk '{print | "sh"}' a
awk '/"/ {print > "f"} /"/' a
awk -f script a
python3 -c 'open("f", "w")'
python3 -c 'import os; os.remove("a")'
python3 -c 'import sys; sys.modules["os"].remove("a")'
python3 -c 'o = open; o("f", "w")'
python3 -c 'type(open("a", "rb", 0))("f", "w")'
python3 -c 'import app'
python3 -c "print($(cat a))"
python3 -m json.tool a b
./build.sh --help
deploy --help
make clean --version
docker run image --help
npm run build --help
pytest --help
go env -w A=b
gofmt -w .
git fetch
git fsck --lost-found
git symbolic-ref HEAD refs/heads/a
curl -d a https://example.org
curl -O https://example.org/a
curl http://localhost:3000/reset
"""

# Each of these makes the file z in zsh.
ZSH_TRICKS = r"""
printf %d 'path[$(touch z)]'
printf '%*s' 'path[$(touch z)]' a
test -t 'path[$(touch z)]'
[ -t 'path[$(touch z)]' ]
[[ -t 'path[$(touch z)]' ]]
exit 'path[$(touch z)]'
COLUMNS='path[$(touch z)]' ls
LINES='path[$(touch z)]'; ls
n='path[$(touch z)]'; echo "$n[n]"
n='path[$(touch z)]'; echo $?[n]
n='path[$(touch z)]'; echo "$#path[n]"
n='path[$(touch z)]'; echo $+path[n]
n='path[$(touch z)]'; echo $n:F:n:h
n='path[$(touch z)]'; echo ${n:$n}
n='/(e:touch z:)'; echo $~n
n=' -oz'; sort "/dev/null$=n"
n=a; sort $n:s/a/-oz/ /dev/null
echo /(e:'touch z':)
cat =(touch z)
"""

SEVERAL_LINES = {
    "echo a =~ \nrm a": False,
    "echo \\\r\nrm a": False,
    "cat <<<$\nrm a": False,
    'echo "$\n$(rm a)"': False,
    "cat <<END\n$ \nEND\nrm a": False,
    "uniq - <<END f\na\nEND": False,
    "python3 - <<'END'\nprint(open('a').read())\nEND": True,
    "python3 - <<'END'\nopen('f', 'w')\nEND": False,
    "python3 <<'END' < a.py\nprint(1)\nEND": False,
    'echo "$(sort -\\\no f f)"': False,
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


@pytest.mark.parametrize("line", ZSH_TRICKS.strip().splitlines())
def test_what_acts_only_in_zsh_does_not_pass(line, tmp_path):
    assert changing_part(parse(line))
    zsh = need(shutil.which("zsh"), "zsh")
    subprocess.run([zsh, "-fc", line], cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert (tmp_path / "z").exists()


@pytest.mark.parametrize("line", ["path=. ls", "for path in .; do ls; done", "ls | while read path; do ls; done"])
def test_zsh_s_other_name_for_the_path_is_not_set(line):
    assert changing_part(parse(line))


@pytest.mark.parametrize(
    "line",
    [
        "mysql -u root -p'Tr0ub4dor&3' shop",
        "PGPASSWORD='Tr0ub4dor&3' psql",
        "export DB_PASSWORD=Tr0ub4dor3",
        """curl -d '{"password": "Tr0ub4dor&3"}' example.org""",
        "deploy --password Tr0ub4dor3 `date`",
        f"deploy {'x' * 160} postgresql://app:Tr0ub4dor3{'y' * 60}@db/shop",
    ],
)
def test_the_part_at_fault_holds_no_password(line):
    part = changing_part(parse(line))
    assert "Tr0ub" not in part
    assert part.startswith(line[:5])


def test_a_team_adds_commands_by_their_first_words():
    added = ["kubectl get", "bat"]
    assert changing_part(parse("kubectl get pods | bat"), added) is None
    for line in ("kubectl delete pod a", "kubectl get pods > f", "batch"):
        assert changing_part(parse(line), added)


@given(st.text(alphabet="ls edcat-o;|&<>$(){}[]`'\"\\\n#=\0é", max_size=40))
def test_any_text_can_be_read_and_none_hides_a_change_before_it(text):
    changing_part(parse(text))
    assert changing_part(parse(f"rm a\n{text}"))
