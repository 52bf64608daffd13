-- Long texts and attachments are stored once for each user. Rows refer to them by id, and uses says
-- which sessions do, so that one is erased with the last of those.
CREATE TABLE texts (
    id     INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE, -- of the tenant, the user and the data
    data   BLOB NOT NULL
);
CREATE TABLE uses (
    session INTEGER NOT NULL REFERENCES sessions,
    text    INTEGER NOT NULL REFERENCES texts,
    PRIMARY KEY (session, text)
) WITHOUT ROWID;
CREATE INDEX uses_by_text ON uses (text);

-- This column may now hold such references. Under its new name, an older MoFA that still has
-- the store open fails, where it would otherwise send a reference to a model.
ALTER TABLE turns RENAME messages TO transcript;

ALTER TABLE sessions ADD base TEXT NOT NULL DEFAULT '{}'; -- JSON: the setup for when no turn has one

-- A run is its steps, of which the first stands for the whole.
CREATE TABLE steps (
    id          INTEGER PRIMARY KEY,
    session     INTEGER NOT NULL REFERENCES sessions,
    run         INTEGER NOT NULL, -- from 1 in each session
    number      INTEGER NOT NULL, -- from 1 in each run
    parent      INTEGER NOT NULL,
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    began       INTEGER NOT NULL,
    duration    INTEGER NOT NULL,
    status      TEXT NOT NULL,
    error       TEXT NOT NULL,
    -- What a request used, and where it went.
    address     TEXT NOT NULL,
    replayed    INTEGER NOT NULL,
    counted     INTEGER NOT NULL, -- in the session's usage
    prompt      INTEGER NOT NULL,
    completion  INTEGER NOT NULL,
    cached      INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    reasoning   INTEGER NOT NULL,
    cost        REAL,
    -- The key under which the output can be reused, unless request is empty.
    request     TEXT NOT NULL,
    slot        INTEGER NOT NULL,
    model       TEXT NOT NULL,
    base_url    TEXT NOT NULL,
    is_default  INTEGER NOT NULL,
    answered    INTEGER NOT NULL,
    input       TEXT NOT NULL, -- JSON, with references to texts, and for a request to messages
    output      TEXT NOT NULL,
    UNIQUE (session, run, number)
);
CREATE INDEX steps_by_request ON steps (request, slot) WHERE request != '';

-- Format 1 kept only the answers. They go into run 0, which replay and usage read and no trace shows.
-- Its rows of maps are left out, since it reused them for maps that they did not belong to. A row is made
-- again from the answers to its requests, and its tools run again.
INSERT INTO steps
SELECT id, session, 0, id, 0, 'model', model, time, 0, 'done', '', base_url, replayed, NOT replayed,
    prompt, completion, cached, cache_write, reasoning, cost, request, slot, model, base_url, is_default, time,
    'null', answer
FROM recordings WHERE model != '';
DROP TABLE recordings;

-- Format 1 stored null for messages that it could not encode, and then could not read their session.
UPDATE turns SET transcript = '[{"role":"note","content":"An earlier MoFA failed to store this turn."}]'
WHERE transcript = 'null';

-- Each shard is an index of its own, so erasing rewrites only the shards that held the turns.
-- A row's docid is its turn's id. FTS4 is in every build of the driver, where FTS5 needs a tag.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts4 (text, languageid=shard, tokenize=unicode61, matchinfo=fts3, order=DESC);
