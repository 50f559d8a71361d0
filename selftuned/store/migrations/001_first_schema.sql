CREATE TABLE facts (
    name TEXT NOT NULL,
    value JSON NOT NULL,
    PRIMARY KEY (name)
);

CREATE TABLE forgotten_keys (
    agent TEXT NOT NULL,
    "key" TEXT NOT NULL,
    PRIMARY KEY (agent, "key")
);

CREATE TABLE forgotten_periods (
    id INTEGER NOT NULL,
    project TEXT,
    "before" FLOAT NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE ignored_keys (
    agent TEXT NOT NULL,
    "key" TEXT NOT NULL,
    external_id TEXT NOT NULL,
    PRIMARY KEY (agent, "key")
);

CREATE TABLE ignored_sessions (
    agent TEXT NOT NULL,
    external_id TEXT NOT NULL,
    forgotten BOOLEAN NOT NULL,
    PRIMARY KEY (agent, external_id)
);

CREATE TABLE jobs (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    request JSON NOT NULL,
    unattended BOOLEAN NOT NULL,
    state TEXT NOT NULL,
    attempts INTEGER DEFAULT '1' NOT NULL,
    started_at FLOAT NOT NULL,
    ended_at FLOAT,
    result JSON,
    error JSON
);

CREATE INDEX ix_jobs_state ON jobs (state);

CREATE TABLE listings (
    id INTEGER NOT NULL,
    digest TEXT NOT NULL,
    entries JSON NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (digest)
);

CREATE TABLE model_answers (
    digest TEXT NOT NULL,
    at FLOAT NOT NULL,
    answer JSON NOT NULL,
    PRIMARY KEY (digest)
);

CREATE INDEX ix_model_answers_at ON model_answers (at);

CREATE TABLE model_calls (
    id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    job_id INTEGER NOT NULL,
    unattended BOOLEAN NOT NULL,
    backend TEXT NOT NULL,
    purpose TEXT NOT NULL,
    tokens INTEGER NOT NULL,
    error TEXT,
    PRIMARY KEY (id)
);

CREATE INDEX ix_model_calls_at ON model_calls (at);

CREATE TABLE projects (
    agent TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (agent, path)
);

CREATE TABLE runs (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    at FLOAT NOT NULL,
    eventful BOOLEAN NOT NULL,
    routine_calls INTEGER NOT NULL,
    report JSON NOT NULL
);

CREATE INDEX ix_runs_at ON runs (at);

CREATE TABLE sessions (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    external_id TEXT NOT NULL,
    cwd TEXT NOT NULL,
    started_at FLOAT NOT NULL,
    ended_at FLOAT NOT NULL,
    damaged BOOLEAN DEFAULT '0' NOT NULL,
    headless BOOLEAN DEFAULT '0' NOT NULL,
    revision INTEGER DEFAULT '0' NOT NULL,
    UNIQUE (agent, external_id)
);

CREATE INDEX ix_sessions_ended_at ON sessions (ended_at);

CREATE INDEX ix_sessions_revision ON sessions (revision);

CREATE TABLE skills (
    id INTEGER NOT NULL,
    name TEXT NOT NULL,
    real_path TEXT,
    project TEXT,
    present BOOLEAN NOT NULL,
    named BOOLEAN DEFAULT '0' NOT NULL,
    description TEXT NOT NULL,
    offered_since FLOAT NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (real_path)
);

CREATE TABLE sources (
    agent TEXT NOT NULL,
    path TEXT NOT NULL,
    stamp TEXT NOT NULL,
    damaged INTEGER NOT NULL,
    problem TEXT,
    cursor BLOB NOT NULL,
    PRIMARY KEY (agent, path)
);

CREATE INDEX source_stamps ON sources (agent, path, stamp);

CREATE INDEX troubled_sources ON sources (agent) WHERE damaged > 0 OR problem IS NOT NULL;

CREATE TABLE suggestions (
    id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    rule TEXT NOT NULL,
    session TEXT NOT NULL,
    skill TEXT NOT NULL,
    PRIMARY KEY (id)
);

CREATE TABLE descriptions (
    id INTEGER NOT NULL,
    skill_id INTEGER NOT NULL,
    since FLOAT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE INDEX ix_descriptions_skill_id ON descriptions (skill_id);

CREATE TABLE eval_sides (
    skill_id INTEGER NOT NULL,
    digest TEXT NOT NULL,
    held_out BOOLEAN NOT NULL,
    PRIMARY KEY (skill_id, digest),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE TABLE gate_attempts (
    skill_id INTEGER NOT NULL,
    digest TEXT NOT NULL,
    at FLOAT NOT NULL,
    level FLOAT NOT NULL,
    passed BOOLEAN NOT NULL,
    PRIMARY KEY (skill_id, digest),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE TABLE last_tries (
    skill_id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    ending TEXT NOT NULL,
    in_a_row INTEGER NOT NULL,
    seen JSON NOT NULL,
    PRIMARY KEY (skill_id),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE TABLE nudges (
    agent TEXT NOT NULL,
    external_id TEXT NOT NULL,
    skill_id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    PRIMARY KEY (agent, external_id, skill_id),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE INDEX nudges_in_session ON nudges (external_id);

CREATE TABLE offers (
    session_id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    listing_id INTEGER NOT NULL,
    complete BOOLEAN NOT NULL,
    PRIMARY KEY (session_id, at, listing_id),
    FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE,
    FOREIGN KEY(listing_id) REFERENCES listings (id) ON DELETE CASCADE
);

CREATE INDEX ix_offers_listing_id ON offers (listing_id);

CREATE TABLE package_searches (
    id TEXT NOT NULL,
    skill_id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    parent_candidate_id TEXT NOT NULL,
    winner_candidate_id TEXT,
    provenance JSON NOT NULL,
    PRIMARY KEY (id),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE INDEX ix_package_searches_skill_id ON package_searches (skill_id);

CREATE TABLE prompts (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id INTEGER NOT NULL,
    agent TEXT NOT NULL,
    "key" TEXT NOT NULL,
    standing INTEGER NOT NULL,
    at FLOAT NOT NULL,
    turn TEXT,
    digest TEXT NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (agent, "key"),
    FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);

CREATE INDEX confirmed_prompts ON prompts (session_id, digest) WHERE standing < 2;

CREATE INDEX ix_prompts_at ON prompts (at);

CREATE INDEX prompts_in_session ON prompts (session_id, at);

CREATE INDEX prompts_in_turn ON prompts (session_id, turn, at) WHERE turn IS NOT NULL;

CREATE INDEX provisional_prompts ON prompts (session_id) WHERE standing = 2;

CREATE TABLE proposals (
    id TEXT NOT NULL,
    skill_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    origin TEXT NOT NULL,
    rationale TEXT NOT NULL,
    evidence JSON NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    needs_approval TEXT NOT NULL,
    created_at FLOAT NOT NULL,
    deployed_at FLOAT,
    ended_at FLOAT,
    watch JSON,
    PRIMARY KEY (id),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE INDEX ix_proposals_created_at ON proposals (created_at);

CREATE INDEX ix_proposals_skill_id ON proposals (skill_id);

CREATE INDEX ix_proposals_state ON proposals (state);

CREATE TABLE rewrites (
    skill_id INTEGER NOT NULL,
    text TEXT NOT NULL,
    purpose TEXT NOT NULL,
    PRIMARY KEY (skill_id, text),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE TABLE unexamined (
    session_id INTEGER NOT NULL,
    due FLOAT NOT NULL,
    PRIMARY KEY (session_id),
    FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE
);

CREATE INDEX ix_unexamined_due ON unexamined (due);

CREATE TABLE activities (
    id INTEGER NOT NULL,
    session_id INTEGER NOT NULL,
    agent TEXT NOT NULL,
    "key" TEXT NOT NULL,
    standing INTEGER NOT NULL,
    at FLOAT NOT NULL,
    turn TEXT,
    prompt_key TEXT,
    prompt_id INTEGER,
    events INTEGER NOT NULL,
    ended_at FLOAT NOT NULL,
    tools JSON NOT NULL,
    tool_calls INTEGER NOT NULL,
    errors INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    edited JSON NOT NULL,
    steps JSON NOT NULL,
    answer TEXT NOT NULL,
    finished BOOLEAN NOT NULL,
    compacted BOOLEAN NOT NULL,
    PRIMARY KEY (id),
    UNIQUE (agent, "key"),
    FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE,
    FOREIGN KEY(prompt_id) REFERENCES prompts (id) ON DELETE SET NULL
);

CREATE INDEX ix_activities_prompt_id ON activities (prompt_id);

CREATE INDEX ix_activities_session_id ON activities (session_id);

CREATE TABLE findings (
    prompt_id INTEGER NOT NULL,
    skill_id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    type TEXT NOT NULL,
    loaded TEXT NOT NULL,
    score FLOAT NOT NULL,
    suspect BOOLEAN NOT NULL,
    cause TEXT NOT NULL,
    rival_id INTEGER,
    label BOOLEAN,
    correction BOOLEAN,
    judge BOOLEAN,
    unanswered INTEGER DEFAULT '0' NOT NULL,
    state TEXT GENERATED ALWAYS AS (CASE coalesce(label, correction, judge) WHEN 1 THEN 'confirmed' WHEN 0 THEN 'dismissed'
    ELSE CASE WHEN loaded != '' THEN 'confirmed' WHEN suspect THEN 'suspected' ELSE 'possible' END END) STORED,
    basis TEXT GENERATED ALWAYS AS (CASE WHEN label IS NOT NULL THEN 'label' WHEN correction IS NOT NULL THEN 'correction'
    WHEN judge IS NOT NULL THEN 'judge' WHEN loaded != '' THEN 'trigger' ELSE 'matcher' END) STORED,
    PRIMARY KEY (prompt_id, skill_id),
    FOREIGN KEY(prompt_id) REFERENCES prompts (id) ON DELETE CASCADE,
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE,
    FOREIGN KEY(rival_id) REFERENCES skills (id) ON DELETE SET NULL
);

CREATE INDEX dismissals ON findings (at, prompt_id) WHERE state = 'dismissed';

CREATE INDEX false_triggers ON findings (at, prompt_id) WHERE loaded = 'description' AND state = 'dismissed';

CREATE INDEX findings_in_time ON findings (at, skill_id, loaded, state, cause);

CREATE INDEX findings_of_skill ON findings (skill_id, at);

CREATE INDEX misses ON findings (at, prompt_id) WHERE loaded = '' AND state IN ('suspected', 'confirmed');

CREATE TABLE grades (
    skill_id INTEGER NOT NULL,
    prompt_id INTEGER NOT NULL,
    at FLOAT NOT NULL,
    "trigger" FLOAT,
    process FLOAT,
    quality FLOAT,
    verdicts JSON DEFAULT '[]' NOT NULL,
    stamp TEXT DEFAULT '' NOT NULL,
    PRIMARY KEY (skill_id, prompt_id),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE,
    FOREIGN KEY(prompt_id) REFERENCES prompts (id) ON DELETE CASCADE
);

CREATE INDEX grades_of_skill ON grades (skill_id, at);

CREATE INDEX ix_grades_prompt_id ON grades (prompt_id);

CREATE TABLE intended_writes (
    proposal_id TEXT NOT NULL,
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    "before" BLOB,
    "after" BLOB,
    mode INTEGER NOT NULL,
    event JSON NOT NULL,
    PRIMARY KEY (proposal_id, name),
    FOREIGN KEY(proposal_id) REFERENCES proposals (id) ON DELETE CASCADE
);

CREATE TABLE package_candidates (
    skill_id INTEGER NOT NULL,
    candidate_id TEXT NOT NULL,
    parent_candidate_id TEXT,
    generation INTEGER NOT NULL,
    surface TEXT NOT NULL,
    method TEXT NOT NULL,
    rationale TEXT NOT NULL,
    decision TEXT NOT NULL,
    reason TEXT NOT NULL,
    evaluation JSON,
    content BLOB NOT NULL,
    basis TEXT NOT NULL,
    won BOOLEAN NOT NULL,
    proposal_id TEXT,
    at FLOAT NOT NULL,
    PRIMARY KEY (skill_id, candidate_id),
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE,
    FOREIGN KEY(proposal_id) REFERENCES proposals (id) ON DELETE SET NULL
);

CREATE TABLE proposal_events (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    proposal_id TEXT NOT NULL,
    at FLOAT NOT NULL,
    action TEXT NOT NULL,
    details TEXT NOT NULL,
    unattended BOOLEAN NOT NULL,
    FOREIGN KEY(proposal_id) REFERENCES proposals (id) ON DELETE CASCADE
);

CREATE INDEX ix_proposal_events_at ON proposal_events (at);

CREATE INDEX ix_proposal_events_proposal_id ON proposal_events (proposal_id);

CREATE TABLE proposal_files (
    proposal_id TEXT NOT NULL,
    name TEXT NOT NULL,
    "before" BLOB,
    "after" BLOB,
    mode INTEGER NOT NULL,
    PRIMARY KEY (proposal_id, name),
    FOREIGN KEY(proposal_id) REFERENCES proposals (id) ON DELETE CASCADE
);

CREATE TABLE rankings (
    prompt_id INTEGER NOT NULL,
    stamp TEXT NOT NULL,
    matches JSON NOT NULL,
    PRIMARY KEY (prompt_id),
    FOREIGN KEY(prompt_id) REFERENCES prompts (id) ON DELETE CASCADE
);

CREATE TABLE reviews (
    proposal_id TEXT NOT NULL,
    at FLOAT NOT NULL,
    PRIMARY KEY (proposal_id),
    FOREIGN KEY(proposal_id) REFERENCES proposals (id) ON DELETE CASCADE
);

CREATE TABLE signals (
    prompt_id INTEGER NOT NULL,
    skill_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    at FLOAT NOT NULL,
    consumed BOOLEAN DEFAULT '0' NOT NULL,
    PRIMARY KEY (prompt_id),
    FOREIGN KEY(prompt_id) REFERENCES prompts (id) ON DELETE CASCADE,
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE CASCADE
);

CREATE INDEX ix_signals_at ON signals (at);

CREATE TABLE uses (
    id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
    session_id INTEGER NOT NULL,
    agent TEXT NOT NULL,
    "key" TEXT NOT NULL,
    standing INTEGER NOT NULL,
    at FLOAT NOT NULL,
    turn TEXT,
    prompt_key TEXT,
    prompt_id INTEGER,
    name TEXT NOT NULL,
    path TEXT,
    mode TEXT NOT NULL,
    triggered BOOLEAN NOT NULL,
    skill_id INTEGER,
    attached BOOLEAN DEFAULT '0' NOT NULL,
    UNIQUE (agent, "key"),
    FOREIGN KEY(session_id) REFERENCES sessions (id) ON DELETE CASCADE,
    FOREIGN KEY(prompt_id) REFERENCES prompts (id) ON DELETE SET NULL,
    FOREIGN KEY(skill_id) REFERENCES skills (id) ON DELETE SET NULL
);

CREATE INDEX ix_uses_prompt_id ON uses (prompt_id);

CREATE INDEX ix_uses_session_id ON uses (session_id);

CREATE INDEX provisional_uses ON uses (session_id) WHERE standing = 2;

CREATE INDEX unattached_uses ON uses (id) WHERE attached = 0;

CREATE INDEX uses_of_skill ON uses (skill_id, at);
