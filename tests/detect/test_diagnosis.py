import pytest

from selftuned.agents.records import Listed
from selftuned.catalogue.catalogue import Catalogue
from selftuned.detect import diagnosis, evidence
from selftuned.detect.offers import Offers
from tests.detect.scene import CODING, SKILLS, SLIDES, install, listed_session, misses, skill
from tests.programs import claude_code

HEADER = f"---\nname: pptx\ndescription: {SKILLS['pptx']}\n"
MANUAL = f"{HEADER}disable-model-invocation: true\n---\n"


def diagnosed(bench):
    (miss,) = misses(bench)
    assert (miss.prompt, miss.skill) == (SLIDES, "pptx")
    return miss


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        (f"{HEADER}---\n", "wording", "selftune evolve --skill pptx"),
        (MANUAL, "manual_only", "disable-model-invocation"),
        (f"{HEADER}paths: src/**\n---\n", "conditional", "`paths`"),
        (f"\n{HEADER}---\n{SKILLS['pptx']}", "broken", "Claude Code"),
        (f"{HEADER}when_to_use: {'slides ' * 300}\n---\n", "cut", "Shorten"),
    ],
)
def test_without_a_listing_the_files_explain_a_miss(bench, text, cause, remedy):
    install(bench, pptx=text)
    bench.add_session([SLIDES])

    miss = diagnosed(bench)
    assert miss.cause == cause
    assert remedy in miss.remedy


@pytest.mark.parametrize(
    ("listing", "cause"),
    [
        (SKILLS, "wording"),
        (SKILLS | {"pptx": "An older wording"}, "wording"),
        (SKILLS | {"pptx": ""}, "dropped"),
        (SKILLS | {"pptx": "Create and ed…"}, "cut"),
        (dict.fromkeys(SKILLS, ""), "names_only"),
    ],
)
def test_the_recorded_listing_comes_first(bench, listing, cause):
    install(bench)
    listed_session(bench, listing, [SLIDES])

    assert diagnosed(bench).cause == cause


def test_an_unlisted_skill_is_missed_only_on_the_users_word(bench):
    install(bench)
    path = listed_session(bench, {"pdf": SKILLS["pdf"]}, [SLIDES])
    assert misses(bench) == []

    bench.clock.advance(5)
    bench.add_session(["why didn't you use the pptx skill?"], session=path.stem)
    assert diagnosed(bench).cause == "not_offered"
    assert evidence.counts(bench.runtime)[skill(bench, "pptx").id].rate is None


def test_a_skill_that_is_turned_off(bench):
    install(bench)
    (bench.home / ".claude/settings.json").write_text('{"skillOverrides": {"pptx": "off"}}')
    bench.add_session([SLIDES, "why didn't you use the pptx skill?"])

    miss = diagnosed(bench)
    assert (miss.cause, "skillOverrides" in miss.remedy) == ("disabled", True)
    assert evidence.counts(bench.runtime)[skill(bench, "pptx").id].rate is None


def test_a_skill_that_a_full_list_left_out(bench):
    for name in [*(f"a{number:03}-{'x' * 55}" for number in range(250)), "zzz-" + "x" * 60]:
        bench.add_skill(name, "Reconcile invoices.", root=".codex/skills")
    snapshot = bench.runtime.part(Catalogue).refresh()
    last = max(snapshot.skills.values(), key=lambda it: it.name)

    for listings in ({}, {1: [Listed("another", "")]}):
        assert Offers(snapshot).at("codex", "", bench.clock(), listings).cause(last.id) == "left_out"
    assert "Codex" in diagnosis.remedy(snapshot, last, "left_out", "codex", "")


def test_a_sibling_took_it(bench):
    install(bench)
    bench.add_session([(SLIDES, "pdf"), "you should have used the pptx skill"])

    miss = diagnosed(bench)
    assert (miss.cause, miss.rival) == ("sibling", "pdf")


def test_a_shadowed_skill_is_blamed_only_for_what_its_namesake_does_not_do(bench):
    hidden = bench.add_skill("pptx", SKILLS["pptx"], root="project/.claude/skills")
    winner = bench.add_skill("pptx", "Rotate the database credentials.")
    bench.add_session([CODING, SLIDES])
    miss = diagnosed(bench)
    assert (miss.cause, miss.skill_path) == ("shadowed", str(hidden))

    bench.add_skill("pptx", SKILLS["pptx"])
    miss = diagnosed(bench)
    assert (miss.cause, miss.skill_path) == ("wording", str(winner))


@pytest.mark.parametrize("recorded", [False, True])
def test_mending_the_cause_does_not_turn_old_misses_into_wording(bench, recorded):
    install(bench, pptx=MANUAL)
    listed_session(bench, {"pdf": SKILLS["pdf"]}, [SLIDES]) if recorded else bench.add_session([SLIDES])
    assert diagnosed(bench).cause == "manual_only"

    bench.add_skill("pptx", SKILLS["pptx"], "A new body.")
    assert [miss.cause for miss in misses(bench)] in ([], ["manual_only"])
    assert not any(tally.rewritable for tally in evidence.counts(bench.runtime).values())


@pytest.mark.agent
def test_the_real_program_drops_a_description_when_the_list_is_over_its_budget(bench, model_server):
    for number in range(120):
        bench.add_skill(f"a{number:03}", f"Handle ledger {number}. " + "Reconcile invoices and refunds. " * 12)
    bench.add_skill("pptx", SKILLS["pptx"] + " Lay out each slide of the deck." * 15)
    claude_code.configure(bench.home, model_server.url)
    claude_code.run(bench.home, model_server.url, SLIDES, bench.project)

    assert [request.listing["pptx"] for request in model_server.requests if request.listing] == [""]
    miss = diagnosed(bench)
    assert miss.cause == "dropped"
    assert "skillListingBudgetFraction" in miss.remedy
