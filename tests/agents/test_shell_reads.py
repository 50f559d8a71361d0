import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selftuned.agents.patches import patched_paths
from selftuned.agents.shell_reads import SkillAccess, skill_access

PPTX = "/home/dev/skills/pptx/SKILL.md"


def access(command):
    return skill_access(command, "/home/dev/project", "/home/dev")


@pytest.mark.parametrize(
    "command",
    [
        f"cat {PPTX}",
        "sed -n '1,200p' ../skills/pptx/SKILL.md",
        "head -50 ~/skills/pptx/SKILL.md 2>/dev/null || true",
        'nl -ba "$HOME/skills/pptx/SKILL.md" 2>&1 | sed -n 1,80p',
        "cd ~/skills/pptx && /bin/cat SKILL.md; cat SKILL.md",
        "/bin/bash -lc 'cat ~/skills/pptx/SKILL.md'",
        'D=~/skills/pptx\n# don\'t skip this\ncat \\\n "${D}/SKILL.md"',
        f"if test -f {PPTX}; then cat <{PPTX}; fi",
    ],
)
def test_reads(command):
    assert access(command) == SkillAccess(reads=[PPTX])


@pytest.mark.parametrize(
    "command",
    [
        f"sed -i.bak s/a/b/ {PPTX}",
        f"perl -pi -e s/a/b/ {PPTX}",
        f"cat > {PPTX} <<'EOF'\ncat other/SKILL.md\nEOF",
        f"echo more | tee -a {PPTX}",
        f"cp other/SKILL.md {PPTX}",
        "cd .. && apply_patch <<'P'\n*** Begin Patch\n*** Update File: skills/pptx/SKILL.md\n*** End Patch\nP",
    ],
)
def test_edits(command):
    assert access(command) == SkillAccess(edits=[PPTX])


@pytest.mark.parametrize(
    "command",
    [
        f"grep -n name {PPTX}; wc -l {PPTX}; git diff {PPTX}",
        "cat ~/skills/*/SKILL.md $UNKNOWN/SKILL.md",
        f"echo 'cat {PPTX}'",
        f"cat {PPTX} > copy.txt",
        f"cat {PPTX}.bak MY-SKILL.md",
    ],
)
def test_neither(command):
    assert access(command) == SkillAccess()


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("ab é'\"\\;|&<>()#\n", min_size=1), st.text("ab '\"\\;|&<>()$#=`\n"))
def test_any_quoted_folder_is_read_whatever_follows(folder, rest):
    path = f"/skills/{folder}/SKILL.md"
    assert access(f"cat {shlex.quote(path)}\n{rest}").reads == [path]


def test_a_patch_names_both_ends_of_a_move_and_nothing_in_its_body():
    patch = "*** Update File: a.md\r\n*** Move to: ../b.md\n+*** Add File: c.md\n*** Delete File: /d e.md\n"
    assert patched_paths(patch, "/work/here") == ["/work/here/a.md", "/work/b.md", "/d e.md"]
