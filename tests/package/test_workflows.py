import random
from collections import defaultdict

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.detect.examine import catch_up
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.package.workflows.chains import recurring_chains
from selftuned.package.workflows.discovery import Workflow, WorkflowsRequest, discover_workflows
from selftuned.package.workflows.saving import SaveWorkflowRequest, save_workflow
from selftuned.package.workflows.section import with_workflow
from tests.transcripts import Turn, add_work

SECTION = "### a-b\n\n- **Skills:** a → b\n- **Source:** Discovered from 3 sessions (synergy: unknown)\n"


def add_chains(home, *sessions, **options):
    """Each session is a string with one letter for each skill that it used. The oldest comes first."""
    for name in set("".join(sessions)):
        home.add_skill(name, f"Does {name}.")
    for number, chain in enumerate(sessions):
        add_work(home, [Turn(f"do secret {name}", name, **options) for name in chain], hours_ago=100 - number)


def found(bench, **filters):
    bench.sync()
    return [
        (it.workflow_id, it.occurrence_count)
        for it in discover_workflows(bench.runtime, WorkflowsRequest(**filters)).workflows
    ]


def save(bench, workflow="1", **options):
    bench.sync()
    return save_workflow(bench.work(), SaveWorkflowRequest(workflow=workflow, **options))


def test_the_worked_example(bench):
    """The one in docs/workflows.md."""
    ask, ship = "write and publish a blog post", Turn("ship it", "deploy")
    sessions = [
        [Turn(ask if number else "a launch post", "copywriting", errors=number % 2), ship] for number in range(12)
    ]
    sessions.append([ship, Turn("now the post", "copywriting")])
    sessions += [[Turn("ship it", "deploy", errors=errors)] for errors in (1, 2, 2, 2, 2)]
    sessions += [[Turn("a headline", "copywriting", errors=1)]] * 2 + [[Turn("hello")]]
    ids = [add_work(bench, turns, hours_ago=100 - number) for number, turns in enumerate(sessions)]
    bench.sync()

    report = discover_workflows(bench.runtime, WorkflowsRequest())

    (it,) = report.workflows
    assert (it.workflow_id, it.occurrence_count, it.session_ids) == ("copywriting→deploy", 12, ids[:12])
    assert (it.avg_errors, it.avg_errors_individual, round(it.synergy_score, 2)) == (0.5, 1.8, 0.72)
    assert (it.sequence_consistency, it.completion_rate) == (12 / 13, 13 / 20)
    assert (it.representative_query, report.total_sessions_analyzed) == (ask, 21)
    assert round((it.last_seen - it.first_seen).total_seconds() / 3600) == 11


def test_a_correction_is_not_the_common_trigger(bench):
    add_chains(bench, "b")
    bench.add_skill("pptx", "Make slides.")
    add_work(bench, [Turn("make slides", "pptx"), Turn("then", "b")], hours_ago=9)
    for _ in range(2):
        add_work(bench, [Turn("a talk"), Turn("why didn't you use the pptx skill?", "pptx"), Turn("then", "b")])
    bench.sync()
    catch_up(bench.work())
    assert discover_workflows(bench.runtime, WorkflowsRequest()).workflows[0].representative_query == "make slides"


def test_chains_inside_longer_sessions(bench):
    add_chains(bench, "xaabcy", "abc", "yabbcx", "abx", "de", "dede", "de")
    assert found(bench) == [("a→b", 4), ("a→b→c", 3), ("d→e", 3)]
    assert found(bench, min_occurrences=4) == [("a→b", 4)]
    assert found(bench, window=3) == found(bench, skill="E") == [("d→e", 3)]
    with pytest.raises(SelftuneError, match="no skill named"):
        found(bench, skill="absent")


def test_it_follows_new_and_forgotten_history(bench):
    add_chains(bench, "ab", "ab")
    session = add_work(bench, [Turn("first", "a")])
    assert found(bench) == []
    add_work(bench, [Turn("then", "b")], hours_ago=1, session=session)
    assert found(bench) == [("a→b", 3)]
    forget(bench.runtime, ForgetRequest(session=session))
    assert found(bench, min_occurrences=2) == [("a→b", 2)]


