BEGIN TRANSACTION;
CREATE TABLE cells (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    finish TEXT NOT NULL,
    dropped_turns INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    answer_ids TEXT NOT NULL,
    stats TEXT NOT NULL,
    grounds TEXT NOT NULL,
    PRIMARY KEY (document, question)
);
INSERT INTO "cells" VALUES(1,'What is the rent?','The rent is 900 euros.','complete',0,'f31e3db63ad96322dd2ac401bdcc8e33','[49, 11, 8, 98, 21, 8, 17, 23, 98, 12, 22, 98, 65, 56, 56, 98, 8, 24, 21, 18, 22, 79]','{"cached_tokens": 213, "prefilled_tokens": 117, "generated_tokens": 22, "restore_s": 0.0013403729999481584, "first_token_s": 0.019462936000309128, "decode_tokens_per_s": 282908.29770587437, "saved_s": 0.016055369999776303, "focus_s": 0.008787226000094961, "focus_tokens": 58}','{"pages_read": 2, "pages_total": 2, "claims": [{"start": 0, "end": 22, "verdict": "cited", "citations": [{"digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf", "file": "lease.pdf", "page": 2, "label": "2", "quote": "The rent is 900 euros.", "start": 0, "unit": "page"}], "missing": []}], "warnings": [], "read": [{"file": "lease.pdf", "first": 1, "last": 2, "unit": "page", "digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf"}], "volumes_read": 1, "volumes_total": 1, "is_subset": true, "is_pertinent": true, "last_volume": "4cbf16e497026a53e4cd28af", "last_start": 0}');
INSERT INTO "cells" VALUES(2,'What is the rent?','The rent is 900 euros.','complete',0,'f31e3db63ad96322dd2ac401bdcc8e33','[49, 11, 8, 98, 21, 8, 17, 23, 98, 12, 22, 98, 65, 56, 56, 98, 8, 24, 21, 18, 22, 79]','{"cached_tokens": 0, "prefilled_tokens": 280, "generated_tokens": 22, "restore_s": 0.0, "first_token_s": 0.017716488000132813, "decode_tokens_per_s": 308569.4127641319, "saved_s": 0.0, "focus_s": 0.008624507000149606, "focus_tokens": 25}','{"pages_read": 1, "pages_total": 1, "claims": [{"start": 0, "end": 22, "verdict": "unsupported", "citations": [], "missing": ["900"]}], "warnings": [], "read": [{"file": "note.md", "first": 1, "last": 1, "unit": "section", "digest": "9e78421b177983343d3b830f0703576e4a4e1035066d8189d4e0f0c73cb88888"}], "volumes_read": 1, "volumes_total": 1, "is_subset": true, "is_pertinent": false, "last_volume": "cced9f4d57884b254d24e340", "last_start": 0}');
CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    updated REAL NOT NULL
, title TEXT);
INSERT INTO "chats" VALUES('bef4b496cd',1,1.79854971670722532271e+09,'The rent');
CREATE TABLE checkpoints (key TEXT PRIMARY KEY REFERENCES segments ON DELETE CASCADE, bytes INTEGER NOT NULL);
CREATE TABLE checksums (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
INSERT INTO "checksums" VALUES('cells',6281032563519445114);
INSERT INTO "checksums" VALUES('chats',8991726626576520697);
INSERT INTO "checksums" VALUES('checkpoints',0);
INSERT INTO "checksums" VALUES('collections',7760283246053345702);
INSERT INTO "checksums" VALUES('contents',7437971765126561310);
INSERT INTO "checksums" VALUES('documents',8475088817007833206);
INSERT INTO "checksums" VALUES('earlier_versions',797101569206270224);
INSERT INTO "checksums" VALUES('places',6540542267976680069);
INSERT INTO "checksums" VALUES('seen',0);
INSERT INTO "checksums" VALUES('segment_uses',0);
INSERT INTO "checksums" VALUES('segments',0);
INSERT INTO "checksums" VALUES('settings',8269017842893425777);
INSERT INTO "checksums" VALUES('summaries',6052202297444567970);
INSERT INTO "checksums" VALUES('turns',6600474246399871053);
INSERT INTO "checksums" VALUES('watches',0);
INSERT INTO "checksums" VALUES('words',88931684638423373);
CREATE TABLE collections (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    instructions TEXT,
    source TEXT UNIQUE,
    paused INTEGER NOT NULL DEFAULT 0,
    questions TEXT NOT NULL DEFAULT ''
);
INSERT INTO "collections" VALUES(1,'c','Be brief.',NULL,0,'What is the rent?');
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
, reader INTEGER NOT NULL DEFAULT 1, encoding TEXT, revision INTEGER NOT NULL DEFAULT 0);
INSERT INTO "contents" VALUES(1,'95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf','PDF','','','[]','[]',2,2,1,NULL,0);
INSERT INTO "contents" VALUES(2,'9e78421b177983343d3b830f0703576e4a4e1035066d8189d4e0f0c73cb88888','text','','','[{"title": "Keys", "page": 1, "depth": 0}]','[]',1,1,2,'utf-8',1);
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
INSERT INTO "documents" VALUES(1,1,'95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf','Договор.pdf','lease.pdf',NULL,'',1);
INSERT INTO "documents" VALUES(2,1,'9e78421b177983343d3b830f0703576e4a4e1035066d8189d4e0f0c73cb88888','note.md','note.md',NULL,'',0);
CREATE TABLE earlier_versions (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    digest TEXT NOT NULL,
    PRIMARY KEY (document, digest)
);
INSERT INTO "earlier_versions" VALUES(1,'0000000000000000000000000000000000000000000000000000000000000000');
CREATE TABLE pages (
    digest TEXT NOT NULL REFERENCES contents (digest) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    label TEXT NOT NULL,
    text TEXT NOT NULL,
    unit TEXT NOT NULL,
    ocr INTEGER NOT NULL,
    boxes BLOB NOT NULL, checksum INTEGER,
    PRIMARY KEY (digest, number)
);
INSERT INTO "pages" VALUES('95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf',1,'1','The lease begins in March.','page',0,X'0000000003000000BB10690D3717D01004000000090000004318690D4321D0100A000000100000004F22690D662DD0101100000013000000722E690D6031D010140000001A0000006B32690DED3DD010',7964776320194808832);
INSERT INTO "pages" VALUES('95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf',2,'2','The rent is 900 euros.','page',0,X'0000000003000000BB10690D3717D01004000000080000004318690DC01ED010090000000B000000CC1F690D8422D0100C0000000F0000009023690DD729D0101000000016000000E32A690D5935D010',2861763448544159742);
INSERT INTO "pages" VALUES('9e78421b177983343d3b830f0703576e4a4e1035066d8189d4e0f0c73cb88888',1,'Keys','# Keys

The spare key lies under the mat.','section',0,X'',8085831985990120365);
CREATE TABLE places (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    layout TEXT NOT NULL,
    volume INTEGER NOT NULL,
    cuts TEXT NOT NULL,
    PRIMARY KEY (document, layout)
);
INSERT INTO "places" VALUES(1,'d91b4c2ca006f015:6144',1,'[[1, 0, 2, null, 2, 91]]');
INSERT INTO "places" VALUES(2,'d91b4c2ca006f015:6144',1,'[[1, 0, 1, null, 1, 74]]');
CREATE TABLE seen (
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    path BLOB NOT NULL,
    stamp TEXT NOT NULL,
    digest TEXT NOT NULL, problem TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (collection, path)
);
CREATE TABLE segment_uses (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    key TEXT NOT NULL REFERENCES segments ON DELETE CASCADE,
    ends_excerpt TEXT NOT NULL,
    ends_volumes INTEGER NOT NULL,
    memory_limit INTEGER NOT NULL,
    PRIMARY KEY (document, key)
);
CREATE TABLE segments (
    key TEXT PRIMARY KEY,
    parent TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    read_s REAL NOT NULL,
    last_used REAL NOT NULL
);
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('question lists','{"Leases": "What is the rent?"}');
CREATE TABLE summaries (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    part TEXT NOT NULL,
    notes TEXT NOT NULL,
    PRIMARY KEY (document, part)
);
INSERT INTO "summaries" VALUES(1,'000000000000000000000000','[{"text": "The rent is 900 euros.", "citations": [{"digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf", "file": "lease.pdf", "page": 2, "label": "2", "quote": "The rent is 900 euros.", "start": 0, "unit": "page"}]}]');
CREATE TABLE turns (
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    position INTEGER NOT NULL,
    question TEXT NOT NULL,
    answer TEXT NOT NULL,
    finish TEXT NOT NULL,
    dropped_turns INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    answer_ids TEXT NOT NULL,
    stats TEXT NOT NULL,
    grounds TEXT NOT NULL,
    PRIMARY KEY (chat, position)
);
INSERT INTO "turns" VALUES('bef4b496cd',0,'What is the rent?','The rent is 900 euros.','complete',0,'f31e3db63ad96322dd2ac401bdcc8e33','[49, 11, 8, 98, 21, 8, 17, 23, 98, 12, 22, 98, 65, 56, 56, 98, 8, 24, 21, 18, 22, 79]','{"cached_tokens": 0, "prefilled_tokens": 455, "generated_tokens": 22, "restore_s": 0.0, "first_token_s": 0.020952851999936684, "decode_tokens_per_s": 192982.77828011016, "saved_s": 0.0, "focus_s": 0.009026158000324358, "focus_tokens": 109}','{"pages_read": 3, "pages_total": 3, "claims": [{"start": 0, "end": 22, "verdict": "cited", "citations": [{"digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf", "file": "lease.pdf", "page": 2, "label": "2", "quote": "The rent is 900 euros.", "start": 0, "unit": "page"}], "missing": []}], "warnings": [], "read": [{"file": "lease.pdf", "first": 1, "last": 2, "unit": "page", "digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf"}, {"file": "note.md", "first": 1, "last": 1, "unit": "section", "digest": "9e78421b177983343d3b830f0703576e4a4e1035066d8189d4e0f0c73cb88888"}], "volumes_read": 1, "volumes_total": 1, "is_subset": false, "is_pertinent": true, "last_volume": "2e038f62e0cede532ed6e712", "last_start": 0, "inherited": [], "unread_files": []}');
INSERT INTO "turns" VALUES('bef4b496cd',1,'And for two months?','**1,800** = 900 × 2. It is free.','complete',0,'f31e3db63ad96322dd2ac401bdcc8e33','[49, 11, 8, 98, 21, 8, 17, 23, 98, 12, 22, 98, 65, 56, 56, 98, 8, 24, 21, 18, 22, 79]','{"cached_tokens": 0, "prefilled_tokens": 455, "generated_tokens": 22, "restore_s": 0.0, "first_token_s": 0.020952851999936684, "decode_tokens_per_s": 192982.77828011016, "saved_s": 0.0, "focus_s": 0.009026158000324358, "focus_tokens": 109}','{"pages_read": 3, "pages_total": 3, "claims": [{"start": 0, "end": 20, "verdict": "cited", "citations": [{"digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf", "file": "lease.pdf", "page": 2, "label": "2", "quote": "The rent is 900 euros.", "start": 0, "unit": "page"}], "missing": [], "contradicted_by": [], "caveat": "", "is_checked": true}, {"start": 21, "end": 32, "verdict": "unsupported", "citations": [], "missing": [], "contradicted_by": [{"digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf", "file": "lease.pdf", "page": 2, "label": "2", "quote": "The rent is 900 euros.", "start": 0, "unit": "page"}], "caveat": "", "is_checked": true}], "warnings": [], "read": [{"file": "lease.pdf", "first": 1, "last": 2, "unit": "page", "digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf"}, {"file": "note.md", "first": 1, "last": 1, "unit": "section", "digest": "9e78421b177983343d3b830f0703576e4a4e1035066d8189d4e0f0c73cb88888"}], "volumes_read": 1, "volumes_total": 1, "is_subset": false, "is_pertinent": true, "last_volume": "2e038f62e0cede532ed6e712", "last_start": 0, "inherited": [], "unread_files": [], "calculations": [{"expression": "900 * 2", "value": 1800.0, "unit": ""}], "thinking": "Twice the rent."}');
INSERT INTO "turns" VALUES('bef4b496cd',2,'And in the lease?','The rent is 900 euros.','complete',0,'f31e3db63ad96322dd2ac401bdcc8e33','[49, 11, 8, 98, 21, 8, 17, 23, 98, 12, 22, 98, 65, 56, 56, 98, 8, 24, 21, 18, 22, 79]','{"cached_tokens": 0, "prefilled_tokens": 455, "generated_tokens": 22, "restore_s": 0.0, "first_token_s": 0.020952851999936684, "decode_tokens_per_s": 192982.77828011016, "saved_s": 0.0, "focus_s": 0.009026158000324358, "focus_tokens": 109}','{"pages_read": 3, "pages_total": 3, "claims": [{"start": 0, "end": 22, "verdict": "cited", "citations": [{"digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf", "file": "lease.pdf", "page": 2, "label": "2", "quote": "The rent is 900 euros.", "start": 0, "unit": "page"}], "missing": [], "contradicted_by": [], "caveat": "", "is_checked": true}], "warnings": [], "read": [{"file": "lease.pdf", "first": 1, "last": 2, "unit": "page", "digest": "95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf"}, {"file": "note.md", "first": 1, "last": 1, "unit": "section", "digest": "9e78421b177983343d3b830f0703576e4a4e1035066d8189d4e0f0c73cb88888"}], "volumes_read": 1, "volumes_total": 1, "is_subset": false, "is_pertinent": true, "last_volume": "2e038f62e0cede532ed6e712", "last_start": 0, "inherited": [], "unread_files": [], "calculations": [], "thinking": "", "scope": ["\u0414\u043e\u0433\u043e\u0432\u043e\u0440.pdf"], "understood": "What is the rent in the lease?", "asked_all": false, "was_widened": false}');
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
INSERT INTO "vectors" VALUES('95db548ff9cb5cde0ed8effdf8e32bf282e7ee5422d78377fafdf5ec004418cf',2,'example',6737376264838723509,X'00000000',X'7F7F7F7F');
CREATE TABLE watches (
    collection INTEGER NOT NULL REFERENCES collections ON DELETE CASCADE,
    folder BLOB NOT NULL,
    PRIMARY KEY (collection, folder)
);
CREATE TABLE words (
    term TEXT NOT NULL,
    content INTEGER NOT NULL,
    blocks BLOB NOT NULL,
    PRIMARY KEY (term, content)
) WITHOUT ROWID;
INSERT INTO "words" VALUES('900',1,X'0000000200000000');
INSERT INTO "words" VALUES('begin',1,X'0000000100000000');
INSERT INTO "words" VALUES('euro',1,X'0000000200000000');
INSERT INTO "words" VALUES('key',2,X'00000001000000000000000100000000');
INSERT INTO "words" VALUES('leas',1,X'0000000100000000');
INSERT INTO "words" VALUES('lie',2,X'0000000100000000');
INSERT INTO "words" VALUES('march',1,X'0000000100000000');
INSERT INTO "words" VALUES('mat',2,X'0000000100000000');
INSERT INTO "words" VALUES('rent',1,X'0000000200000000');
INSERT INTO "words" VALUES('spare',2,X'0000000100000000');
CREATE INDEX documents_by_digest ON documents (digest);
CREATE INDEX chats_by_collection ON chats (collection);
CREATE INDEX segments_by_parent ON segments (parent);
CREATE INDEX segment_uses_by_key ON segment_uses (key);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('collections',1);
INSERT INTO "sqlite_sequence" VALUES('documents',2);
COMMIT;
PRAGMA user_version = 6;
