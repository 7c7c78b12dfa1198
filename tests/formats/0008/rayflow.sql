BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0008');
CREATE TABLE app_versions (
	app TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	package TEXT NOT NULL, 
	manifest TEXT NOT NULL, 
	user TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, choices TEXT, 
	PRIMARY KEY (app, number), 
	FOREIGN KEY(app) REFERENCES apps (name) ON DELETE CASCADE
);
INSERT INTO "app_versions" VALUES('nightly',1,'{"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "target": "workflow.xml", "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "options": {}, "uri": "file:///tmp/fixture/greeting", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}, "priority": null, "no_cache": false}','{"kind": "workflow", "name": "greeting", "entry": "workflow.xml", "folder": "", "parameters": [], "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "declared": []}','admin',1.79889870901378870005e+09,'{"params": {"who": "night"}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {"cron": "30 2 * * *", "tz": "Europe/Berlin", "start": "2021-01-01", "catch_up": "latest"}, "declares": [], "priority": null}');
INSERT INTO "app_versions" VALUES('release',1,'{"snapshot": "c3f505fce31a15128444a6b297fd64fb", "target": "daily.py:release", "params": {}, "options": {}, "uri": "file:///tmp/fixture", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}, "priority": null, "no_cache": false}','{"kind": "python", "name": "release", "entry": "daily.py:release", "folder": "", "parameters": ["day"], "schedule": {"timetable": {"datasets": [{"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}], "first": null, "type": "data"}, "zone": "UTC", "start": null, "end": null, "concurrency": 1, "order": "FIFO", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "declared": [{"name": "day", "required": false, "default": "rf.nominal_date(0)", "type": "date", "format": "date", "choices": []}]}','admin',1.79889871182570147516e+09,'{"params": {}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {}, "declares": [], "priority": null}');
CREATE TABLE approvals (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	attempt INTEGER NOT NULL, 
	question TEXT NOT NULL, 
	asked_at DOUBLE NOT NULL, 
	expires_at DOUBLE, 
	is_open BOOLEAN NOT NULL, 
	answer TEXT, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "approvals" VALUES('0000008-270102140513871-rayflow-W','approval',1,'"Publish 2021-01-05?"',1.79889871446374559403e+09,NULL,1,NULL);
CREATE TABLE apps (
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "apps" VALUES('nightly',1);
INSERT INTO "apps" VALUES('release',1);
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	user TEXT NOT NULL, 
	verb TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created_at DOUBLE NOT NULL
);
INSERT INTO "audit" VALUES(1,'serve','create-token','admin',1.79889868968159246449e+09);
INSERT INTO "audit" VALUES(2,'admin','set secret','greeting',1.7988987063891561032e+09);
INSERT INTO "audit" VALUES(3,'admin','deploy 1','nightly',1.79889870905636429783e+09);
INSERT INTO "audit" VALUES(4,'admin','deploy 1','release',1.79889871185658454895e+09);
CREATE TABLE cache_entries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	made_at DOUBLE NOT NULL, 
	content TEXT NOT NULL, 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "cache_entries" VALUES(2,'0000007-270102140512681-rayflow-W','53ce045302a93162abe4a643b351388688be03a2',1.79889871609126734738e+09,'{"keys": "runs/0000007-270102140512681-rayflow-W/double/values/index/2c34fd8c041eccb8-681a02ad.parquet", "parts": ["runs/0000007-270102140512681-rayflow-W/double/values/index/e425eb5a0c9bb2e4-4b3fb8fc.parquet"]}');
CREATE TABLE changes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	node TEXT NOT NULL, 
	status TEXT NOT NULL
);
CREATE TABLE chunks (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	chunk TEXT NOT NULL, 
	open TEXT NOT NULL, 
	failed TEXT NOT NULL, 
	PRIMARY KEY (run_id, node, "key"), 
	FOREIGN KEY(run_id, node) REFERENCES fan_outs (run_id, node) ON DELETE CASCADE
);
INSERT INTO "chunks" VALUES('0000009-270102140517010-rayflow-W','Ship','runs/0000009-270102140517010-rayflow-W/Ship/34084154/payloads/536d911432f16db2-cb61ea4f.parquet','{"key": "runs/0000009-270102140517010-rayflow-W/Ship/34084154/payloads/536d911432f16db2-cb61ea4f.parquet", "name": "order", "depth": 1, "size": 8, "pin": null, "first_id": 1, "origin": null}','[]','{"1": "eJxTAAAAIQAh"}');
INSERT INTO "chunks" VALUES('0000011-270102140520009-rayflow-W','Sum','runs/0000011-270102140520009-rayflow-W/Sum/13cd7705/payloads/d13e6023daffcf58-19d1b914.parquet','{"key": "runs/0000011-270102140520009-rayflow-W/Sum/13cd7705/payloads/d13e6023daffcf58-19d1b914.parquet", "name": "number", "depth": 1, "size": 200, "pin": null, "first_id": 1, "origin": null}','[[{"attempts": 0, "retries": 0, "losses": 0, "not_before": 0.0, "verdict": null, "call_size": null, "is_lookup": false}, "eJxjYECAD/+RAABZ+wzl"]]','{}');
CREATE TABLE commands (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id TEXT NOT NULL, 
	verb TEXT NOT NULL, 
	arguments TEXT NOT NULL, 
	user TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	done BOOLEAN NOT NULL, 
	reply TEXT, 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "commands" VALUES(1,'0000007-270102140512681-rayflow-W','rerun','{"failed": false}','admin',1.79889871545762896534e+09,1,NULL);
CREATE TABLE coordinators (
	id TEXT NOT NULL, 
	definition TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "coordinators" VALUES('0000004-270102140509035-rayflow-C','{"name": "greeting", "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "properties": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": false}');
INSERT INTO "coordinators" VALUES('0000006-270102140511845-rayflow-C','{"name": "release", "schedule": {"timetable": {"datasets": [{"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}], "first": null, "type": "data"}, "zone": "UTC", "start": "2027-01-02 14:05:11+00:00", "end": null, "concurrency": 1, "order": "FIFO", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "properties": {}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": true}');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('serial',11);
INSERT INTO "counters" VALUES('store',2341259124343480461);
INSERT INTO "counters" VALUES('storage',1);
CREATE TABLE data_keys (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	encrypted TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "data_keys" VALUES(1,'66809e7baf397eb4','aes-gcm:6bd7f6c48305dc74:omu+hDQNE7a7IVvz44ZrVM3CxODsttIvGKLKytRz4FYoHb53dm+ichCPy1CU7paaWsXufNw1gawKWv9GZ/z/jdyxbKBb5AznUf8q5YomS1RMOil2DOxMqT4WdjFT1/4j');
CREATE TABLE dataset_arrivals (
	schedule_id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	label TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	is_backfill BOOLEAN NOT NULL, 
	no_cache BOOLEAN NOT NULL, 
	version INTEGER NOT NULL, 
	is_noticed BOOLEAN NOT NULL, 
	PRIMARY KEY (schedule_id, dataset, label, version), 
	FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE CASCADE
);
CREATE TABLE dataset_instances (
	dataset TEXT NOT NULL, 
	label TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	version INTEGER NOT NULL, 
	is_done BOOLEAN NOT NULL, 
	modified DOUBLE, 
	updated_at DOUBLE NOT NULL, 
	run_id TEXT, 
	PRIMARY KEY (dataset, label)
);
INSERT INTO "dataset_instances" VALUES('c0a227381da4936d201f4b12461cd3f8','2021-01-05',1609804800.0,2,1,1.79889871623447251316e+09,1798898716.2464,'0000007-270102140512681-rayflow-W');
CREATE TABLE dataset_links (
	schedule_id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	is_output BOOLEAN NOT NULL, 
	since DOUBLE NOT NULL, 
	PRIMARY KEY (schedule_id, dataset, is_output), 
	FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "dataset_links" VALUES('0000006-270102140511845-rayflow-C','c0a227381da4936d201f4b12461cd3f8',0,1.79889871185445070263e+09);
CREATE TABLE dataset_writes (
	run_id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	label TEXT NOT NULL, 
	time DOUBLE NOT NULL, 
	is_backfill BOOLEAN NOT NULL, 
	no_cache BOOLEAN NOT NULL, 
	version INTEGER, 
	PRIMARY KEY (run_id, dataset, label), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "dataset_writes" VALUES('0000007-270102140512681-rayflow-W','c0a227381da4936d201f4b12461cd3f8','2021-01-05',1609804800.0,0,0,2);
CREATE TABLE deliveries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	contact TEXT NOT NULL, 
	route TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	attempts INTEGER NOT NULL, 
	alert TEXT, 
	error TEXT, 
	due_at DOUBLE, 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE duties (
	name TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "duties" VALUES('timekeeping','003725496f479ed3');
CREATE TABLE fan_outs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	state TEXT NOT NULL, 
	running TEXT NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "fan_outs" VALUES('0000002-270102140504190-rayflow-W','square','{"job": {"processor": "square", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000002-270102140504190-rayflow-W/square/0e216f19", "looks_up": false}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000003-270102140507377-rayflow-W','sign_in','aes-gcm:66809e7baf397eb4:6u9kPDcvLlurNMwZbRIhMfuiesiRXagW2izscudSXSBLwW3LTsQfJJY+nItBMgMwyG8ycjNK0woZXfF5z85vhxmpnJD0XgyetbojFuzvdeFSnp2nQC7GUjRDZD7FKmBGmC0FWT46OCNfq2G2uEmDxlaBC/B6iV/AdM1VhVQM4VcgaDT2FBPCoot8di1ps0jXOXeDASAk9jFDWgYm6eI1GU8LCkmSWBxEzBSDuuumswYpj9DBp7UR6icH7oaUgA78u6keaSo64VLnZQ4WI3OxHNEyG3gzoLMMyyIvZLvsSRNnwgAQKTKMPzLC7kmfWT9AbybCRxf7pqcsLXWHVBxEnGIpTWvFFjEHw++3MHp2TkMEl8zfqHgJqBOlPWaf1xy49vwreIbhHQ9p8iB16wCtgh4Y9gZRn/9DAmlRQk1XOeZZSkmR3AFXTZqS1wvrOduaDF6+1d5RnnQZFRK0aZ9Ex6DNTZQnsuXT2tdzXmoOst2To3FfCWLZPPsr6qebNpBhF7TA3n5vWrse62x2DjOSlvHgSiz9YdT5Cht5TZJWNV4eYbd/veQSqiFIudoDZDPWLSiimmd/5g/0hSi0EJcovKqHTsfo6wd0kIUX04C6yXMnfmaRZNtQqvvprAj+ycFMug8KMlbjUevNEfSof9gcBF0VgEE/odgK+d7QDMMstcAoaO5HZY9ZZwmhgKZ1JgVY72iXb7eVdP2R4HSc0P83eVXhJh3bQQ/5/uknn0DvHDndRovf0wYX370bJz0Wa0AkRYnIWjRCr5sQyj2kUAKkchd9pBT84WO2A/w5XKiHqdslsnxrb4NbAfA1gBsrPTxRKG/lsk6nQdtu3Mio2L6MQSOEyCqurSC0KvSM9/k=','{}');
INSERT INTO "fan_outs" VALUES('0000007-270102140512681-rayflow-W','double','{"job": {"processor": "double", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000007-270102140512681-rayflow-W/double/77cf44a7", "looks_up": true}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000009-270102140517010-rayflow-W','Ship','{"job": {"processor": "jobs.py:Ship", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000009-270102140517010-rayflow-W/Ship/34084154", "looks_up": false}, "round": 0, "counts": {"total": 8, "succeeded": 7, "failed": 1, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000011-270102140520009-rayflow-W','Sum','{"job": {"processor": "jobs.py:Sum", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": 1, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000011-270102140520009-rayflow-W/Sum/13cd7705", "looks_up": false}, "round": 0, "counts": {"total": 200, "succeeded": 100, "failed": 0, "killed": 0, "running": 1}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{"101": ["b86a90b8705e60d1698edd467899d56f8548b44d2bcc7d1e8b663cd3", "example", 1798898720.9597564]}');
CREATE TABLE gateways (
	url TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (url)
);
INSERT INTO "gateways" VALUES('http://127.0.0.1:38663',1.7988987199331212043e+09);
CREATE TABLE named_secrets (
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	user TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "named_secrets" VALUES('greeting','variable','aes-gcm:66809e7baf397eb4:X/NHEG4eTvqHWi7OmtW4q88/Uj/iVQfidKB/yVc8aMqIYxtS8azsgmsy2c5aGo8k/SSSjRXwuFOUJDNabmDXu8Lecbc7LQAVKj4vJ1Jap9sXHRxxVfn6RbzDdg==','admin',1.79889870638171052927e+09);
CREATE TABLE nodes (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "nodes" VALUES('0000001-270102140453002-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898702.0529685, "attempt_started_at": 1798898702.0529685, "ended_at": 1798898702.3769667, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "Zo\u00eb"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000001-270102140453002-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898702.3933609, "attempt_started_at": 1798898702.3933609, "ended_at": 1798898702.6624756, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000001-270102140453002-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898702.6918461, "attempt_started_at": 1798898702.6918461, "ended_at": 1798898702.7432966, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000002-270102140504190-rayflow-W','square','{"name": "square", "kind": "map", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898704.2609992, "attempt_started_at": 1798898704.2609992, "ended_at": 1798898704.6963532, "host": "example", "handed_to": null, "transition": "tabulate", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000002-270102140504190-rayflow-W','tabulate','{"name": "tabulate", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898704.7177103, "attempt_started_at": 1798898704.7177103, "ended_at": 1798898705.5154371, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000002-270102140504190-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898705.5258596, "attempt_started_at": 1798898705.5258596, "ended_at": 1798898705.542971, "host": "example", "handed_to": null, "transition": "squares.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000003-270102140507377-rayflow-W','sign_in','aes-gcm:66809e7baf397eb4:mcJmd3jcRIX4eOBE9JMNxN70IEuiZ6kMfhluUfOwmuOYyWjeObXqgkslmrQDemfyvzolYvfYyXDpzn7m5su2az4Q0CLrv22wD6twZf68Vx0OsZWOOLItoRZAmqquGD5dnGmoS9YTOUnSTVnZeZnQ4BWZRTOj0m4P2DQYkxncAhKM8kvBZJbEcrrboSvH8MPg38FP9TZyA6MzOOHhwMML0I/Pn7VP9zEwtbNxuPezoR4tc4RFVqlkaS3ziM07dj6dhqN8r4q6/6F1cb6yjtLymR9SedfB1eCWxtallCNTT8uJFhJBHeJO9dvoYuAuQG9BEwgUqPoSGuOwEWpF3o31durQeM56DaG8oxA0vDR1ndU95K2XCRtswNEgZHu7eyZjLQm2t0YRwhnmACsVswcncBR9W4cD6/6dq1CswwEnzlMBYJGwDgb1PXadLA50UMbPwE7V6gp7VPdq+XysguDGmGcW7KST3cQNVPODEpCQmy3JLCSwD8jMaJC/sC9lf9+dxkeTDK191L2mmT2Zay8VZJBD6JeAvOT234NHz+2hrUHG8gsKcmFr54+hQV1z6EhdRqpwhjlqebT5eoFsH0Jtr8peroXD/EdUF6C+jpAJo4sS3ENwOlLfS+lN83ko/Dn1X147usXhxZfGosSyGTdlSQ2gD+lFYNV0s8RrodzdfA+L0C0au7PqoIKDCSRd8oUaO1N49/iMp6bOcEM7lZ9z1k9DcXgRaeWE');
INSERT INTO "nodes" VALUES('0000003-270102140507377-rayflow-W','return','aes-gcm:66809e7baf397eb4:DTK18Q1qroiXx2Rou8+QHnyfIosa8XeAuJ1rniX9zK5sz74S9rlawkO8HZRIKrNMV1jBfF/OFxRUt6g7UT4oSDO9L/qqZ/j604bdVtcGiUrj+pOVu3P1LWPGZ4f5WFT40wUUkFKTuaVYUGx/3AIYjlq+ejhAg2g8gGVny1E87pHF/FyMbNEaugmtr9VMmvKvU8mF21FbGqheK4RsMkyX8Bxw005TlZeF5MeTaNCzW/IqFp3FqSNSB45L1kiNgz3gEVD34JYnxsT3rkCv4spjRMmlbIDgXy/9B4pooLdPEukv9UrLy1mL8vnJ0BOktqUSjzbbt0eMpOzsMbq3uGC5IoIbmMZ4S32DTndY/Fa2gM9uNwsg3z9o/Yn6T4dPHiUR/LdbKGhN9tGsaahc2dOtI9R/mlCHXY/3VSBCV0qHahN0vyqC3YVNeucvIZ3hPmcFDPCkXcnC5N0jruGeh5KsrrpH1sArcKNDC3wdd/EQr4ATOwv7x9wkKOUlBzcP05IQIeGMKYr4VAaqaBarEKzl6pYThOqc3ZHuGhKJKx/EuhVdO6ySCSZUAKThlaiuFynUJcMcTc4mTtgH+RyO8Wcyv1Kt4rnyattJi91HAas78RF4iCNF/7ySZDh0qrn+dBx8qasjjBXjrpjdxDKDg+ZQ/Ei5CsRyXbpuxPSctdUZ66nnLBA9HvPLknzmLYsow+NR3F36r2oNNem1b9b5Ed2CLlfAcFrV3EUZEMxoGpOJuHCayLkZcbuf3g6aLKIolbPKlPiyja5DGhIAgga16p+zroO5/EnR6AzaGMcVGpfd4ive2q6xI1sOscmYOcRJKgi9/p8F6xC18a6/o4c8Fs2wGWDXqskT29FMuBidP4QRgPgY3zFZtd9+N6mfWNeXTa1TfapCUeilCF5z6d86g15JoLgqPFfsQ+Awn/5qHj0iyo6WfrrtAz85wQGUr2rJLwEW8r9c1K5XhZUyq0oL6fnzqlFRjE/nfKILM0jtKkTN1hMPP9KamOcdO85QbYMp4icgDbf1ASQSLmmDsoMjHIKoNCNiah6GtZn4pSY2GbabwrXnNCi0YZFqqGX6Lk3/I1kDwQw3vERmBTLC3BsVRfI/VbPKFfUM47DgpQsAzQWLk6w7RbHrfDgXiQwzIAN7cwyQ3tooL9U6/ZpuHbsB59OzRArbvdFImXxGzDACadfoZKVOvr0Txzm9eYhho0RzcU0OjaTDdT1afKfTlYiGDIQmlZXsqZA93twrNiydxdSdU+9nTim4hxtXM0RxFrxz+Nk2yaVE7VCXnI5I8EtzBV9fFxqNHCs7K6BzUawvT8tVrQo/enOEUyVyMb2QbTSo5NnFCI7tb2URnqm6M7qQjMlKxTEERIBOakpTQxYFV3OXUFyYfD82cBujDWFcL/rOxXQXxbD4');
INSERT INTO "nodes" VALUES('0000005-270102140509181-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898709.2514107, "attempt_started_at": 1798898709.2514107, "ended_at": 1798898709.2902792, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "night"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000005-270102140509181-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898709.3068063, "attempt_started_at": 1798898709.3068063, "ended_at": 1798898709.315065, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000005-270102140509181-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898709.492484, "attempt_started_at": 1798898709.492484, "ended_at": 1798898709.9250684, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000007-270102140512681-rayflow-W','double','{"name": "double", "kind": "map", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798898712.7809858, "ended_at": 1798898713.5440757, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898715.8662016, "attempt_started_at": 1798898715.8662016, "ended_at": 1798898716.120019, "host": "example", "handed_to": null, "transition": "add", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": "0000007-270102140512681-rayflow-W", "cached_items": 4, "value": null}');
INSERT INTO "nodes" VALUES('0000007-270102140512681-rayflow-W','add','{"name": "add", "kind": "step", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798898713.560805, "ended_at": 1798898713.6056082, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898716.1427488, "attempt_started_at": 1798898716.1427488, "ended_at": 1798898716.1945696, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": "78fac488 gAVOLg=="}');
INSERT INTO "nodes" VALUES('0000007-270102140512681-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798898713.614402, "ended_at": 1798898713.6375997, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898716.2027547, "attempt_started_at": 1798898716.2027547, "ended_at": 1798898716.2449374, "host": "example", "handed_to": null, "transition": "make.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000008-270102140513871-rayflow-W','approval','{"name": "approval", "kind": "approval", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898714.4223366, "attempt_started_at": 1798898714.4223366, "ended_at": null, "host": "example", "handed_to": "approval", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000009-270102140517010-rayflow-W','Ship','{"name": "Ship", "kind": "processor", "status": "ERROR", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898717.3278542, "attempt_started_at": 1798898717.3278542, "ended_at": 1798898717.5939486, "host": "example", "handed_to": null, "transition": null, "data": {}, "result": null, "error_code": "JA018", "error": "1 of 8 subtasks failed, such as subtask 6 (order Order(number=5, customer=''Zo\u00eb'')): Zo\u00eb", "external_id": null, "external_status": "FAILED/KILLED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000010-270102140518545-rayflow-W','square','{"name": "square", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898718.9204736, "attempt_started_at": 1798898718.9204736, "ended_at": 1798898718.9663732, "host": "example", "handed_to": null, "transition": "stall_or_double", "data": {}, "result": 9, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": "31c1631a gAVLCS4="}');
INSERT INTO "nodes" VALUES('0000010-270102140518545-rayflow-W','stall_or_double','{"name": "stall_or_double", "kind": "step", "status": "ERROR", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898718.9664557, "attempt_started_at": 1798898718.9664557, "ended_at": 1798898718.97822, "host": "example", "handed_to": null, "transition": null, "data": {}, "result": {"traceback": "Traceback (most recent call last):\n  File \"jobs.py\", line 75, in stall_or_double\n    assert not os.environ.get(\"STALL\")\nAssertionError"}, "error_code": "AssertionError", "error": "AssertionError", "external_id": null, "external_status": "FAILED/KILLED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000011-270102140520009-rayflow-W','Sum','{"name": "Sum", "kind": "processor", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798898720.5620298, "attempt_started_at": 1798898720.5620298, "ended_at": null, "host": "example", "handed_to": "fan-out", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
CREATE TABLE notices (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	uri TEXT NOT NULL, 
	created_at DOUBLE NOT NULL
);
CREATE TABLE outside_jobs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	run_number INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	job TEXT, 
	answer TEXT, 
	PRIMARY KEY (run_id, node), 
	UNIQUE (digest), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE owners (
	id TEXT NOT NULL, 
	machine TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	is_runner BOOLEAN NOT NULL, 
	born DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "owners" VALUES('003725496f479ed3','example pid:[4026531836]',5496,0,3.82285899999141693117e+04,0.0);
INSERT INTO "owners" VALUES('33e90a30c02fd355','example pid:[4026531836]',6094,1,3.82383599998950958259e+04,0.0);
CREATE TABLE param_index (
	serial INTEGER NOT NULL, 
	digests TEXT NOT NULL, 
	PRIMARY KEY (serial), 
	FOREIGN KEY(serial) REFERENCES runs (serial) ON DELETE CASCADE
);
INSERT INTO "param_index" VALUES(1,'JTAEKPGEN6VJ74UG OSUZ6AUX2WDULFZG POC27WKBUGDAZZ6F');
INSERT INTO "param_index" VALUES(2,'EQMAGKUR7HOITLTV');
INSERT INTO "param_index" VALUES(3,'');
INSERT INTO "param_index" VALUES(4,'OSUZ6AUX2WDULFZG POC27WKBUGDAZZ6F YZCZHVTUB6OKEU6Y');
INSERT INTO "param_index" VALUES(5,'OSUZ6AUX2WDULFZG POC27WKBUGDAZZ6F YZCZHVTUB6OKEU6Y');
INSERT INTO "param_index" VALUES(6,'');
INSERT INTO "param_index" VALUES(7,'');
INSERT INTO "param_index" VALUES(8,'GFGTF7D6VGAIDMI5');
INSERT INTO "param_index" VALUES(9,'');
INSERT INTO "param_index" VALUES(10,'');
INSERT INTO "param_index" VALUES(11,'');
CREATE TABLE past_fan_outs (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	counts TEXT NOT NULL, 
	ledger TEXT NOT NULL, 
	PRIMARY KEY (run_id, number, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "past_fan_outs" VALUES('0000007-270102140512681-rayflow-W',0,'double','{"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}','{"folder": "runs/0000007-270102140512681-rayflow-W/double/b45c466f", "round": 0, "segments": [{"key": "runs/0000007-270102140512681-rayflow-W/double/b45c466f/ledger/4d74fb86668d2cf2-59e7b079.parquet", "round": 0, "rows": 4, "succeeded": 4, "first_id": 1, "last_id": 4}], "open": []}');
CREATE TABLE past_rounds (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "past_rounds" VALUES('0000007-270102140512681-rayflow-W',0,'SUCCEEDED','{"number": 0, "status": "SUCCEEDED", "error": null, "started_at": 1798898712.7220273, "ended_at": 1798898713.6375997, "failed_actions": {}}');
CREATE TABLE pool_tickets (
	id TEXT NOT NULL, 
	pool TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	app TEXT NOT NULL, 
	rank INTEGER NOT NULL, 
	slots INTEGER NOT NULL, 
	starts INTEGER NOT NULL, 
	outlives_owner BOOLEAN NOT NULL, 
	created_at DOUBLE NOT NULL, 
	granted BOOLEAN NOT NULL, 
	expires_at DOUBLE, 
	PRIMARY KEY (id)
);
CREATE TABLE pools (
	name TEXT NOT NULL, 
	declared TEXT, 
	declared_by BIGINT NOT NULL, 
	override TEXT, 
	admitted_until DOUBLE NOT NULL, 
	started_until DOUBLE NOT NULL, 
	turns TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE reports (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	is_warning BOOLEAN NOT NULL, 
	entry TEXT NOT NULL, 
	content TEXT, 
	PRIMARY KEY (run_id, node, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "reports" VALUES('0000007-270102140512681-rayflow-W','add','report a5df0202375234049f8a32cdb3a41d1e',1.79889871617300987245e+09,0,'{"name": "total", "kind": "number", "number": 12, "made_at": 1798898716.172047}',NULL);
INSERT INTO "reports" VALUES('0000007-270102140512681-rayflow-W','add','report 2c4d0f58881ca68c3f5141b52e1f8cc3',1.7988987161778485775e+09,0,'{"name": "notes", "kind": "markdown", "number": null, "made_at": 1798898716.1767688}','"All **there**"');
INSERT INTO "reports" VALUES('0000007-270102140512681-rayflow-W','add','warning 4372bdacdb4d64954a631efa5c4db364',1.79889871618588948246e+09,1,'{"name": "is large", "passed": 0, "failed": 1, "warn": true, "kind": "check"}',NULL);
CREATE TABLE request_keys (
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run_id TEXT NOT NULL, digest TEXT, 
	PRIMARY KEY (scope, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "request_keys" VALUES('','4ec52d393cc10db0b63c798ccf419b90','0000001-270102140453002-rayflow-W','da97842f691dfd38b45e48b1a15b1dc6ecf940c80b19563f0e0593342501e84c');
INSERT INTO "request_keys" VALUES('','0013e27f4ee97ed8dd35cacc86b91963','0000002-270102140504190-rayflow-W','d417c8d92a90f2adfff6d29c58bab48720d912b68ab38f700d5543cc863ffc07');
INSERT INTO "request_keys" VALUES('','5938ec4a29ef0505a992cf42b87ec2f3','0000003-270102140507377-rayflow-W','c0d975231b4d6b9b36ccd60f498f97d6831d760ae53402e7f2ea40673986e6ed');
INSERT INTO "request_keys" VALUES('','299b5dbd4070dce8e24673326c621b96','0000007-270102140512681-rayflow-W','02d837b988dc0617d685a667341d2faac106d3de831ed3b02906c6c03734ee3c');
INSERT INTO "request_keys" VALUES('','d82af02c30ace004f46440ce46e5eb05','0000009-270102140517010-rayflow-W','6a4833d826e65a6379de1a43a8178b14c1e020af683b74beb9dc06f28f2da883');
INSERT INTO "request_keys" VALUES('','c7481c812add6b36dddc3189c5dfb0c6','0000010-270102140518545-rayflow-W','41ef207236b405fe2670157b1d552ffb48292d6f19300150ef3149e53dc5ea08');
INSERT INTO "request_keys" VALUES('','7f954b3609bfedc224474d828cb9a679','0000011-270102140520009-rayflow-W','df34c054b5a174e76c1b22f47c17d6ee95c72d18947b6df1043fafee9b0cde9f');
CREATE TABLE run_secrets (
	root_id TEXT NOT NULL, 
	secrets TEXT NOT NULL, 
	PRIMARY KEY (root_id), 
	FOREIGN KEY(root_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_secrets" VALUES('0000003-270102140507377-rayflow-W','aes-gcm:66809e7baf397eb4:616aLliua8yd3zgCnERgqf2UW1RyQTdesJJw7r850SNC0TlwNiLNgu/OF9+zN3T2K4gNNAhkz+ASiqrtWWQ=');
CREATE TABLE runs (
	id TEXT NOT NULL, 
	serial BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	user TEXT NOT NULL, 
	root_id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	nominal_time DOUBLE NOT NULL, 
	number INTEGER NOT NULL, 
	epoch INTEGER NOT NULL, 
	held BOOLEAN NOT NULL, 
	parent_id TEXT, 
	owner TEXT, 
	ended_at DOUBLE, 
	waiting_for TEXT, 
	state TEXT NOT NULL, rank INTEGER DEFAULT '0' NOT NULL, lost_by TEXT, isolated_by TEXT, 
	PRIMARY KEY (id), 
	UNIQUE (serial)
);
INSERT INTO "runs" VALUES('0000001-270102140453002-rayflow-W',1,'greeting','admin','0000001-270102140453002-rayflow-W','SUCCEEDED',1.79889869300298571586e+09,1798898692.0,0,1,0,NULL,'33e90a30c02fd355',1.79889870274329662317e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798898701.032202, "ended_at": 1798898702.7432966}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000002-270102140504190-rayflow-W',2,'squares','admin','0000002-270102140504190-rayflow-W','SUCCEEDED',1.79889870419025540352e+09,1798898703.0,0,1,0,NULL,'33e90a30c02fd355',1.79889870554297089579e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798898704.2128942, "ended_at": 1798898705.542971}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000003-270102140507377-rayflow-W',3,'signed_in','admin','0000003-270102140507377-rayflow-W','SUCCEEDED',1.79889870737753438953e+09,1798898707.0,0,1,0,NULL,'33e90a30c02fd355',1.79889870805230498319e+09,NULL,'aes-gcm:66809e7baf397eb4:zKazTpnG6kf7hFu24ZF2+7kj6J/6h2fOIpDqbQgNisSUmbD7TRZMT6+a7zOzn2vnpFMhV7hABJ8+O9a0AYTIKjVLS2saidlxdtP8d1HHevOJ5bUrqKqAfzoAJw8YZHcTk+sbAhg+1T3rzlcBa9et5DP62+E18+Hn+dP28+CdGRKpac0rRnENUxBrgaHT3izzzx24v2QcRblT6GIALuvEByOjLKnuOI4aZ0ln3RfNMdYh9hBxNUGmFrYbo4Dh8AIOvuaO+9Afa1BdBZ5Dj5JR9dge8lygMATJ/qXocSPIV0Txli5zJDYINiAaQXVmNYSUptJrGvKI7OCpqGxYauVJrXP5vHDZgIUP4NRxE71+0QyTayxl0yfxmUt6+6JuEdz3zk9QH1N3pPZGKvXR+wjuf3nvW7sAA8c/7PZZiJFx8ANrTgYmiefDiZNzVttbHnJ9Lt4HAwJxwTuwNUSuuMgmwK7ZHL0lr1ygpAIfbKBpkbWzxJbKcuLCNt8l+eYN6tlQHksHzSAAK7t9T+N+kOK/sDHHTyx2xGE2+Lcq0/Ck4r3x8HDuYwGcRV5U6ku8Fglg7aY5jlsW+P6op60OIX24qhmUmSLVpVoai7i756KH35po+HQIZyMN+PNXbdDgrRo/dYgNb1NaRvgp5v7y9GkfvPaSC03VHQMiuOSye7fujljIJu5BqP30AXfH+p9rCNrnGD62PIKybZ0FKfX9izLjvTLpuSYTwfN6owq3k341aDYLfB3chbEuNPb5wimIE+lfBQE1E2KGtxkdlub+QWJ4xQChJtpedA9KTFGqH8yVlgQfvT735D4XDroNH4INHbd6ydEbSYrw3Ro2biv/r2lWiBJTSuGE0WefcR86CknM6ALSvS0LnfqXwNnnZ89Xk+BW0/tT',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000004-270102140509035-rayflow-C',4,'nightly','admin','0000004-270102140509035-rayflow-C','RUNNING',1.79889870903604030608e+09,1798898709.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798898709.104995, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000005-270102140509181-rayflow-W',5,'nightly','admin','0000005-270102140509181-rayflow-W','SUCCEEDED',1.79889870918269062036e+09,1798853400.0,0,1,0,'0000004-270102140509035-rayflow-C','33e90a30c02fd355',1.79889870992506837842e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798898709.2318666, "ended_at": 1798898709.9250684}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000006-270102140511845-rayflow-C',6,'release','admin','0000006-270102140511845-rayflow-C','RUNNING',1.79889871184583902356e+09,1798898711.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798898713.672883, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000007-270102140512681-rayflow-W',7,'make','admin','0000007-270102140512681-rayflow-W','SUCCEEDED',1.79889871268107700346e+09,1609804800.0,1,3,0,NULL,'33e90a30c02fd355',1.79889871624493741988e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798898715.498531, "ended_at": 1798898716.2449374}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000008-270102140513871-rayflow-W',8,'release','admin','0000008-270102140513871-rayflow-W','RUNNING',1.79889871387140941622e+09,1609804800.0,0,1,0,'0000006-270102140511845-rayflow-C','33e90a30c02fd355',NULL,'["approval: an answer to \"Publish 2021-01-05?\": `rayflow approve 0000008 approval` or `rayflow reject 0000008 approval`"]','{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798898713.9260774, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000009-270102140517010-rayflow-W',9,'Ship','admin','0000009-270102140517010-rayflow-W','FAILED',1.79889871701054716111e+09,1798898716.0,0,1,0,NULL,'33e90a30c02fd355',1.79889871759394860272e+09,NULL,'{"status": "FAILED", "verdict": "FAILED", "error": "Ship: 1 of 8 subtasks failed, such as subtask 6 (order Order(number=5, customer=''Zo\u00eb'')): Zo\u00eb", "result": null, "started_at": 1798898717.037804, "ended_at": 1798898717.5939486}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000010-270102140518545-rayflow-W',10,'small','admin','0000010-270102140518545-rayflow-W','FAILED',1.79889871854587578767e+09,1798898718.0,0,1,0,NULL,'33e90a30c02fd355',1798898718.97822,NULL,'{"status": "FAILED", "verdict": "FAILED", "error": "stall_or_double: AssertionError", "result": null, "started_at": 1798898718.5712726, "ended_at": 1798898718.97822}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000011-270102140520009-rayflow-W',11,'Sum','admin','0000011-270102140520009-rayflow-W','RUNNING',1.79889872000938725476e+09,1798898719.0,0,1,0,NULL,'33e90a30c02fd355',NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798898720.0568542, "ended_at": null}',0,NULL,NULL);
CREATE TABLE schedules (
	id TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	retired BOOLEAN NOT NULL, 
	progress TEXT NOT NULL, 
	app TEXT, 
	tended_by TEXT, 
	wake_at DOUBLE, 
	PRIMARY KEY (id), 
	FOREIGN KEY(id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "schedules" VALUES('0000004-270102140509035-rayflow-C',0,0,'{"cursor": "2027-01-02 01:30:00.000001+00:00", "status": "RUNNING", "numbers": 2193, "tally": {"SKIPPED": 2192, "SUCCEEDED": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": true, "on_resume": null}','nightly',NULL,1798939800.0);
INSERT INTO "schedules" VALUES('0000006-270102140511845-rayflow-C',0,0,'{"cursor": "2027-01-02 14:05:11+00:00", "status": "RUNNING", "numbers": 2, "tally": {"RUNNING": 1, "READY": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": false, "on_resume": null}','release',NULL,NULL);
CREATE TABLE segments (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	round INTEGER NOT NULL, 
	rows INTEGER NOT NULL, 
	succeeded INTEGER NOT NULL, 
	first_id BIGINT NOT NULL, 
	last_id BIGINT NOT NULL, 
	PRIMARY KEY (run_id, node, "key"), 
	FOREIGN KEY(run_id, node) REFERENCES fan_outs (run_id, node) ON DELETE CASCADE
);
INSERT INTO "segments" VALUES('0000002-270102140504190-rayflow-W','square','runs/0000002-270102140504190-rayflow-W/square/0e216f19/ledger/7eac8da544503f8c-11b0723c.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000003-270102140507377-rayflow-W','sign_in','runs/0000003-270102140507377-rayflow-W/sign_in/5ca60396/ledger/f923cf6a29a74e7f-2abffd64.parquet',0,1,1,1,1);
INSERT INTO "segments" VALUES('0000007-270102140512681-rayflow-W','double','runs/0000007-270102140512681-rayflow-W/double/77cf44a7/ledger/facc18af3cc28307-1454ac79.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000009-270102140517010-rayflow-W','Ship','runs/0000009-270102140517010-rayflow-W/Ship/34084154/ledger/c0ddd23f4a96f8a0-f2ea2ddf.parquet',0,8,7,1,8);
INSERT INTO "segments" VALUES('0000011-270102140520009-rayflow-W','Sum','runs/0000011-270102140520009-rayflow-W/Sum/13cd7705/ledger/080026b2311027cc-c02ad03c.parquet',0,73,73,1,73);
INSERT INTO "segments" VALUES('0000011-270102140520009-rayflow-W','Sum','runs/0000011-270102140520009-rayflow-W/Sum/13cd7705/ledger/ea240e7872a71d08-3a2786fc.parquet',0,27,27,74,100);
CREATE TABLE slas (
	run_id TEXT NOT NULL, 
	part TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	name TEXT NOT NULL, 
	sla TEXT NOT NULL, 
	missed TEXT NOT NULL, 
	succeeded BOOLEAN NOT NULL, 
	started_at DOUBLE, 
	ended_at DOUBLE, 
	check_at DOUBLE, 
	PRIMARY KEY (run_id, part), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE slots (
	schedule_id TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	nominal_time DOUBLE NOT NULL, 
	status TEXT NOT NULL, 
	phase TEXT NOT NULL, 
	slot TEXT NOT NULL, 
	run_id TEXT, 
	ended_at DOUBLE, 
	PRIMARY KEY (schedule_id, number), 
	FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "slots" VALUES('0000004-270102140509035-rayflow-C',1,1609464600.0,'SKIPPED','ended','{"number": 1, "nominal_time": "2021-01-01 01:30:00+00:00", "status": "SKIPPED", "cause": "clock", "triggered": false, "since": null, "created_at": "2027-01-02 14:05:09.104995+00:00", "count": 2192, "last_time": "2027-01-01 01:30:00+00:00", "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "no_cache": false, "started_at": null, "ended_at": "2027-01-02 14:05:09.104995+00:00", "error": null, "priority": 0, "elsewhere": false, "versions": [], "gathered": false, "writes": [], "reopened": false}',NULL,1.7988987091049950123e+09);
INSERT INTO "slots" VALUES('0000004-270102140509035-rayflow-C',2193,1798853400.0,'SUCCEEDED','ended','{"number": 2193, "nominal_time": "2027-01-02 01:30:00+00:00", "status": "SUCCEEDED", "cause": "clock", "triggered": false, "since": "2027-01-02 14:05:09.104995+00:00", "created_at": "2027-01-02 14:05:09.104995+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000005-270102140509181-rayflow-W", "only_failed": false, "same_code": false, "no_cache": false, "started_at": "2027-01-02 14:05:09.104995+00:00", "ended_at": "2027-01-02 14:05:09.925068+00:00", "error": null, "priority": 0, "elsewhere": false, "versions": [], "gathered": false, "writes": [], "reopened": false}','0000005-270102140509181-rayflow-W',1.79889870992506790154e+09);
INSERT INTO "slots" VALUES('0000006-270102140511845-rayflow-C',1,1609804800.0,'RUNNING','active','{"number": 1, "nominal_time": "2021-01-05 00:00:00+00:00", "status": "RUNNING", "cause": "data", "triggered": false, "since": "2027-01-02 14:05:13.672883+00:00", "created_at": "2027-01-02 14:05:13.672883+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000008-270102140513871-rayflow-W", "only_failed": false, "same_code": false, "no_cache": false, "started_at": "2027-01-02 14:05:13.861291+00:00", "ended_at": null, "error": null, "priority": 0, "elsewhere": false, "versions": [{"dataset": "c0a227381da4936d201f4b12461cd3f8", "label": "2021-01-05", "number": 1}], "gathered": true, "writes": [], "reopened": false}','0000008-270102140513871-rayflow-W',NULL);
INSERT INTO "slots" VALUES('0000006-270102140511845-rayflow-C',2,1609804800.0,'READY','active','{"number": 2, "nominal_time": "2021-01-05 00:00:00+00:00", "status": "READY", "cause": "data", "triggered": false, "since": "2027-01-02 14:05:16.292417+00:00", "created_at": "2027-01-02 14:05:16.292417+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "no_cache": false, "started_at": null, "ended_at": null, "error": null, "priority": 0, "elsewhere": false, "versions": [{"dataset": "c0a227381da4936d201f4b12461cd3f8", "label": "2021-01-05", "number": 2}], "gathered": true, "writes": [], "reopened": false}',NULL,NULL);
CREATE TABLE specs (
	run_id TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "specs" VALUES('0000001-270102140453002-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "Zo\u00eb"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 14:04:52+00:00", "data_time": "2027-01-02 14:04:52+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/greeting", "params": {"who": "Zo\u00eb"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000002-270102140504190-rayflow-W','{"workflow": {"name": "squares", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRgAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUTn2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "tabulate", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "tabulate": {"name": "tabulate", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "bc03c446bc6d2306", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlV0AAAAAAAAAjARqb2JzlIwIdGFidWxhdGWUk5SMH3JheWZsb3cuYXV0aG9yaW5nLnNlcmlhbGl6YXRpb26UjARsaW5rlJOUjAZvdXRwdXSUjAZzcXVhcmWUKYeUUpSFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:squares", "module": "jobs", "reads": "tabulate", "fit": "4a71ca1a907ddcc0", "classes": "a41f439bb14e218d"}, "children": [{"tag": "call", "text": "CoAFlVsAAAAAAAAAfZQojAVjb3VudJRLBIwFdGFibGWUjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIdGFidWxhdGWUKYeUUpR1Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "squares.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "squares.end": {"name": "squares.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"count": 4}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 14:05:03+00:00", "data_time": "2027-01-02 14:05:03+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:squares", "params": {"count": 4}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000003-270102140507377-rayflow-W','aes-gcm:66809e7baf397eb4:XuI+aT4PwRUiNeJtJIuzr97ZPZIiR9qkWU2BfkQkRhbBVcs7oNZH+vnHgmv8fNqYhG42fFK8e/lTYhhbyIWsHOShFNtDpF/XyjKcI/PvRmRQ6bCumiIn5etCmRv6SzSW6bgQXOH+ccIn2/hswbUQOLH0oSUdTIutm0wAJvatqTBiN+2hbRvsA0BARvIN39lgB2YfCzXdGhmR/MR5QRjYucOL0yyn6mebL4oY41BahcwtZ9U/cQ0IAF9/h6e1BfzgB+VV/CNUsrUDw0cK14UMsIYC/mk/PStVsv8rGsrRDV1XJh0u2umTIxhGT7q6X1FSMkmMsqLPwqsyHO1nyoOPWOyvhsEe6ZGls7f8ofoLU+16eZjNIcDwUzTu5vu+cDNnjFcP+Z7jFSdIPWS+TNz24w+8nBdXuwbqUyy2PIDFvtfhP0kdsW8PyPeGzt0Lf8R5qYinm+b30ITtX4zNWkAS/DYmvsO9te5jjGmnZ0Afo8pYHKAU55cByoL+lNdSam/Y4mR6F2Y5DdYk9PjGCgY9MBFyqu7/Pet2I417Fmtj96766x64ga+uqiyl5iIVZJwnYgkvS1zN3vFCK8X9s44db0T4LxEi+0AkBKQaZiNQvzcrGn9qxhKEyJoXdauECM76sFaAvakTLFdUJXj4Wzh2kq9//hoOCoAhxzJa3Nbf+DI1WPJpFj0UJC5SVeqLrvp8YTFaUZujzagcJtKHI1Om42BTA8BpIZdMYQQchpDpj5MFLyNZ1LAuKwBT5biXMU6TqsGLkhufG+BP691KMPFyeucXSIm7I6d/16/DsOZStEkg96PETto4k/Bfvb/ZTkYKU+lNE0ThGDyKIi4INn4vVw6XioMv0ipjPxIdXbKgV6sr2j5FQ2Ru/8Dl5qc5GcS9bkeumndWCF83GllojMceh2KLeRoYkZXpCQ9+LwHCsC7Y2PzAHkmw/Lm5NgTeAav4kG70c98AYhRP6R9R6tmKtnPdbp7MA6zRnA/jddq/cSxxzT9vyjuoG4DSkCyydwXCfXFMKYse4nFI2Ze5RvE8ooEXS7D9U0r9WF90/QsyYa4PsTqByHuSKTq8eToCNIqTct0EKcNlxEjqBSMJHInOlokqnXXaDa8qZhFnOy9uUS2PlKvVvNsgd/QX2qXJWBE4BbeqrUYQmcejOkTMP0dIV0NKpZKPEu0ab/UrrnktVTDVCKJpuf9iHyZ4uHvGvgkrMbQm1NuuhhkIem80OfD49ii9uvKm8gnzssLEyM0Kt2PL+LHWX0gP48BHxS5mmOR+UjtnwUB1DFRw4E1HJxIO0muxo2M82534F+MuCS5gRPOEmVkE+BNVgHymUC9VTBEt6LMwNFWRBwnSjbc9HzIqRsLUHAsaxUSqO7AxDVW/G2yk94OgtTXCZTnWL6Qcjivn/3l1zyP0avH7zwXfn8/gbjAJBjvkHgYCdniP6ihAhEfYSCDvScjukoQYVV4XmErPPmyjGlXdL56n4E+YAn/MxLKx2D1MXbIsGD5GuiWFpA4M7Hl61qKVWt8MBM6WcmYVetJqrYdGQ1p4tCD4NUAjkaL6HMaXOCcyBk8ryv5oUU1unXpHSUvXNMILbtA0RRw9E8APQOmOZtCbs7ogVtH1cP2RZq+NscgCHOxfVhxzbuM+2uLlsQCdz1rUcibY73c8ziX1bp/0+yBSpLa9Hh4TPoAqU9naJGzwvpvc1d51pUEaABc1ibAHWVK8M5HrdRrZg+5Rt8U/Sm3+B9T/WFGO2Rpuhs9q9fUse7uMg4gw87fhEG8kShmVTV4QUX91mKPFa3c2CqSpVdA3R6BOQmgLPw3+2l4b5EfSwSpiKvKdO+/TEY+sEMc1q58Th5amiOpB30HXiF57WgxcBQYIagAarBpVwg22r5IbgyIT3FsBcv/FZUcDAydWjmm7+U0olJqyyr4YyuBxZzaDE6iKDXzu/yQtB0qiKHNOFtkpp6wEgmVbSWUdIGwSs5+C7nJduGDJ7Ejc3YlZD/8U7U3G1/Xijh1LKd9+tE5PxyGhG/uCVQIqIpzsNN+BpV/sdrp+LObQXKm2rakOeDqY8urlrQQS/bppb0Ht00/hs4qoj+s5wPvNtvL7ZUjybLF5JYtHkVTQnIIsBhzmfP0wtJNzsNuYGLd+VM/hhDPgJBDNNP2plgsyuzRh0C/q37vKe7cAdRj36+/Hq6hBDqQvHAke841t3/aZjqKM9JsMVvPa9+q5PFV6kMHmyOhYPBgst6YQ/duViCb7zFanYKA2/+plfPCWVGqG6J6bjSm8KN8SSPtRek72WUZjNJJKFDs2jLkQk1bebQ53AcK2jOzh4tA4M1xIWqdCnhQ7MapevCbpJZb5EJ3Rsik8mtdGsGwAp8T1LEA6dKUqPEOj2UBn+fLxo1z9trFTfdMGYkbVPzKAYqSUjThSxa3HXJJAog5PhntsssrsQB4wNbZMS8uKmVlOEf4DrdS6tK2z/ZMwKUAQ60WeJ8khFRVKyJmbEmpoB6qy43l+7joqT8Q2s8RVO++v4Cz4VMzrjg23apTu/zWKTJKaI/hw2SesbO4m9/DuPNq3ZKEIFqUI4hkycI8EDZFwYWjdiGlOHIrQBzzt6MVfXV0UBZN2hzElgjr3K8Zha/rRsZ7/EhVC7KnV93QWngrhS/SY2w+R8Ex4dY/IttB16zIw6oVQGWqAfXXlX8PYDYNQ/nwdZpuLA+VFn+5Ujgoc5g1UKyK5frOjXFidQgjhvu2uWr9x3heZcnKf51i4EcTAlApPHaaLmkBjYluzGPnuWZGwm634hK9B/Y/AL17qBKs8bprIxhICvKa4nQGDwVp5rJwtGFh2cFIUq5zG8d1z0wTAS8tzxBC+vhGYHL02t7iaXrNUqlJ4oq/NmrHH3jhBgay4Ig/2wbgnr1q3dcVQC1qd8Np3ytdJXXsKGPudGNn3fMNXMBl+LOumxyMDuQsR7C5tvGrVudcaeV4oTuuerSl8UNFi0BtPkx/Wtbnf5GErr1OpBow1HP+GTfHC+f0P8HY17oDk0JsuErtpCogQ5jfz2+1aTQiFC66Oto2svZ4IiQn7i5l9lFunOSGlSBPiiLqeCmHfpewiBXnNavNo7dN6hr8c8HeVOR7a7VcLq3blogCWz4qwPPtEZJJvUF7ePxf6Bu7sqnUlAR2K9cj4YXCZLwgJqDTO27I9b6TxsIcGaUZAtTQk7SulfTBZvujwmUwhg74IU0WSJm6xajF6yt2WBL3vnPodnJQWKLbSYl7RaDz41Z9nWyruRA8PMMo+dY1DxgQOdh8Ee124n7EyV/6m/7WCuNMZdmW5gxQoWTZelpvIVyw2DD9uLE9pJuboLKe6598rDotkfK8Bvb/FH+yTtkouWpF2Pk79cvMW0Zakiu52ZES/Don7OMifj90lgrSpl8MXXkg9l+qH9jhq4JAenhOpJgljMH/Wx8XA5kqEsrFwZRU3Z/BKlCdkWXL0YmrZkC07d2LUYnW/LOoj4CkeUa12DiqfyogmcmuVkNFtfQtJsfY+TfRBBjG0NOtTXKAd8Tkn4gvC4djl8X0UphxFCXfGF5sejynb6FE1xzST4BZGUSQI+wrYFoHjstDfXpJE7dehhXCsIknlh+bPkFlD6dcm3p1sETiUyYDn4Ge0B8VnVHk2XIbT2UmXIix6vMKLVYnN528yVudtz1qIqb5mSvXgK+Y28U2XOQ5/sAElAoTVMjVjcw==');
INSERT INTO "specs" VALUES('0000004-270102140509035-rayflow-C','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 14:05:09+00:00", "data_time": "2027-01-02 14:05:09+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000005-270102140509181-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 01:30:00+00:00", "data_time": "2027-01-02 01:30:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000006-270102140511845-rayflow-C','{"workflow": {"name": "release", "start": "approval", "nodes": {"approval": {"name": "approval", "body": {"tag": "approval", "text": "", "attributes": {"does": "approval", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "b828d2433fd7821e", "classes": "a41f439bb14e218d", "tz": "UTC", "rejection": "value"}, "children": [{"tag": "call", "text": "CoAFlTEAAAAAAAAAfZQojAhxdWVzdGlvbpSME1B1Ymxpc2ggMjAyNy0wMS0wMj+UjAd0aW1lb3V0lE51Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "843205f7be1dfb89", "classes": "4e31a39f602a7c02", "tz": "UTC"}, "children": [{"tag": "call", "text": "CoAFlUUAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIYXBwcm92YWyUKYeUUpQu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "release.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "release.end": {"name": "release.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 14:05:11+00:00", "data_time": "2027-01-02 14:05:11+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "release", "params": {}, "options": {}, "app": "release", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "UTC", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000007-270102140512681-rayflow-W','{"workflow": {"name": "make", "start": "double", "nodes": {"double": {"name": "double", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "cache": "true", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRkAAAAAAAAAjAVkYWlseZSMBmRvdWJsZZSTlE59lIeULg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "add", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "add": {"name": "add", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "3a43446fd00d75cb", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlVkAAAAAAAAAjAVkYWlseZSMA2FkZJSTlIwfcmF5Zmxvdy5hdXRob3Jpbmcuc2VyaWFsaXphdGlvbpSMBGxpbmuUk5SMBm91dHB1dJSMBmRvdWJsZZQph5RSlIWUfZSHlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "57b286781e51d889", "classes": "4e31a39f602a7c02"}, "children": [{"tag": "call", "text": "CoAFTi4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "make.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "make.end": {"name": "make.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": [{"dataset": {"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}, "time": "2021-01-05 00:00:00+00:00"}]}, "params": {}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2021-01-05 00:00:00+00:00", "data_time": "2021-01-05 00:00:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/daily.py:make", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000008-270102140513871-rayflow-W','{"workflow": {"name": "release", "start": "approval", "nodes": {"approval": {"name": "approval", "body": {"tag": "approval", "text": "", "attributes": {"does": "approval", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "f11b0ab6b254ca81", "classes": "a41f439bb14e218d", "tz": "UTC", "rejection": "value"}, "children": [{"tag": "call", "text": "CoAFlTEAAAAAAAAAfZQojAhxdWVzdGlvbpSME1B1Ymxpc2ggMjAyMS0wMS0wNT+UjAd0aW1lb3V0lE51Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "843205f7be1dfb89", "classes": "4e31a39f602a7c02", "tz": "UTC"}, "children": [{"tag": "call", "text": "CoAFlUUAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIYXBwcm92YWyUKYeUUpQu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "release.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "release.end": {"name": "release.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"day": "2021-01-05"}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2021-01-05 00:00:00+00:00", "data_time": "2021-01-05 00:00:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "release", "params": {}, "options": {}, "app": "release", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "UTC", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000009-270102140517010-rayflow-W','{"workflow": {"name": "Ship", "start": "Ship", "nodes": {"Ship": {"name": "Ship", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Ship", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Ship.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Ship.end": {"name": "Ship.end", "type": "end"}}, "result_of": "Ship", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 14:05:16+00:00", "data_time": "2027-01-02 14:05:16+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:Ship", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000010-270102140518545-rayflow-W','{"workflow": {"name": "small", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:small", "module": "jobs", "reads": "", "fit": "a80e603781afc3e0", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlRsAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUSwOFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "stall_or_double", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "stall_or_double": {"name": "stall_or_double", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:small", "module": "jobs", "reads": "square", "fit": "bc03c446bc6d2306", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlWQAAAAAAAAAjARqb2JzlIwPc3RhbGxfb3JfZG91YmxllJOUjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwGc3F1YXJllCmHlFKUhZR9lIeULg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:small", "module": "jobs", "reads": "stall_or_double", "fit": "f87d69a580a96d79", "classes": "4e31a39f602a7c02"}, "children": [{"tag": "call", "text": "CoAFlUwAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwPc3RhbGxfb3JfZG91YmxllCmHlFKULg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "small.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "small.end": {"name": "small.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 14:05:18+00:00", "data_time": "2027-01-02 14:05:18+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:small", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000011-270102140520009-rayflow-W','{"workflow": {"name": "Sum", "start": "Sum", "nodes": {"Sum": {"name": "Sum", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Sum", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "concurrency", "text": "1", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Sum.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Sum.end": {"name": "Sum.end", "type": "end"}}, "result_of": "Sum", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 14:05:19+00:00", "data_time": "2027-01-02 14:05:19+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:Sum", "params": {}, "options": {"concurrency": "1"}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_by TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	app TEXT, 
	origin TEXT, 
	revoked_at DOUBLE, held_by TEXT, 
	PRIMARY KEY (name), 
	UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('admin','7ca47e46313442a961515090774f95df2d6db3e136369711d99edb4aded151d1','admin','serve',1.79889868968119049068e+09,NULL,'example:/tmp/fixture/home',NULL,'{"a37da8edaa4e931e example:/tmp/fixture/home": 1798898749.93998}');
CREATE TABLE watches (
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	of_run BOOLEAN NOT NULL, 
	of_actions BOOLEAN NOT NULL, lineage TEXT, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "watches" VALUES('0000005-270102140509181-rayflow-W','0000004-270102140509035-rayflow-C','{}',0,0,NULL);
INSERT INTO "watches" VALUES('0000008-270102140513871-rayflow-W','0000006-270102140511845-rayflow-C','{}',0,0,NULL);
CREATE INDEX runs_by_name ON runs (name, serial);
CREATE INDEX runs_by_status ON runs (status, serial);
CREATE INDEX runs_by_parent ON runs (parent_id);
CREATE INDEX runs_by_root ON runs (root_id);
CREATE INDEX runs_by_owner ON runs (ended_at, owner, held, serial);
CREATE INDEX commands_by_run ON commands (run_id);
CREATE INDEX commands_to_do ON commands (done, id);
CREATE UNIQUE INDEX schedules_by_app ON schedules (app);
CREATE INDEX schedules_by_wake ON schedules (wake_at);
CREATE INDEX schedules_by_keeper ON schedules (tended_by);
CREATE INDEX slots_by_time ON slots (schedule_id, nominal_time);
CREATE INDEX slots_by_phase ON slots (schedule_id, phase, nominal_time, number);
CREATE INDEX slots_by_run ON slots (run_id);
CREATE INDEX slas_by_check ON slas (check_at);
CREATE INDEX deliveries_by_due ON deliveries (due_at);
CREATE INDEX deliveries_by_run ON deliveries (run_id, due_at);
CREATE INDEX request_keys_by_run ON request_keys (run_id);
CREATE INDEX slots_by_status ON slots (schedule_id, status, number);
CREATE INDEX pool_tickets_by_pool ON pool_tickets (pool, granted, app, rank, created_at);
CREATE INDEX past_rounds_by_status ON past_rounds (status, run_id);
CREATE INDEX reports_by_warning ON reports (run_id, is_warning);
CREATE INDEX approvals_by_state ON approvals (is_open, asked_at);
CREATE INDEX dataset_writes_by_dataset ON dataset_writes (dataset, version);
CREATE INDEX dataset_links_by_dataset ON dataset_links (dataset);
CREATE INDEX cache_entries_by_key ON cache_entries ("key");
CREATE INDEX cache_entries_by_run ON cache_entries (run_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('audit',4);
INSERT INTO "sqlite_sequence" VALUES('changes',1);
INSERT INTO "sqlite_sequence" VALUES('cache_entries',2);
INSERT INTO "sqlite_sequence" VALUES('commands',1);
COMMIT;
