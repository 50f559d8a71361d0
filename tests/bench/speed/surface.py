"""Every command, hook, route and dashboard request, on each size of history and with many skills."""

import contextlib
import statistics
import tempfile
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from typing import get_args

import typer.main

from selftune_client.cli import build_app
from selftuned.api import dashboard_app
from selftuned.api.app import ROUTE_MODULES
from selftuned.base.settings import AgentName
from tests.bench.speed import cases
from tests.bench.speed.hooks import claude_event, installed_events, prompt_event, time_relay
from tests.bench.speed.scene import CaseFailed, staged
from tests.bench.speed.timing import figure, print_table, python_process
from tests.dashboard.site import log_in
from tests.standin import ModelServer
from tests.team.hubs import Hub

ROUNDS, HOOK_ROUNDS = 3, 50
MAX_GROWTH, NOISE_MS = 2, 5
GROWTH_REMARKS = {"quick": "GROWS", "job": "grows, in one round", "whole": "goes through all history"}
ROUTES = [route for name in ROUTE_MODULES for route in import_module(f"selftuned.api.routes.{name}").router.routes]


def report(options):
    (few, many), usual = options.skills, options.sessions[1]
    sizes = [*((sessions, few) for sessions in options.sessions), (usual, many)]
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, contextlib.ExitStack() as stack:
        hub = Hub(Path(folder, "hub.db"), folder).start()
        stack.callback(hub.stop)
        results = []
        for size in sizes:
            with staged(*size, model, hub) as scene:
                results.append(Survey(scene, options.only).run())
    yardsticks = {"Commands": python_process("import typer, httpx"), "Hooks": python_process("pass", "-IS")}
    faults = [fault for survey in results for fault in survey.faults]
    for table in results[0].tables:
        faults += _print_comparison(table, sizes, results, yardsticks.get(table))
    print_table("Left out", ["Name", "Why"], cases.LEFT_OUT.items())
    untimed = [] if options.only else [*commands_without_case(), *_routes_without_case(results[0].requested)]
    return [*dict.fromkeys(faults), *(f"`{name}` has no case." for name in untimed)]


class Survey:
    """One scene's times, by table and by name."""

    def __init__(self, scene, only):
        self.tables = {name: defaultdict(list) for name in ("Setting up", "Commands", "Routes", "Dashboard", "Hooks")}
        self.kinds, self.requested, self.faults = {}, set(), []
        self._scene, self._only = scene, only

    def run(self):
        scene, box = self._scene, self._scene.box
        self._note("Setting up", "first sync", scene.first_sync, "whole")
        self._note("Setting up", "detection after it", scene.detection, "whole")
        with box.http() as client:
            for case in self._rounds(cases.ROUTES):
                with self._noting_failure(case):
                    self._note_route(*case.text.split()[:2], scene.over_http(case, client), case)
        with contextlib.closing(log_in(box)) as client:
            for page, requests in cases.DASHBOARD.items():
                for case in self._rounds(requests):
                    with self._noting_failure(case):
                        name = f"{page}: {' '.join(case.text.split()[:2])}"
                        self._note("Dashboard", name, scene.over_http(case, client), case.kind)
        for case in cases.COMMANDS:
            with self._noting_failure(case):
                self._time_command(case)
        if self._only in "hooks":
            self._time_hooks(box)
        return self

    def _time_command(self, case):
        for _ in self._rounds([case]):
            self._note("Commands", case.text.strip(), self._scene.as_process(case), case.kind)
        for _ in self._rounds([] if case.text.startswith(("hook ", "daemon re")) else [case]):
            for method, path, took in self._scene.as_requests(case):
                self._note_route(method, path, took, case)

    def _time_hooks(self, box):
        box.text("misses")
        for _ in range(HOOK_ROUNDS):
            for event in installed_events(box):
                self._note("Hooks", f"claude_code: {event}", time_relay(box, claude_event(box, event)))
            for agent in sorted(set(get_args(AgentName)) - {"claude_code"}):
                self._note("Hooks", f"{agent}: a prompt", time_relay(box, prompt_event(box, agent), agent))

    def _rounds(self, among):
        return [case for case in among if self._only in case.text for _ in range(ROUNDS if case.kind == "quick" else 1)]

    def _note_route(self, method, path, took, case):
        self.requested.add(route := _route_of(ROUTES, method, path))
        name = route if case in cases.ROUTES else f"{route} ({case.text.strip()})"
        self._note("Routes", name, took, case.kind)

    def _note(self, table, name, took, kind="quick"):
        self.tables[table][name].append(took)
        self.kinds[name] = kind

    @contextlib.contextmanager
    def _noting_failure(self, case):
        try:
            yield
        except CaseFailed as failure:
            self.faults.append(f"`{case.text}` failed: {' '.join(str(failure).split())}")


def _print_comparison(table, sizes, results, yardstick):
    """Growth is judged on the best rounds, which noise touches least, between histories that both fill a month."""
    rows, faults = [], []
    for name in results[0].tables[table]:
        times = [survey.tables[table].get(name) for survey in results]
        if not all(times):
            continue
        medians = [statistics.median(it) for it in times]
        usual, long, crowded = (min(it) for it in times[1:])
        grows = long > MAX_GROWTH * usual + NOISE_MS
        remark = GROWTH_REMARKS[results[0].kinds[name]] if grows else ""
        rows.append(
            (name, *medians, times[2][0], long / usual, crowded / usual, yardstick and medians[1] / yardstick, remark)
        )
        if remark == GROWTH_REMARKS["quick"]:
            faults.append(f"`{name}` grows {figure(long / usual)} times with history.")
    headings = ["Sessions / skills", *(f"{sessions:,} / {skills}" for sessions, skills in sizes)]
    print_table(table, [*headings, "First round", "By history", "By skills", "Of yardstick", ""], rows)
    return faults


def commands_without_case():
    def names(command, words):
        below = getattr(command, "commands", {})
        if words and (not below or command.invoke_without_command):
            yield " ".join(words)
        for name, subcommand in below.items():
            yield from names(subcommand, [*words, name])

    known = list(names(typer.main.get_command(build_app()), []))
    timed = {
        max((name for name in known if f"{case.text} ".startswith(f"{name} ")), key=len, default="")
        for case in cases.COMMANDS
    }
    return sorted(set(known) - timed - set(cases.LEFT_OUT))


def _routes_without_case(requested):
    pages = dashboard_app.router.routes
    visited = {_route_of(pages, *case.text.split()[:2]) for page in cases.DASHBOARD.values() for case in page}
    untimed = [name for name in map(_name, ROUTES) if name not in requested and name not in cases.LEFT_OUT]
    return untimed + [f"The dashboard's {name}" for name in map(_name, pages) if name not in visited]


def _route_of(routes, method, path):
    path = path.partition("?")[0]
    return next((_name(it) for it in routes if method in it.methods and it.path_regex.match(path)), f"{method} {path}")


def _name(route):
    return f"{min(route.methods)} {route.path_format}"
