-- Runs that are counted together. Where its volume, dilution or rate is NULL, the project's applies.
CREATE TABLE samples (
    sample_id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    chamber_depth_um REAL,
    pumped_ml REAL,
    dilution REAL,
    frame_rate_hz REAL,
    time TEXT,                       -- ISO 8601; where it is NULL, that of its first frame
    latitude REAL,
    longitude REAL,
    water_depth_m REAL,              -- where it is NULL, the mean of its frames'
    factors TEXT NOT NULL DEFAULT '{}'  -- the user's own columns, as JSON text
);
-- Imported crops belong to no sample.
ALTER TABLE runs ADD COLUMN sample_id INTEGER REFERENCES samples;
CREATE INDEX runs_by_sample ON runs (sample_id);
CREATE INDEX objects_by_run ON objects (run_id);
-- As the frame's file records them.
ALTER TABLE frames ADD COLUMN time TEXT;
ALTER TABLE frames ADD COLUMN water_depth_m REAL;

-- A sheet names each run, so no two may share a name.
UPDATE runs SET name = name || ' (run ' || run_id || ')'
WHERE run_id IN (SELECT run_id FROM frames)
    AND run_id > (SELECT min(run_id) FROM runs AS other WHERE other.name = runs.name);
-- Earlier formats counted all runs together, and their figures must stay.
INSERT INTO samples (sample_id, name)
SELECT 1, iif(count(*) = 1, min(name), 'all runs') FROM runs
WHERE run_id IN (SELECT run_id FROM frames) GROUP BY NULL;
UPDATE runs SET sample_id = 1 WHERE run_id IN (SELECT run_id FROM frames);
