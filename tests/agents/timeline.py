"""Keeps what an adapter's history reads, by key, as ingest would."""


class Timeline:
    def __init__(self, history):
        self.history = history
        self.cursors, self.damaged = {}, 0
        self.records = self.sessions, self.prompts, self.uses, self.activities = {}, {}, {}, {}

    def sync(self):
        for source in sorted(self.history.sources(), key=lambda source: source.path):
            while self._keep(source, self.history.read(source, self.cursors.get(source.path, b""))):
                pass
        return self

    def _keep(self, source, batch):
        self.cursors[source.path] = batch.cursor
        self.damaged += batch.damaged
        self.sessions |= {session.id: session for session in batch.sessions}
        for kept, found in (self.prompts, batch.prompts), (self.uses, batch.uses), (self.activities, batch.activities):
            for record in found:
                if not record.copied or record.key not in kept:
                    kept[record.key] = record
        return batch.more

    @property
    def texts(self):
        return [prompt.text for prompt in self.prompts.values()]

    @property
    def loads(self):
        return [(use.name, use.mode) for use in self.uses.values()]
