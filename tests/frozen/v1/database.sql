BEGIN TRANSACTION;
CREATE TABLE history (name TEXT NOT NULL, reported_at BIGINT NOT NULL, report TEXT NOT NULL);
INSERT INTO "history" VALUES('node-1',1798192255010,'{"version":1,"node":"node-1","instance_id":"first","verdict":"failed","steps":[{"name":"generate /opt/made","outcome":"succeeded","exit_code":0,"source":"write_files/opt/made","duration_ms":6,"attempts":1,"log_tail":""},{"name":"/opt/10-fine","outcome":"succeeded","exit_code":0,"source":"write_files/opt/10-fine","duration_ms":4,"attempts":1,"log_tail":""},{"name":"/opt/20-broken","outcome":"failed","exit_code":7,"source":"write_files/opt/20-broken","duration_ms":5,"attempts":1,"reason":"exited with status 7","log_tail":"on fire\n"}],"cloud_init":"failed","errors":["cloud-init: (''scripts-user'', RuntimeError(''Runparts: 1 failures (runcmd) in 1 attempted commands''))"],"warnings":["cloud-init: Failed to run module scripts-user (scripts in /var/lib/cloud/instance/scripts)","cloud-init: Running module scripts-user (<module ''cloudinit.config.cc_scripts_user'' from ''/usr/lib/python3/dist-packages/cloudinit/config/cc_scripts_user.py''>) failed"],"facts":{"os":"Debian GNU/Linux 13","kernel":"6.12.0","architecture":"x86_64","cpu":"A processor","cpu_count":2,"memory_bytes":2147483648,"machine_id":"3ef18e0126b94eb3977fcfaf44701ebe","disks":[{"device":"/dev/vda1","mount_point":"/","filesystem":"ext4","total_bytes":8589934592,"available_bytes":6442450944}],"links":[{"name":"deadend","mac":"5a:bd:19:1e:df:12","mtu":1500,"up":true,"addresses":["fe80::58bd:19ff:fe1e:df12/64"]},{"name":"uplink7","mac":"f2:9c:8e:1c:7a:56","mtu":1500,"up":true,"addresses":["192.0.2.2/24","192.0.2.53/24"]}],"ssh_host_keys":["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJXCGTpRHtd0kEUv3rul1i07da7javozEnMm94ukI2UG","ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBLHTuBAEz8tKTNqVoFrLMVgStAA3ZCJ3ep7tavSFxULPYmaiqvC/x/P1p08XxiLmr6NzZuw31BwNNqTQlMIojvE=","ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABgQCzAGXC7shdYszz/h5liPorSGzPyABC8fZgVaITu2M4WOajSN3RhUsM9IG4OFstgvEgEFd2XSmcdRnxBS6uUB1MDjjiofkpHIJ71PXjpGxtoF5xhz8I2e83LbCMeCFk/kpVkwb2lEUfPY6D51CiEeG0ZMISg+J/OQ498oevHLMQefB/tdZUOYOYr6PGfL3hiCldCgLBzhbCwxpHwFfv4QvNiN573uxIp2CyLEtjIVW+JK9Gp9r+t6mQngWxS9k213TpZQ1VnTAoF1f9ZRs69P0miOldakkNeSS3zx7ZQIDIiCNTvpVA/Ia9ICeNNVEntEEYGaiTivt4RwvGwPlw1G9cB0YI7W41WfSvZDjI72nIvQAUg571hoYjJMSBncSvmB1UEVtKUhrNb1ro47PRHbDZDnNc5EohFytFC0KZ80fuQuTlsFm60MTMfx+gHIUgqM6hlS42DYYWK4vST5ZR9BB8bwagHFKR/be34kr05ReoS+46ph1kGyhTxBgQ7lefmXk="]}}');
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
INSERT INTO "nodes" VALUES('node-1','39bca9814cd4fde8aaefa201cf2e5e97be301f11bd4c1c43ea336b842aa8d8f1','',3,'127.0.0.1',1798192255010,0,'{"node":"node-1","verdict":"failed","detail":"/opt/20-broken exited with status 7","steps":3,"steps_finished":3,"machine_id":"3ef18e0126b94eb3977fcfaf44701ebe","shares_machine_id":false,"reported_at":null}','{"version":1,"node":"node-1","instance_id":"first","verdict":"failed","steps":[{"name":"generate /opt/made","outcome":"succeeded","exit_code":0,"source":"write_files/opt/made","duration_ms":6,"attempts":1,"log_tail":""},{"name":"/opt/10-fine","outcome":"succeeded","exit_code":0,"source":"write_files/opt/10-fine","duration_ms":4,"attempts":1,"log_tail":""},{"name":"/opt/20-broken","outcome":"failed","exit_code":7,"source":"write_files/opt/20-broken","duration_ms":5,"attempts":1,"reason":"exited with status 7","log_tail":"on fire\n"}],"cloud_init":"failed","errors":["cloud-init: (''scripts-user'', RuntimeError(''Runparts: 1 failures (runcmd) in 1 attempted commands''))"],"warnings":["cloud-init: Failed to run module scripts-user (scripts in /var/lib/cloud/instance/scripts)","cloud-init: Running module scripts-user (<module ''cloudinit.config.cc_scripts_user'' from ''/usr/lib/python3/dist-packages/cloudinit/config/cc_scripts_user.py''>) failed"],"facts":{"os":"Debian GNU/Linux 13","kernel":"6.12.0","architecture":"x86_64","cpu":"A processor","cpu_count":2,"memory_bytes":2147483648,"machine_id":"3ef18e0126b94eb3977fcfaf44701ebe","disks":[{"device":"/dev/vda1","mount_point":"/","filesystem":"ext4","total_bytes":8589934592,"available_bytes":6442450944}],"links":[{"name":"deadend","mac":"5a:bd:19:1e:df:12","mtu":1500,"up":true,"addresses":["fe80::58bd:19ff:fe1e:df12/64"]},{"name":"uplink7","mac":"f2:9c:8e:1c:7a:56","mtu":1500,"up":true,"addresses":["192.0.2.2/24","192.0.2.53/24"]}],"ssh_host_keys":["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJXCGTpRHtd0kEUv3rul1i07da7javozEnMm94ukI2UG","ecdsa-sha2-nistp256 AAAAE2VjZHNhLXNoYTItbmlzdHAyNTYAAAAIbmlzdHAyNTYAAABBBLHTuBAEz8tKTNqVoFrLMVgStAA3ZCJ3ep7tavSFxULPYmaiqvC/x/P1p08XxiLmr6NzZuw31BwNNqTQlMIojvE=","ssh-rsa AAAAB3NzaC1yc2EAAAADAQABAAABgQCzAGXC7shdYszz/h5liPorSGzPyABC8fZgVaITu2M4WOajSN3RhUsM9IG4OFstgvEgEFd2XSmcdRnxBS6uUB1MDjjiofkpHIJ71PXjpGxtoF5xhz8I2e83LbCMeCFk/kpVkwb2lEUfPY6D51CiEeG0ZMISg+J/OQ498oevHLMQefB/tdZUOYOYr6PGfL3hiCldCgLBzhbCwxpHwFfv4QvNiN573uxIp2CyLEtjIVW+JK9Gp9r+t6mQngWxS9k213TpZQ1VnTAoF1f9ZRs69P0miOldakkNeSS3zx7ZQIDIiCNTvpVA/Ia9ICeNNVEntEEYGaiTivt4RwvGwPlw1G9cB0YI7W41WfSvZDjI72nIvQAUg571hoYjJMSBncSvmB1UEVtKUhrNb1ro47PRHbDZDnNc5EohFytFC0KZ80fuQuTlsFm60MTMfx+gHIUgqM6hlS42DYYWK4vST5ZR9BB8bwagHFKR/be34kr05ReoS+46ph1kGyhTxBgQ7lefmXk="]}}');
CREATE TABLE pilotlight (version BIGINT NOT NULL);
INSERT INTO "pilotlight" VALUES(1);
CREATE TABLE sightings (
  address TEXT PRIMARY KEY,
  -- Empty if the inventory has none.
  name TEXT NOT NULL,
  seen_at BIGINT NOT NULL,
  -- 0 for a fetch of user-data alone, which may be a person checking it.
  is_boot BIGINT NOT NULL
);
INSERT INTO "sightings" VALUES('192.0.2.9','node-2',1798192255030,1);
CREATE INDEX nodes_by_key ON nodes (key_hash);
CREATE INDEX history_by_name ON history (name, reported_at);
CREATE INDEX sightings_by_name ON sightings (name);
COMMIT;
