import json
import random
import stat
import string
from pathlib import Path

import pytest

from selftuned.base.errors import SelftuneError
from selftuned.evaluate.cases import Case, EvalSet
from selftuned.evaluate.generate import GenerateRequest, generate_eval_set
from selftuned.evaluate.set_files import read_cases
from selftuned.evaluate.split import assign_sides
from tests.evolve.scene import BODY, MISSES, ORDINARY, SHEETS, TRIGGERS, VAGUE, StandInAgent, set_scene


def miss(text, origin="miss"):
    return Case(text, True, "implicit", origin)


def generate(bench, **options):
    bench.sync()
    return generate_eval_set(bench.work(), GenerateRequest(skill="pptx", **options))


@pytest.mark.parametrize("seed", range(10))
def test_a_prompt_and_its_rewordings_keep_their_side_whatever_comes_and_goes(seed):
    chance, known, first_side = random.Random(seed), {}, {}
    texts = ["".join(chance.choices(string.ascii_lowercase + "  ", k=60)) for _ in range(30)]
    for _ in range(5):
        present = chance.sample(texts, 20)
        reworded = [f"{text} please" for text in chance.sample(present, 5)]
        eval_set, sides = assign_sides([miss(text) for text in [*present, *reworded]], known)
        known |= sides
        assert len(eval_set.cases) == 20
        assert all(sides[miss(text).key] == sides[miss(text.removesuffix(" please")).key] for text in reworded)
        assert all(first_side.setdefault(case.text, case.held_out) == case.held_out for case in eval_set.cases)


def test_many_triggers_do_not_crowd_out_the_prompts_that_can_show_a_gain():
    origins = ["trigger"] * 100 + ["miss"] * 2 + ["synthetic"] * 30
    cases = [Case(str(number), True, "implicit", origin, True) for number, origin in enumerate(origins)]
    chosen = [case.origin for case in EvalSet(tuple(cases)).held_out(True, 24)]
    assert [chosen.count(origin) for origin in ("trigger", "miss", "synthetic")] == [6, 2, 16]
    assert EvalSet(tuple(cases[:102])).is_thin(True, 24)


def test_a_set_holds_each_kind_of_real_prompt_and_reads_back_the_same(bench):
    agent = StandInAgent().install(bench)
    set_scene(bench)
    made = generate(bench, max=200)
    origins = {entry.query: entry.origin for entry in made.entries}
    for texts, origin in ((MISSES, "miss"), (TRIGGERS, "trigger"), (SHEETS, "sibling"), (ORDINARY, "ordinary")):
        assert {origins[text] for text in texts} == {origin}
    assert set(made.by_type) == {"explicit", "implicit", "contextual", "negative"}
    assert made.llm_calls == agent.calls <= 6
    assert stat.S_IMODE(Path(made.path).stat().st_mode) == 0o600
    read = [(it.text, it.should_trigger, it.origin, it.held_out) for it in read_cases(Path(made.path), "pptx")]
    assert read == [(it.query, it.should_trigger, it.origin, it.split == "held_out") for it in made.entries]
    assert generate(bench, max=200).llm_calls == 0


def test_a_cold_start_needs_a_model_and_keeps_only_what_the_judge_agrees_with(bench):
    bench.add_skill("pptx", VAGUE, BODY)
    with pytest.raises(SelftuneError, match="No prompt is known"):
        generate(bench)
    invented = {
        "positives": [MISSES[0], *["order a pizza"] * 14],
        "negatives": [{"prompt": MISSES[1]}, {"prompt": "bump it"}],
    }
    StandInAgent().install(bench).replies["invent_prompts"] = lambda _: invented
    made = generate(bench, synthetic=True, dry_run=True)
    assert [(it.query, it.source) for it in made.entries] == [(MISSES[0], "synthetic"), ("bump it", "synthetic")]
    assert not Path(made.path).exists()


def test_generating_again_keeps_the_users_corrections_and_spares_other_files(bench):
    set_scene(bench)
    path = Path(generate(bench).path)
    entries = [entry | {"should_trigger": True} for entry in json.loads(path.read_text()) if entry["query"] in ORDINARY]
    path.write_text(json.dumps([entries[0], {"query": "mine", "should_trigger": False}]))
    for _ in range(2):
        answers = [(entry.query, entry.should_trigger) for entry in generate(bench).entries]
        assert answers[:2] == [(entries[0]["query"], True), ("mine", False)]
        assert (entries[0]["query"], False) not in answers
    other = bench.home / "package.json"
    other.write_text('{"name": "x"}')
    with pytest.raises(SelftuneError, match="cannot be used"):
        generate(bench, output=str(other))
    assert other.read_text() == '{"name": "x"}'


def test_one_agents_prompts_stay_out_of_anothers_set(bench):
    set_scene(bench)
    bench.restart()
    with pytest.raises(SelftuneError, match="No prompt is known"):
        generate(bench, agent="codex", synthetic=False)
    assert generate(bench, synthetic=False).positives == len(MISSES) + len(TRIGGERS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_files_of_other_tools_are_read(tmp_path, encoding):
    original = {"query": "café", "should_trigger": True, "invocation_type": "contextual", "source": "synthetic"}
    file = tmp_path / "set.json"
    file.write_text(json.dumps([original, {"query": "no", "should_trigger": False}], ensure_ascii=False), encoding)
    assert read_cases(file, "pptx") == [
        Case("café", True, "contextual", "synthetic"),
        Case("no", False, "negative", "file"),
    ]
    file.write_text(json.dumps({"skill_name": "pptx", "evals": [{"id": 1, "prompt": "/pptx go"}]}), encoding)
    assert read_cases(file, "pptx") == [Case("/pptx go", True, "explicit", "file")]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('[\n{"query": "a",}]', "line 2"),
        ("{}", "no list"),
        ('["a"]', "entry 1 is not an object"),
        ('[{"query": "a"}]', "entry 1 has no usable `should_trigger`"),
        ('[{"query": " ", "should_trigger": true}]', "`query`"),
        ('[{"query": "a", "should_trigger": true}, {"query": "A", "should_trigger": false}]', "opposite"),
    ],
)
def test_a_bad_file_is_refused_with_its_fault(tmp_path, text, fault):
    (tmp_path / "set.json").write_text(text)
    with pytest.raises(SelftuneError, match=fault):
        read_cases(tmp_path / "set.json", "pptx")


def test_a_corrected_synthetic_entry_survives_generating_again(bench):
    bench.add_skill("pptx", VAGUE, BODY)
    StandInAgent().install(bench)
    file = Path(generate(bench, synthetic=True).path)
    first, second, *rest = json.loads(file.read_text())
    file.write_text(json.dumps([first | {"should_trigger": False}, second | {"query": "in my own words"}, *rest]))

    again = generate(bench, synthetic=True).entries

    assert [it.should_trigger for it in again if it.query == first["query"]] == [False]
    assert [it.origin for it in again if it.query == "in my own words"] == ["file"]
