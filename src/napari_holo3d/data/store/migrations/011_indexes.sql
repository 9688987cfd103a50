-- A million objects are read in the order of their crops, so this finds predictions without a seek.
CREATE INDEX predictions_by_crop ON predictions (crop_id, object_id, prediction_id);
CREATE INDEX objects_drawn ON objects (random_rank) WHERE random_rank NOT NULL;
