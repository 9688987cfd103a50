-- Imported crops of one group, such as one hologram, stay on one side of a split.
ALTER TABLE objects ADD COLUMN group_name TEXT;
