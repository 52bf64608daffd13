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

-- These columns may now hold such references. Under their new names, an older MoFA that still has
-- the store open fails, where it would otherwise send a reference to a model.
ALTER TABLE turns RENAME messages TO transcript;
ALTER TABLE recordings RENAME answer TO reply;

ALTER TABLE sessions ADD base TEXT NOT NULL DEFAULT '{}'; -- JSON: the setup for when no turn has one
ALTER TABLE recordings ADD failed INTEGER NOT NULL DEFAULT 0;

-- Format 1 stored null for messages that it could not encode, and then could not read their session.
UPDATE turns SET transcript = '[{"role":"note","content":"An earlier MoFA failed to store this turn."}]'
WHERE transcript = 'null';

-- Each shard is an index of its own, so erasing rewrites only the shards that held the turns.
-- A row's docid is its turn's id. FTS4 is in every build of the driver, where FTS5 needs a tag.
DROP TABLE search;
CREATE VIRTUAL TABLE search USING fts4 (text, languageid=shard, tokenize=unicode61, matchinfo=fts3, order=DESC);
