"""Numbered migrations make the tables. A released one never changes: docs/storage.md says how to add one."""

_TURN = """
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    finish TEXT NOT NULL,
    dropped_turns INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    answer_ids TEXT NOT NULL,
    stats TEXT NOT NULL,
    grounds TEXT NOT NULL,"""
_FIRST = f"""
CREATE TABLE collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    instructions TEXT,
    source TEXT UNIQUE,
    paused INTEGER NOT NULL DEFAULT 0,
    questions TEXT NOT NULL DEFAULT ''
);
CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    digest TEXT NOT NULL UNIQUE,
    format TEXT NOT NULL,
    title TEXT NOT NULL,
    author TEXT NOT NULL,
    outline TEXT NOT NULL,
    warnings TEXT NOT NULL,
    page_count INTEGER NOT NULL,
    pages_with_text INTEGER NOT NULL
);
CREATE TABLE pages (
    digest TEXT NOT NULL REFERENCES contents (digest) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    label TEXT NOT NULL,
    text TEXT NOT NULL,
    unit TEXT NOT NULL,
    ocr INTEGER NOT NULL,
    boxes BLOB NOT NULL,
    PRIMARY KEY (digest, number)
);
CREATE TABLE words (
    term TEXT NOT NULL,
    content INTEGER NOT NULL,
    blocks BLOB NOT NULL,
    PRIMARY KEY (term, content)
) WITHOUT ROWID;
CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    digest TEXT NOT NULL REFERENCES contents (digest),
    name TEXT NOT NULL,
    imported_as TEXT NOT NULL,
    origin BLOB,
    stamp TEXT NOT NULL DEFAULT '',
    ticked INTEGER NOT NULL DEFAULT 1,
    UNIQUE (collection, digest),
    UNIQUE (collection, name)
);
CREATE INDEX documents_by_digest ON documents (digest);
CREATE TABLE places (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    layout TEXT NOT NULL,
    volume INTEGER NOT NULL,
    cuts TEXT NOT NULL,
    PRIMARY KEY (document, layout)
);
CREATE TABLE watches (
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    folder BLOB NOT NULL,
    PRIMARY KEY (collection, folder)
);
CREATE TABLE seen (
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    path BLOB NOT NULL,
    stamp TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (collection, path)
);
CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    updated REAL NOT NULL
);
CREATE INDEX chats_by_collection ON chats (collection);
CREATE TABLE turns (
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    position INTEGER NOT NULL,{_TURN}
    PRIMARY KEY (chat, position)
);
CREATE TABLE cells (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,{_TURN}
    PRIMARY KEY (document, question)
);
CREATE TABLE segments (
    key TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    read_s REAL NOT NULL,
    last_used REAL NOT NULL
);
CREATE INDEX segments_by_parent ON segments (parent);
CREATE TABLE segment_uses (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    key TEXT NOT NULL REFERENCES segments ON DELETE CASCADE,
    ends_excerpt TEXT NOT NULL,
    ends_volumes INTEGER NOT NULL,
    memory_limit INTEGER NOT NULL,
    PRIMARY KEY (document, key)
);
CREATE INDEX segment_uses_by_key ON segment_uses (key);
CREATE TABLE checkpoints (key TEXT PRIMARY KEY REFERENCES segments ON DELETE CASCADE, bytes INTEGER NOT NULL);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)
"""

# The first format kept no earlier versions. But where a collection follows files, a version's name passed to the next,
# and answers name what they consulted. Files that it had refused are tried again, for their reasons.
_SECOND = """
CREATE TABLE checksums (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
ALTER TABLE pages ADD checksum INTEGER;
UPDATE pages SET checksum = page_checksum(digest, number, label, text, unit, ocr, boxes);
ALTER TABLE seen ADD problem TEXT NOT NULL DEFAULT '';
DELETE FROM seen WHERE digest = '';
CREATE TABLE earlier_versions (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    digest TEXT NOT NULL,
    PRIMARY KEY (document, digest)
);
INSERT OR IGNORE INTO earlier_versions
    SELECT documents.id, json_extract(run.value, '$.digest')
    FROM turns JOIN chats ON chats.id = chat
    JOIN json_each(iif(json_valid(grounds), grounds, '{}'), '$.read') AS run
    JOIN documents ON documents.collection = chats.collection
        AND json_extract(run.value, '$.file') IN (name, imported_as)
    WHERE json_extract(run.value, '$.digest') != documents.digest
        AND chats.collection IN (SELECT collection FROM watches UNION SELECT id FROM collections WHERE source NOTNULL)
"""

# The tables stay. A turn's JSON gains keys that an older release could not read.
_THIRD = "SELECT 1"

# Embeddings and summaries. The setting has the next start index anew the words that earlier formats split at marks.
_FOURTH = """
CREATE TABLE vectors (
    digest TEXT NOT NULL,
    page INTEGER NOT NULL,
    model TEXT NOT NULL,
    checksum INTEGER NOT NULL,
    starts BLOB NOT NULL,
    numbers BLOB NOT NULL,
    PRIMARY KEY (digest, page),
    FOREIGN KEY (digest, page) REFERENCES pages ON DELETE CASCADE
);
CREATE TABLE summaries (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    part TEXT NOT NULL,
    notes TEXT NOT NULL,
    PRIMARY KEY (document, part)
);
INSERT OR REPLACE INTO settings SELECT 'split words', 'true' WHERE EXISTS (SELECT 1 FROM contents)
"""

# Which reader parsed a content, with which encoding, and how often its text has changed. A cut gains its table's head.
_FIFTH = """
ALTER TABLE contents ADD reader INTEGER NOT NULL DEFAULT 1;
ALTER TABLE contents ADD encoding TEXT;
ALTER TABLE contents ADD revision INTEGER NOT NULL DEFAULT 0
"""

# A chat without a title of its own goes by its first question.
_SIXTH = "ALTER TABLE chats ADD title TEXT"

MIGRATIONS = [_FIRST, _SECOND, _THIRD, _FOURTH, _FIFTH, _SIXTH]
"""The nth leads to version n. Its statements are parted by semicolons."""
