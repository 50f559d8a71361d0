import contextlib
import sqlite3
import subprocess
import sys

import numpy as np
import pytest

from selftuned.detect import examine
from selftuned.detect.matcher import sentences
from selftuned.detect.matcher.matcher import Matcher
from selftuned.detect.matcher.sentences import Sentences
from selftuned.detect.matcher.space import Space
from selftuned.detect.matcher.vector_cache import cached
from selftuned.detect.matcher.words import split_words
from selftuned.detect.ranking import Ranker
from selftuned.ingest.forget import ForgetRequest, forget
from selftuned.setup.checks import daemon as checks
from tests.detect import scene
from tests.detect.test_matcher import BILL, DECK, INVOICES, ORDINARY, SLIDES, suspects


class Counting:
    def __init__(self):
        self.asked = []

    def __call__(self, text):
        self.asked.append(text)
        return text.upper().encode()


def stored_vectors(path):
    with contextlib.closing(sqlite3.connect(path)) as cache:
        return cache.execute("SELECT count(*) FROM vectors").fetchone()[0]


def test_the_sentence_model_brings_paraphrases_together():
    pair = [
        split_words(it) for it in ("how much does the customer still owe us", "show the unpaid balance of this client")
    ]
    corpus = [*pair, *map(split_words, ORDINARY)]
    with_model, without = (Space(corpus, model).encode(pair) for model in (Sentences(), None))
    assert with_model[0] @ with_model[1] > 1.5 * without[0] @ without[1] > 0
    assert np.linalg.norm(with_model, axis=1) == pytest.approx([1, 1], abs=1e-4)


@pytest.mark.parametrize("text", ["", "帮我把这个大纲做成幻灯片", "сделай слайды", "warum schlägt dieser Aufruf fehl"])
def test_the_english_model_is_not_asked_about_other_languages(text):
    rows, trust = Sentences().embed([split_words(text), split_words(DECK)])
    assert trust.tolist() == [0, 1]
    assert np.linalg.norm(rows, axis=1) == pytest.approx([0, 1])


def test_a_build_without_the_model_still_finds_misses_and_doctor_says_so(bench, monkeypatch, tmp_path):
    assert [check.status for check in checks.check_matcher(bench.runtime)] == ["pass"]
    for module in (sentences, checks):
        monkeypatch.setattr(module, "SENTENCE_MODEL", tmp_path / "absent")

    assert suspects(Matcher([SLIDES, INVOICES], ORDINARY), [DECK, BILL, *ORDINARY]) == [7, 3] + [None] * 8
    assert [check.status for check in checks.check_matcher(bench.runtime)] == ["warn"]


def test_the_runtime_leaves_nothing_in_the_home_folder(home):
    code = "from selftuned.detect.matcher.sentences import Sentences; Sentences().embed([['hello', 'world']])"
    done = subprocess.run([sys.executable, "-c", code], env={"HOME": str(home)}, cwd=home, capture_output=True)
    assert (done.returncode, done.stderr, list(home.iterdir())) == (0, b"", [])


def test_a_text_is_computed_once(tmp_path):
    path, compute = tmp_path / "odd ?#% name.db", Counting()
    path.touch()
    assert cached(path, ["a", "b", "a"], compute, 1) == [b"A", b"B", b"A"]
    assert cached(path, ["c", "b"], compute, 1) == [b"C", b"B"]
    assert compute.asked == ["a", "b", "c"]


def test_a_damaged_cache_starts_again(tmp_path):
    path, compute = tmp_path / "cache.db", Counting()
    path.write_bytes(b"not a database" * 100)
    assert [cached(path, ["a"], compute, 1) for _ in range(2)] == [[b"A"]] * 2
    assert compute.asked == ["a"]


def test_a_damaged_vector_is_replaced(tmp_path):
    path, compute = tmp_path / "cache.db", Counting()
    path.touch()
    cached(path, ["a"], lambda _: b"too long", 1)
    assert [cached(path, ["a"], compute, 1) for _ in range(2)] == [[b"A"]] * 2
    assert compute.asked == ["a"]


def test_a_deleted_cache_is_not_made_again(tmp_path):
    assert cached(tmp_path / "cache.db", ["a"], Counting(), 1) == [b"A"]
    assert list(tmp_path.iterdir()) == []


def test_the_cache_changes_no_score(tmp_path):
    path, prompts = tmp_path / "cache.db", [DECK, BILL, *ORDINARY]
    path.touch()
    first, again, without = (Matcher([SLIDES, INVOICES], ORDINARY, it).rank(prompts) for it in (path, path, None))
    assert first == again == without
    assert stored_vectors(path) >= len(prompts)


@pytest.mark.parametrize("is_link", [False, True])
def test_forgetting_removes_the_vectors(bench, tmp_path_factory, is_link):
    if is_link:
        bench.runtime.cache_folder.symlink_to(tmp_path_factory.mktemp("other disk"))
    scene.install(bench)
    bench.add_session([scene.SLIDES])
    private = bench.add_session(["write to my doctor about the results"])
    scene.examine(bench)
    (before,) = bench.runtime.cache_folder.iterdir()
    count = stored_vectors(before)
    assert before.stat().st_mode & 0o077 == 0

    forget(bench.runtime, ForgetRequest(session=private.stem))
    assert list(bench.runtime.cache_folder.iterdir()) == []

    bench.add_session([scene.SLIDES])
    scene.examine(bench)
    (after,) = bench.runtime.cache_folder.iterdir()
    assert (after != before, stored_vectors(after)) == (True, count - 1)


def test_prompts_that_are_forgotten_while_they_are_examined_leave_no_vectors(bench, monkeypatch):
    scene.install(bench)
    private = bench.add_session(["write to my doctor about the results", "ask my lawyer about the house"])
    rank, requests = Ranker.rank, [ForgetRequest(session=private.stem)]

    def rank_and_forget(*given):
        ranked = rank(*given)
        if requests:
            forget(bench.runtime, requests.pop())
        return ranked

    monkeypatch.setattr(examine, "SLICE", 1)
    monkeypatch.setattr(Ranker, "rank", rank_and_forget)
    scene.examine(bench)
    assert (requests, [path for path in bench.runtime.cache_folder.iterdir() if path.stat().st_size]) == ([], [])
