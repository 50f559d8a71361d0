"""One huge transcript, beside one a tenth of its size: neither memory nor a hook may grow with it."""

import statistics

from tests.bench.speed import histories
from tests.bench.speed.hooks import claude_event, installed_events, time_relay
from tests.bench.speed.timing import daemon_of, figure, json_pass, peak_megabytes, print_table, scratch_box, timed
from tests.transcripts import Turn, add_work

MAX_GROWTH = 1.5
MAY_NOT_GROW = ("Peak MB of daemon and workers", "Slowest hook, median", "Sync, one new turn")


def report(options):
    sizes = [options.megabytes // 10, options.megabytes]
    small, large = map(_measure, sizes)
    rows = [(name, small[name], large[name], large[name] / small[name]) for name in small]
    print_table("One transcript", ["Measure", *(f"{size} MB" for size in sizes), "Growth"], rows)
    grown = [(name, growth) for name, _, _, growth in rows if name in MAY_NOT_GROW and growth > MAX_GROWTH]
    return [f"{name} grows {figure(growth)} times with a transcript's size." for name, growth in grown]


def _measure(size):
    def with_new_turn():
        add_work(box, [Turn("one more prompt")], 0, "huge")
        return timed(box.text, "sync")

    with scratch_box() as box:
        histories.write_skills(box, len(histories.SKILLS))
        output = histories.OUTPUT * (50_000 // len(histories.OUTPUT))
        for number, _, turns in histories.conversations(size):  # about a megabyte each
            work = [Turn(prompt, skill, ("make test",) * 4, output=output) for prompt, skill in turns]
            add_work(box, work, (size - number) / 100, "huge")
        (path,) = box.home.glob(".claude/projects/*/*.jsonl")
        box.text("claude", "install")
        took, peak = peak_megabytes(daemon_of(box), box.text, "sync")
        box.text("misses")
        hooks = [
            statistics.median(time_relay(box, claude_event(box, event, path)) for _ in range(50))
            for event in installed_events(box)
        ]
        return {
            "First sync": took,
            "As a share of a json.loads pass": took / json_pass([path]),
            "Peak MB of daemon and workers": peak,
            "Slowest hook, median": max(hooks),
            "Sync, one new turn": statistics.median(with_new_turn() for _ in range(5)),
        }
