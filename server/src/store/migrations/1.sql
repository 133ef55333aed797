-- Version 1, for SQLite and PostgreSQL alike. Times are milliseconds since 1970.
CREATE TABLE nodes (
  name TEXT PRIMARY KEY,
  key_hash TEXT NOT NULL,
  -- The key that this one replaced, so that its late reports are known as such.
  earlier_key_hash TEXT NOT NULL,
  sequence BIGINT NOT NULL,
  address TEXT NOT NULL,
  reported_at BIGINT NOT NULL,
  -- 1 if another key has tried to enrol this name since.
  is_contested BIGINT NOT NULL,
  summary TEXT NOT NULL,
  report TEXT NOT NULL
);
CREATE INDEX nodes_by_key ON nodes (key_hash);
CREATE TABLE history (name TEXT NOT NULL, reported_at BIGINT NOT NULL, report TEXT NOT NULL);
CREATE INDEX history_by_name ON history (name, reported_at);
-- Machines that have fetched their seed, and have not reported since.
CREATE TABLE sightings (
  address TEXT PRIMARY KEY,
  -- Empty if the inventory has none.
  name TEXT NOT NULL,
  seen_at BIGINT NOT NULL,
  -- 0 for a fetch of user-data alone, which may be a person checking it.
  is_boot BIGINT NOT NULL
);
CREATE INDEX sightings_by_name ON sightings (name);
INSERT INTO pilotlight (version) VALUES (1);
