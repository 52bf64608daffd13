-- Times are nanoseconds since 1970. An id is never reused, so that a cached session cannot be
-- taken for a later one of the same name.
CREATE TABLE sessions (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT NOT NULL,
    user     TEXT NOT NULL,
    name     TEXT NOT NULL,
    revision INTEGER NOT NULL DEFAULT 0, -- rises with every change to the session or its turns
    created  INTEGER NOT NULL,
    updated  INTEGER NOT NULL,
    terminal INTEGER,                    -- when a terminal last used it
    meta     TEXT NOT NULL DEFAULT '{}',
    -- For listings: the count of visible turns, the last model, and the start of the first prompt.
    turns    INTEGER NOT NULL DEFAULT 0,
    model    TEXT NOT NULL DEFAULT '',
    title    TEXT NOT NULL DEFAULT '',
    UNIQUE (tenant, user, name)
);
CREATE INDEX sessions_by_update ON sessions (tenant, user, updated);
CREATE INDEX sessions_in_terminal ON sessions (tenant, user, terminal) WHERE terminal IS NOT NULL;

CREATE TABLE turns (
    id        INTEGER PRIMARY KEY,
    session   INTEGER NOT NULL REFERENCES sessions,
    number    INTEGER NOT NULL,
    place     INTEGER NOT NULL,
    hidden    TEXT NOT NULL,
    hidden_at INTEGER NOT NULL,
    notebook  TEXT NOT NULL,
    cell      TEXT NOT NULL,
    time      INTEGER NOT NULL,
    details   TEXT NOT NULL, -- JSON: agent, model, usage, duration
    messages  TEXT NOT NULL, -- JSON, with tool calls, attachments and providers' opaque fields
    UNIQUE (session, number)
);
CREATE INDEX turns_by_cell ON turns (cell) WHERE cell != '';

-- A row's docid is its turn's id. FTS4 is in every build of the driver, where FTS5 needs a tag.
CREATE VIRTUAL TABLE search USING fts4 (text, tokenize=unicode61, matchinfo=fts3, order=DESC);

CREATE TABLE recordings (
    id          INTEGER PRIMARY KEY,
    session     INTEGER NOT NULL REFERENCES sessions,
    request     TEXT NOT NULL,
    slot        INTEGER NOT NULL,
    model       TEXT NOT NULL,
    base_url    TEXT NOT NULL,
    is_default  INTEGER NOT NULL,
    replayed    INTEGER NOT NULL,
    time        INTEGER NOT NULL,
    prompt      INTEGER NOT NULL,
    completion  INTEGER NOT NULL,
    cached      INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL,
    cost        REAL,
    answer      TEXT NOT NULL
);
CREATE INDEX recordings_by_request ON recordings (request, slot);
CREATE INDEX recordings_by_session ON recordings (session);

CREATE TABLE facts (
    tenant TEXT NOT NULL,
    user   TEXT NOT NULL,
    name   TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (tenant, user, name)
) WITHOUT ROWID;
