-- Another project's work, brought into this one.
CREATE TABLE merges (
    merge_id INTEGER PRIMARY KEY AUTOINCREMENT,
    edit_id INTEGER REFERENCES edits ON DELETE SET NULL,
    name TEXT NOT NULL,              -- of the other project
    replaced TEXT NOT NULL DEFAULT '[]'  -- as JSON, the values outside objects that it changed
);
-- What a merge brought names it, so that undoing or restoring can take that out again.
ALTER TABLE objects ADD COLUMN merge_id INTEGER;
ALTER TABLE frames ADD COLUMN merge_id INTEGER;
-- The other label of a disputed object.
ALTER TABLE objects ADD COLUMN rival_label TEXT;

-- The other projects' own history of their objects.
CREATE TABLE merged_changes (
    merge_id INTEGER NOT NULL REFERENCES merges ON DELETE CASCADE,
    object_id TEXT NOT NULL REFERENCES objects ON DELETE CASCADE,
    field TEXT NOT NULL,
    new,
    action TEXT NOT NULL,
    author TEXT NOT NULL,
    time_utc TEXT NOT NULL
);
CREATE INDEX merged_changes_by_object ON merged_changes (object_id);

-- The two sure labels of each object that was labelled apart in both projects.
CREATE TABLE comparisons (
    merge_id INTEGER NOT NULL REFERENCES merges ON DELETE CASCADE,
    object_id TEXT NOT NULL REFERENCES objects ON DELETE CASCADE,
    own TEXT NOT NULL,
    other TEXT NOT NULL
);
CREATE INDEX comparisons_by_object ON comparisons (object_id);

-- Who said what of each object, here or in a project that was merged.
CREATE VIEW judgements AS
SELECT object_id, field, new, action, author, time_utc, edit_id
FROM changes JOIN edits USING (edit_id)
WHERE field IN ('label', 'unsure', 'cell_count', 'deleted') AND action != 'merge'
UNION ALL
SELECT object_id, field, new, action, author, time_utc, edit_id
FROM merged_changes JOIN merges USING (merge_id);