@pytest.mark.parametrize("seed", range(20))
def test_chains_equal_a_plain_count(seed):
    chance = random.Random(seed)
    sequences = [tuple(chance.choices("abc", k=chance.randrange(9))) for _ in range(12)]
    held = defaultdict(set)
    for index, it in enumerate(sequences):
        for start in range(len(it)):
            for end in range(start + 2, len(it) + 1):
                held["".join(it[start:end])].add(index)
    expected = {
        tuple(chain): sessions
        for chain, sessions in held.items()
        if len(sessions) >= 2
        and not any(chain != other and chain in other and held[other] == sessions for other in held)
    }
    assert {chain: set(starts) for chain, starts in recurring_chains(sequences, 2).items()} == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", f"## Workflows\n\n{SECTION}"),
        ("Text", f"Text\n\n## Workflows\n\n{SECTION}"),
        ("## workflows ##\n### Old\nx\n## End\n", f"## workflows ##\n### Old\nx\n\n{SECTION}\n## End\n"),
        ("````\n```\n## Workflows\n````\n", f"````\n```\n## Workflows\n````\n\n## Workflows\n\n{SECTION}"),
        ("## Workflows\n~~~\n# comment\n~~~\n", f"## Workflows\n~~~\n# comment\n~~~\n\n{SECTION}"),
        ("### a-b\n## Workflows\n\n", f"### a-b\n## Workflows\n\n{SECTION}"),
        ("```\nleft open\n", f"```\nleft open\n```\n\n## Workflows\n\n{SECTION}"),
    ],
)
def test_where_the_section_goes(before, after):
    workflow = Workflow.model_construct(skills=["a", "b"], occurrence_count=3, synergy_score=None)
    assert with_workflow(before, workflow) == with_workflow(after, workflow) == after


def test_a_name_cannot_add_a_command_or_a_line():
    workflow = Workflow.model_construct(skills=["a", "!`id`\n# x"], occurrence_count=3, synergy_score=0.5)
    assert "### a-__id___ x\n" in with_workflow("", workflow)


def test_saving_keeps_line_ends_and_quotes_no_prompt(bench):
    add_chains(bench, "ab", "ab", "ab")
    before = "\ufeff---\r\nname: a\r\ndescription: Does a.\r\n---\r\nBody\r\n"
    path = bench.add_skill("a", text=before)
    assert "+### a-b" in save(bench, dry_run=True).diff
    assert path.read_bytes().decode() == before
    assert [save(bench, name).saved for name in ("a -> B", "a→b", "1")] == [True, False, False]
    assert path.read_bytes().decode() == before + f"\n## Workflows\n\n{SECTION}".replace("\n", "\r\n")
    for name in ("0", "2", "b→a"):
        with pytest.raises(SelftuneError, match="not among the 1 workflow"):
            save(bench, name)


def test_a_first_skill_with_two_files_needs_a_path(bench):
    add_chains(bench, "ab", "ab")
    other = bench.add_skill("a", "A project's own.", root="project/.claude/skills")
    add_work(bench, [Turn("first", "a", root="project/.claude/skills"), Turn("then", "b")])
    with pytest.raises(SelftuneError, match="several skills named a"):
        save(bench)
    assert save(bench, skill_path=str(other)).saved
    assert SECTION in other.read_text()


def test_list_save_and_roll_back_in_a_terminal(box):
    add_chains(box, "ab", "ab", "ab")
    path = box.home / ".claude/skills/a/SKILL.md"
    before = path.read_bytes()
    box.text("sync")
    assert box.text("workflows").startswith(
        "Discovered Workflows (from 3 sessions):\n\n  1. a → b\n"
        "     Occurrences: 3 | Synergy: unknown | Consistency: 100% | Completion: 100%\n"
        '     Common trigger: "do secret a"\n'
    )
    saved = box.json("workflows", "save", "1")
    assert SECTION in path.read_text()
    assert saved["proposal_id"] in box.text("history", "--skill", "a")
    box.text("evolve", "rollback", "--skill", "a")
    assert path.read_bytes() == before
