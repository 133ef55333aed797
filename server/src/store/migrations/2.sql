-- Version 2 gives each installation a record of its own. A `state` is one of the types in `records`, as
-- JSON. The other columns are what queries need of it. /*bytewise*/ marks text that sorts by its bytes.

-- The highest id that was given to an installation or a notification.
ALTER TABLE pilotlight ADD COLUMN last_id BIGINT NOT NULL DEFAULT 0;
-- How often names have left the inventory. Other replicas then look whether theirs are still there.
ALTER TABLE pilotlight ADD COLUMN unlistings BIGINT NOT NULL DEFAULT 0;

CREATE TABLE installations (
  id BIGINT PRIMARY KEY,
  name TEXT NOT NULL,
  key_hash TEXT NOT NULL,
  -- NULL while it lives.
  ended_at BIGINT,
  state TEXT NOT NULL,
  report TEXT NOT NULL
);
CREATE INDEX installations_by_name ON installations (name);
CREATE INDEX installations_by_key ON installations (key_hash);
CREATE INDEX installations_by_end ON installations (ended_at) WHERE ended_at IS NOT NULL;

CREATE TABLE logs (installation BIGINT PRIMARY KEY, logs TEXT NOT NULL);

-- One row for each name, with the verdict that follows from its installations.
CREATE TABLE fleet (
  name TEXT /*bytewise*/ PRIMARY KEY,
  short_name TEXT /*bytewise*/ NOT NULL,
  -- '*' if several machines report under the name, each of which may have its own.
  fqdn TEXT,
  -- From 0 for `failed` to 5 for `succeeded`.
  urgency BIGINT NOT NULL,
  cause TEXT NOT NULL,
  revision TEXT,
  machine_id TEXT,
  address TEXT,
  reported_at BIGINT,
  waiting_since BIGINT,
  is_listed BIGINT NOT NULL,
  report_bytes BIGINT NOT NULL,
  search TEXT NOT NULL,
  summary TEXT NOT NULL,
  state TEXT NOT NULL
);
CREATE INDEX fleet_by_short_name ON fleet (short_name);
CREATE INDEX fleet_by_urgency ON fleet (urgency, name);
CREATE INDEX fleet_by_revision ON fleet (revision, urgency, reported_at) WHERE revision IS NOT NULL;
CREATE INDEX fleet_by_machine_id ON fleet (machine_id) WHERE machine_id IS NOT NULL;
CREATE INDEX fleet_by_wait ON fleet (urgency, waiting_since) WHERE waiting_since IS NOT NULL;

CREATE TABLE addresses (address TEXT PRIMARY KEY, booting_node TEXT, state TEXT NOT NULL);

-- What the webhook has yet to take.
CREATE TABLE notifications (
  id BIGINT PRIMARY KEY,
  name TEXT NOT NULL,
  due_at BIGINT NOT NULL,
  attempts BIGINT NOT NULL,
  body TEXT NOT NULL
);
CREATE INDEX notifications_by_time ON notifications (due_at, id);
CREATE INDEX notifications_by_name ON notifications (name, id);

CREATE INDEX history_by_time ON history (reported_at);

-- Neither of these is ever pruned: that could reinstall a machine, or make a spent ticket fresh.
CREATE TABLE machines (name TEXT PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE tickets (build_id TEXT PRIMARY KEY, state TEXT NOT NULL);

CREATE TABLE newcomers (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, state TEXT NOT NULL);
