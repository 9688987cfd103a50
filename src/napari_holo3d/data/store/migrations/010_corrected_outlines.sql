-- The region of an object that a person joined or split, which later edits keep. See regions.py.
ALTER TABLE objects ADD COLUMN region BLOB;
