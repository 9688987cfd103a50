-- What came back of the objects that were planted in a run's frames, as JSON, and the search that
-- it was measured for.
ALTER TABLE runs ADD COLUMN recovery TEXT;
ALTER TABLE runs ADD COLUMN recovery_key TEXT;
-- As a user gave it. Without one, a video's own clock serves.
ALTER TABLE project ADD COLUMN frame_rate_hz REAL;
