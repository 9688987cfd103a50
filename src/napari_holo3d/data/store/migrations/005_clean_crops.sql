-- What people see of a crop: its object alone, at the size that it needs. An imported crop has
-- only its outline here, and one of an earlier format has no row.
CREATE TABLE clean_crops (
    crop_id INTEGER PRIMARY KEY REFERENCES crops ON DELETE CASCADE,
    digest INTEGER NOT NULL,         -- of its pixels, or 0 if it has none
    outline BLOB NOT NULL            -- little-endian float32, (K, 2); a row of NaN ends each line
);

CREATE TABLE clean_pixels (
    crop_id INTEGER PRIMARY KEY REFERENCES clean_crops ON DELETE CASCADE,
    pixels BLOB NOT NULL             -- little-endian float16, (2, side, side)
);

ALTER TABLE objects ADD COLUMN z_uncertainty_um REAL;  -- of auto_z_um
ALTER TABLE objects ADD COLUMN signal_to_noise REAL;
-- The viewer and the report read these, also where nothing has been measured since the upgrade.
ALTER TABLE objects ADD COLUMN measured_path_length_um REAL;
ALTER TABLE objects ADD COLUMN measured_thickness_um REAL;
ALTER TABLE objects ADD COLUMN measured_unresolved INTEGER NOT NULL DEFAULT 0;

-- DetectionLimits as JSON: those for a run's next search, and those that a frame was searched with.
ALTER TABLE runs ADD COLUMN limits TEXT NOT NULL DEFAULT '{}';
ALTER TABLE frames ADD COLUMN limits TEXT NOT NULL DEFAULT '{}';
