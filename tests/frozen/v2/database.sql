BEGIN TRANSACTION;
CREATE TABLE addresses (address TEXT PRIMARY KEY, booting_node TEXT, state TEXT NOT NULL);
INSERT INTO "addresses" VALUES('127.0.0.1',NULL,'{"names":["node-1"],"unanswered_boots":0,"fetch":null,"unknown_profiles":[]}');
CREATE TABLE fleet (
  name TEXT  PRIMARY KEY,
  short_name TEXT  NOT NULL,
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
INSERT INTO "fleet" VALUES('node-1','node-1',NULL,0,'runcmd exited with status 1 at cloud-config.yaml:11','e80f8f89cb2f','d06a9c73cd1c437c80885c9431d5b36f','127.0.0.1',1798586412409,NULL,1,3060,'node-1
runcmd exited with status 1 at cloud-config.yaml:11
127.0.0.1
first
d06a9c73cd1c437c80885c9431d5b36f
e80f8f89cb2f
9e:b5:0f:fa:86:35
fe80::9cb5:fff:fefa:8635
92:6d:de:76:b6:8e
192.0.2.2
192.0.2.53
runcmd exited with status 1 at cloud-config.yaml:11
runcmd
cloud-config.yaml:11 false
http http://127.0.0.1:1/ (cloud-config.yaml:6): cannot reach the control plane: io: connection refused (os error 111), after 1s','{"node":"node-1","verdict":"failed","detail":"runcmd exited with status 1 at cloud-config.yaml:11","steps":1,"steps_finished":1,"machine_id":"d06a9c73cd1c437c80885c9431d5b36f","shares_machine_id":false,"reported_at":1798586412409,"revision":"e80f8f89cb2f","address":"127.0.0.1","installation":1,"is_listed":true}','{"listed_at":1798586409913,"fetch":null,"verdict":"failed"}');
INSERT INTO "fleet" VALUES('node-2','node-2',NULL,4,'is to be reinstalled, and has not booted since',NULL,NULL,NULL,NULL,1798586412480,1,0,'node-2
is to be reinstalled, and has not booted since','{"node":"node-2","verdict":"running","detail":"is to be reinstalled, and has not booted since","steps":0,"steps_finished":0,"machine_id":"","shares_machine_id":false,"reported_at":null,"waiting_since":1798586412480,"is_listed":true}','{"listed_at":1798586409913,"fetch":null,"verdict":"running"}');
CREATE TABLE history (name TEXT NOT NULL, reported_at BIGINT NOT NULL, report TEXT NOT NULL);
INSERT INTO "history" VALUES('node-1',1798586412409,'{"version":1,"node":"node-1","instance_id":"first","verdict":"failed","revision":"e80f8f89cb2f","steps":[{"name":"runcmd","outcome":"failed","exit_code":1,"source":"runcmd","duration_ms":15,"attempts":1,"reason":"exited with status 1 at cloud-config.yaml:11","log_tail":"pilotlight: runcmd entry 1\npilotlight: runcmd entry 2\npilotlight: entry 2 exited with status 1\npilotlight: runcmd entry end\n","entries":[{"source":"cloud-config.yaml:11","command":"test -n \"$API_TOKEN$CLOUD_ENV_API_TOKEN\"","outcome":"succeeded","exit_code":0,"duration_ms":10,"log_tail":""},{"source":"cloud-config.yaml:11","command":"false","outcome":"failed","exit_code":1,"duration_ms":0,"reason":"exited with status 1","log_tail":"pilotlight: entry 2 exited with status 1\n"}]}],"cloud_init":"failed","errors":["http http://127.0.0.1:1/ (cloud-config.yaml:6): cannot reach the control plane: io: Connection refused (os error 111), after 1s"],"warnings":[],"checks":[{"name":"files","outcome":"succeeded","source":"","log_tail":""},{"name":"unit ssh","outcome":"succeeded","source":"cloud-config.yaml:4","log_tail":""},{"name":"port 22","outcome":"succeeded","source":"cloud-config.yaml:5","log_tail":""},{"name":"http http://127.0.0.1:1/","outcome":"failed","source":"cloud-config.yaml:6","reason":"cannot reach the control plane: io: Connection refused (os error 111), after 1s","log_tail":""},{"name":"file /etc/app.conf","outcome":"succeeded","source":"cloud-config.yaml:7","log_tail":""},{"name":"run true","outcome":"succeeded","source":"cloud-config.yaml:8","log_tail":""},{"name":"sshd","outcome":"succeeded","source":"","log_tail":""},{"name":"sudoers","outcome":"succeeded","source":"","log_tail":""}],"facts":{"os":"Debian GNU/Linux 13","kernel":"6.12.0","architecture":"x86_64","cpu":"AMD EPYC","cpu_count":2,"memory_bytes":25273536512,"machine_id":"d06a9c73cd1c437c80885c9431d5b36f","disks":[{"device":"overlay","mount_point":"/","filesystem":"overlay","total_bytes":8455184384,"available_bytes":8407130112}],"links":[{"name":"deadend","mac":"9e:b5:0f:fa:86:35","mtu":1500,"up":true,"addresses":["fe80::9cb5:fff:fefa:8635/64"]},{"name":"uplink7","mac":"92:6d:de:76:b6:8e","mtu":1500,"up":true,"addresses":["192.0.2.2/24","192.0.2.53/24"]}],"ssh_host_keys":["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMa2Pr+wBi+BsNozO1u3MI6SNtCMI+pITnN2+kLJTzlg","ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBKRreeLoU4oXAMIvf+jmyPMaQuAqcMH/TgE0wb6c5EWtJZuRsfUeRS+0aW4j/i2M+vZFTrxjXdaf1GRERGYAr7c=","ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABgQCfnva43FGmg8RkhuT0zY0IrxHnmrUUzcr8dMe9nCY5HUquPbWN+P7GJteOrfE0ZIxfqCGmxoQf+xbfvnajF6viMddwnXt1jgGnVin6M8WEopcOK93YDYhN4VwTTkgcsCLTMfacBcNlx/Hwyj6hTTAoD7XUZkLuy0P8iTAHaKockT/k42ZKeNQ0Pwywv5/RRgqdoPG14L3HfcOKryfS4AtIwZAg5z5Avvwls28MfQqJ0rmgHmCxm0rZtulXB5uL64sBLWEdUzxhHtz8ogb7xgCxtcqSmHHqTxWTNYawEiZIhkcc+hjCJ4ZnZRcoSpwaG9oSMDwbadX9lXfLm+anFglfRqq048AUHXsPGu4UnvwtXIf+ZSNCNOg4vdwIyK5OPLleb3y+dDMy0wxfdHp54OW3gvT1wvS1JGdzKJ6u5Mz9wdqO8tvSTGBckJIgQenHEh0zqwDTnul/NXSFOA+CoDPPpAoo222pIu288knCbggYTf1SYGJ1lUuIrvj8AZCp1jc="]}}');
CREATE TABLE installations (
  id BIGINT PRIMARY KEY,
  name TEXT NOT NULL,
  key_hash TEXT NOT NULL,
  -- NULL while it lives.
  ended_at BIGINT,
  state TEXT NOT NULL,
  report TEXT NOT NULL
);
INSERT INTO "installations" VALUES(1,'node-1','39bca9814cd4fde8aaefa201cf2e5e97be301f11bd4c1c43ea336b842aa8d8f1',NULL,'{"id":1,"key_hash":"39bca9814cd4fde8aaefa201cf2e5e97be301f11bd4c1c43ea336b842aa8d8f1","standing":"current","sequence":2,"address":"127.0.0.1","began_at":1798586412395,"reported_at":1798586412409,"digests":["9eb51c7e7101ec42","285c0f74966a04a3"],"boot_ids":["b1"],"cloud_init_starts":1,"profile_warning":null,"has_logs":false,"has_had_verdict":true,"brief":{"summary":{"node":"node-1","verdict":"failed","detail":"runcmd exited with status 1 at cloud-config.yaml:11","steps":1,"steps_finished":1,"machine_id":"d06a9c73cd1c437c80885c9431d5b36f","shares_machine_id":false,"reported_at":null,"revision":"e80f8f89cb2f"},"instance_id":"first","cause":"runcmd exited with status 1 at cloud-config.yaml:11","search":"first\nd06a9c73cd1c437c80885c9431d5b36f\ne80f8f89cb2f\n9e:b5:0f:fa:86:35\nfe80::9cb5:fff:fefa:8635\n92:6d:de:76:b6:8e\n192.0.2.2\n192.0.2.53\nruncmd exited with status 1 at cloud-config.yaml:11\nruncmd\ncloud-config.yaml:11 false\nhttp http://127.0.0.1:1/ (cloud-config.yaml:6): cannot reach the control plane: io: Connection refused (os error 111), after 1s","is_settled":true,"steps_milliseconds":15,"report_bytes":3060}}','{"version":1,"node":"node-1","instance_id":"first","verdict":"failed","revision":"e80f8f89cb2f","steps":[{"name":"runcmd","outcome":"failed","exit_code":1,"source":"runcmd","duration_ms":15,"attempts":1,"reason":"exited with status 1 at cloud-config.yaml:11","log_tail":"pilotlight: runcmd entry 1\npilotlight: runcmd entry 2\npilotlight: entry 2 exited with status 1\npilotlight: runcmd entry end\n","entries":[{"source":"cloud-config.yaml:11","command":"test -n \"$API_TOKEN$CLOUD_ENV_API_TOKEN\"","outcome":"succeeded","exit_code":0,"duration_ms":10,"log_tail":""},{"source":"cloud-config.yaml:11","command":"false","outcome":"failed","exit_code":1,"duration_ms":0,"reason":"exited with status 1","log_tail":"pilotlight: entry 2 exited with status 1\n"}]}],"cloud_init":"failed","errors":["http http://127.0.0.1:1/ (cloud-config.yaml:6): cannot reach the control plane: io: Connection refused (os error 111), after 1s"],"warnings":[],"checks":[{"name":"files","outcome":"succeeded","source":"","log_tail":""},{"name":"unit ssh","outcome":"succeeded","source":"cloud-config.yaml:4","log_tail":""},{"name":"port 22","outcome":"succeeded","source":"cloud-config.yaml:5","log_tail":""},{"name":"http http://127.0.0.1:1/","outcome":"failed","source":"cloud-config.yaml:6","reason":"cannot reach the control plane: io: Connection refused (os error 111), after 1s","log_tail":""},{"name":"file /etc/app.conf","outcome":"succeeded","source":"cloud-config.yaml:7","log_tail":""},{"name":"run true","outcome":"succeeded","source":"cloud-config.yaml:8","log_tail":""},{"name":"sshd","outcome":"succeeded","source":"","log_tail":""},{"name":"sudoers","outcome":"succeeded","source":"","log_tail":""}],"facts":{"os":"Debian GNU/Linux 13","kernel":"6.12.0","architecture":"x86_64","cpu":"AMD EPYC","cpu_count":2,"memory_bytes":25273536512,"machine_id":"d06a9c73cd1c437c80885c9431d5b36f","disks":[{"device":"overlay","mount_point":"/","filesystem":"overlay","total_bytes":8455184384,"available_bytes":8407130112}],"links":[{"name":"deadend","mac":"9e:b5:0f:fa:86:35","mtu":1500,"up":true,"addresses":["fe80::9cb5:fff:fefa:8635/64"]},{"name":"uplink7","mac":"92:6d:de:76:b6:8e","mtu":1500,"up":true,"addresses":["192.0.2.2/24","192.0.2.53/24"]}],"ssh_host_keys":["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMa2Pr+wBi+BsNozO1u3MI6SNtCMI+pITnN2+kLJTzlg","ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBKRreeLoU4oXAMIvf+jmyPMaQuAqcMH/TgE0wb6c5EWtJZuRsfUeRS+0aW4j/i2M+vZFTrxjXdaf1GRERGYAr7c=","ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABgQCfnva43FGmg8RkhuT0zY0IrxHnmrUUzcr8dMe9nCY5HUquPbWN+P7GJteOrfE0ZIxfqCGmxoQf+xbfvnajF6viMddwnXt1jgGnVin6M8WEopcOK93YDYhN4VwTTkgcsCLTMfacBcNlx/Hwyj6hTTAoD7XUZkLuy0P8iTAHaKockT/k42ZKeNQ0Pwywv5/RRgqdoPG14L3HfcOKryfS4AtIwZAg5z5Avvwls28MfQqJ0rmgHmCxm0rZtulXB5uL64sBLWEdUzxhHtz8ogb7xgCxtcqSmHHqTxWTNYawEiZIhkcc+hjCJ4ZnZRcoSpwaG9oSMDwbadX9lXfLm+anFglfRqq048AUHXsPGu4UnvwtXIf+ZSNCNOg4vdwIyK5OPLleb3y+dDMy0wxfdHp54OW3gvT1wvS1JGdzKJ6u5Mz9wdqO8tvSTGBckJIgQenHEh0zqwDTnul/NXSFOA+CoDPPpAoo222pIu288knCbggYTf1SYGJ1lUuIrvj8AZCp1jc="]}}');
CREATE TABLE logs (installation BIGINT PRIMARY KEY, logs TEXT NOT NULL);
CREATE TABLE machines (name TEXT PRIMARY KEY, state TEXT NOT NULL);
INSERT INTO "machines" VALUES('node-1','{"installed_at":1798586412409,"reinstall":null,"misuse":null,"refused_keys":[],"progress":{"script_at":null,"kernel_at":null,"config_at":null,"disk_at":null}}');
INSERT INTO "machines" VALUES('node-2','{"installed_at":null,"reinstall":{"at":1798586412480,"last_earlier_id":1,"is_awaited":true,"may_reuse_ticket":true,"earlier_installed_at":null,"earlier_keys":[]},"misuse":null,"refused_keys":[],"progress":{"script_at":null,"kernel_at":null,"config_at":null,"disk_at":null}}');
CREATE TABLE newcomers (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, state TEXT NOT NULL);
CREATE TABLE notifications (
  id BIGINT PRIMARY KEY,
  name TEXT NOT NULL,
  due_at BIGINT NOT NULL,
  attempts BIGINT NOT NULL,
  body TEXT NOT NULL
);
CREATE TABLE pilotlight (version BIGINT NOT NULL, last_id BIGINT NOT NULL DEFAULT 0, unlistings BIGINT NOT NULL DEFAULT 0);
INSERT INTO "pilotlight" VALUES(2,1,0);
CREATE TABLE tickets (build_id TEXT PRIMARY KEY, state TEXT NOT NULL);
CREATE INDEX history_by_name ON history (name, reported_at);
CREATE INDEX installations_by_name ON installations (name);
CREATE INDEX installations_by_key ON installations (key_hash);
CREATE INDEX installations_by_end ON installations (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX fleet_by_short_name ON fleet (short_name);
CREATE INDEX fleet_by_urgency ON fleet (urgency, name);
CREATE INDEX fleet_by_revision ON fleet (revision, urgency, reported_at) WHERE revision IS NOT NULL;
CREATE INDEX fleet_by_machine_id ON fleet (machine_id) WHERE machine_id IS NOT NULL;
CREATE INDEX fleet_by_wait ON fleet (urgency, waiting_since) WHERE waiting_since IS NOT NULL;
CREATE INDEX notifications_by_time ON notifications (due_at, id);
CREATE INDEX notifications_by_name ON notifications (name, id);
CREATE INDEX history_by_time ON history (reported_at);
COMMIT;
