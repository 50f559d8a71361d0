import pytest

from selftuned.loop.orchestrate import RunRequest, orchestrate
from selftuned.runtime.jobs import Jobs
from tests.loop import topics


class Loop:
    """A bench with the loop turned on, and the stand-in as its model."""

    def __init__(self, bench, server):
        self.bench, self.server = bench, server
        bench.configure({"models.url": f"{server.url}/v1", "models.backend": "openai", "loop.autonomy": True})

    def add(self, name, misses=0):
        path = self.bench.add_skill(name, topics.vague(name), topics.body(name))
        self.miss(name, misses)
        return path

    def miss(self, name, count, seed=0):
        for prompt in topics.prompts(name, count, seed):
            self.bench.add_session([prompt])

    def correct(self, name, seed=0):
        self.bench.add_session([*topics.prompts(name, 1, seed), f"why didn't you use the {name} skill?"])

    def run(self, unattended=False, **options):
        """The decisions, by skill."""
        self.bench.sync()
        job = self.bench.runtime.part(Jobs).start(orchestrate, RunRequest(**options), unattended).wait()
        assert job.state == "done", job.error
        self.report = job.result
        return {decision["skill"]: decision for decision in job.result["decisions"]}

    def finish_jobs(self):
        jobs = self.bench.runtime.part(Jobs)
        while running := jobs.running():
            assert jobs.get(running[0].id, 120).state != "running"


@pytest.fixture
def loop(bench, model_server):
    return Loop(bench, model_server)
