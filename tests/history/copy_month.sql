-- SPDX-License-Identifier: GPL-2.0
-- Adds a copy of a history's first month, :ns later, with :id added to the ids of its tenants.
PRAGMA synchronous = OFF;

CREATE TEMP TABLE new_cgroups AS SELECT * FROM cgroups WHERE id < 1000000;
UPDATE new_cgroups SET id = id + :id, day_ns = day_ns + :ns, path = path || '.' || (:id / 1000000);

CREATE TEMP TABLE new_tenants AS SELECT * FROM tenants WHERE id < 1000000;
UPDATE new_tenants SET id = id + :id, day_ns = day_ns + :ns, cgroup = cgroup + :id;

CREATE TEMP TABLE new_usage AS
	SELECT * FROM usage WHERE since_ns < (SELECT time_ns FROM recorder) AND tenant < 1000000;
UPDATE new_usage SET tenant = tenant + :id, since_ns = since_ns + :ns, until_ns = until_ns + :ns;

BEGIN;
INSERT INTO cgroups SELECT * FROM new_cgroups;
INSERT INTO tenants SELECT * FROM new_tenants;
INSERT INTO usage SELECT * FROM new_usage;
INSERT INTO samples SELECT id + :ns / 1000000 * 1024, length_ms, covered_ms,
	busy_centipercent, memory_mib, deciwatts, decicelsius, throttled_centipercent,
	peak_busy_centipercent, peak_memory_mib, peak_deciwatts, peak_decicelsius,
	peak_throttled_centipercent
	FROM samples WHERE id < (SELECT time_ns / 1000000 * 1024 FROM recorder);
COMMIT;
