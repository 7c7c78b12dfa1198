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
INSERT INTO "app_versions" VALUES('nightly',1,'{"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "target": "workflow.xml", "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "options": {}, "uri": "file:///tmp/fixture/greeting", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}, "priority": null, "no_cache": false}','{"kind": "workflow", "name": "greeting", "entry": "workflow.xml", "folder": "", "parameters": [], "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "declared": []}','admin',1.7988720993493616581e+09,'{"params": {"who": "night"}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {"cron": "30 2 * * *", "tz": "Europe/Berlin", "start": "2021-01-01", "catch_up": "latest"}, "declares": [], "priority": null}');
INSERT INTO "app_versions" VALUES('release',1,'{"snapshot": "c3f505fce31a15128444a6b297fd64fb", "target": "daily.py:release", "params": {}, "options": {}, "uri": "file:///tmp/fixture", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}, "priority": null, "no_cache": false}','{"kind": "python", "name": "release", "entry": "daily.py:release", "folder": "", "parameters": ["day"], "schedule": {"timetable": {"datasets": [{"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}], "first": null, "type": "data"}, "zone": "UTC", "start": null, "end": null, "concurrency": 1, "order": "FIFO", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "declared": [{"name": "day", "required": false, "default": "rf.nominal_date(0)", "type": "date", "format": "date", "choices": []}]}','admin',1.79887210074212908748e+09,'{"params": {}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {}, "declares": [], "priority": null}');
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
INSERT INTO "approvals" VALUES('0000008-270102064141593-rayflow-W','approval',1,'"Publish 2021-01-05?"',1.79887210180556392667e+09,NULL,1,NULL);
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
INSERT INTO "audit" VALUES(1,'serve','create-token','admin',1.79887208631395530697e+09);
INSERT INTO "audit" VALUES(2,'admin','set secret','greeting',1.79887209804116034511e+09);
INSERT INTO "audit" VALUES(3,'admin','deploy 1','nightly',1.79887209936956810954e+09);
INSERT INTO "audit" VALUES(4,'admin','deploy 1','release',1.79887210075917148592e+09);
CREATE TABLE cache_entries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	made_at DOUBLE NOT NULL, 
	content TEXT NOT NULL, 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "cache_entries" VALUES(2,'0000007-270102064141025-rayflow-W','53ce045302a93162abe4a643b351388688be03a2',1.79887210275995969776e+09,'{"keys": "runs/0000007-270102064141025-rayflow-W/double/values/index/61d9ef789b8630c5-8178330f.parquet", "parts": ["runs/0000007-270102064141025-rayflow-W/double/values/index/8fd51dab233f9558-056623fe.parquet"]}');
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
INSERT INTO "chunks" VALUES('0000009-270102064143267-rayflow-W','Sum','runs/0000009-270102064143267-rayflow-W/Sum/d599d755/payloads/b7aab00a967ae5b3-de6279aa.parquet','{"key": "runs/0000009-270102064143267-rayflow-W/Sum/d599d755/payloads/b7aab00a967ae5b3-de6279aa.parquet", "name": "number", "depth": 1, "size": 200, "pin": null, "first_id": 1, "origin": null}','[[{"attempts": 0, "retries": 0, "losses": 0, "not_before": 0.0, "verdict": null, "call_size": null, "is_lookup": false}, "eJxjYECAD/+RAABZ+wzl"]]','{}');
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
INSERT INTO "commands" VALUES(1,'0000007-270102064141025-rayflow-W','rerun','{"failed": false}','admin',1.79887210228144955631e+09,1,NULL);
CREATE TABLE coordinators (
	id TEXT NOT NULL, 
	definition TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "coordinators" VALUES('0000004-270102064139358-rayflow-C','{"name": "greeting", "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "properties": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": false}');
INSERT INTO "coordinators" VALUES('0000006-270102064140743-rayflow-C','{"name": "release", "schedule": {"timetable": {"datasets": [{"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}], "first": null, "type": "data"}, "zone": "UTC", "start": "2027-01-02 06:41:40+00:00", "end": null, "concurrency": 1, "order": "FIFO", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "properties": {}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": true}');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('serial',9);
INSERT INTO "counters" VALUES('store',47910326049865205);
INSERT INTO "counters" VALUES('storage',1);
CREATE TABLE data_keys (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	encrypted TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "data_keys" VALUES(1,'4703305f2dc6138c','aes-gcm:594092bfd8bfe412:ORJrsn4QkHnXzvogXTw9q+0N3UJhumBjEyOR6Abd4N14jVYcW5nt8Ya2+O8zbz8EnvBZHLiFhEAkLJwz5KxTvgzK1JWt/R4bEKb6SEdBdtUh0FmORzCErgQjREWjD+TT');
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
INSERT INTO "dataset_instances" VALUES('c0a227381da4936d201f4b12461cd3f8','2021-01-05',1609804800.0,2,1,1.79887210282646703724e+09,1.79887210284374046329e+09,'0000007-270102064141025-rayflow-W');
CREATE TABLE dataset_links (
	schedule_id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	is_output BOOLEAN NOT NULL, 
	since DOUBLE NOT NULL, 
	PRIMARY KEY (schedule_id, dataset, is_output), 
	FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "dataset_links" VALUES('0000006-270102064140743-rayflow-C','c0a227381da4936d201f4b12461cd3f8',0,1.79887210075720667835e+09);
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
INSERT INTO "dataset_writes" VALUES('0000007-270102064141025-rayflow-W','c0a227381da4936d201f4b12461cd3f8','2021-01-05',1609804800.0,0,0,2);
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
INSERT INTO "duties" VALUES('timekeeping','87a3d649b95f4856');
CREATE TABLE fan_outs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	state TEXT NOT NULL, 
	running TEXT NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "fan_outs" VALUES('0000002-270102064136348-rayflow-W','square','{"job": {"processor": "square", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000002-270102064136348-rayflow-W/square/6225e7de", "looks_up": false}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000003-270102064138589-rayflow-W','sign_in','aes-gcm:4703305f2dc6138c:DZo/xojJAQ0Dr4+lneIj8qR7qNdO3Yd/FjCdsuqIsqShNd0yHHTvz9KyqguHUH7DYlYZTeCyxwktnVVwQz0bF/U5dja/OuafNrIlpe0x6gEDQS8/BBy1uNmEFrTH+2pMrzWuDjG3t4OVFUjGfGgfnWpGxZarra4L6D8ANMa+yID2ckg0Q3EdgTmxBn+YBG8JslrtVkvWA/su/S740YOFZhA9EhGKCm4KWrno/W4dToZ/up98+QJMXzFyHXDFX0HXOsXlPWMyFOgeKBdU6rp1iG/tIXv/1dtUXmU51Y0yUzm92151ZHfohayqO+iZFKxli7BFxzfUo8wG6RtuxB0AhrfNzTBJKlAzm1dH8q3G55un3sIf0RpPnDSfGopTTC+eLXUL77gaWXCZfAOneTU8BsnCUZdZdj3fjJUn++s5EHCQsY3RRUzD5a+XAzMg4geqtIqDADjWOHubjwbVkfLGr8WbyeCNeUV8aVSnu9rqfMfJ36v+lKdoF3QvhCdSqR4sPzqApUXJ7yzHjeBPlxFrWHN9ZEITHVjJzVsuNGlKw/rS/H44M2AC/eBIJtt5KDrzenE/3f8YZZui8YZYKI6IuFi1xBc2pffi2R5ooUaMwKfp02zZ0jg/p0E1ImCIVlEPJqjAHR+ADAtFfGrDoI+J8XdZNDMtbUMvTiqHJ27NahopeOfn1PbDLb2Ln5+kcgV4aZ6G66m1HkI0jsPhwUMg48c/cFzqxBZGDvoBZ5lv4ebk18rriomLqiOjGUZfWCHpTIE+s0tdrFcfZ0vnyli0u+/LR9Hq+DlYZ3s9NxBz11HKk2lW7HWec0Yd0kZyXqK+6VNeSq1lhxZOtPxIK7M+b67G7W3NGCpojRD/Pzw=','{}');
INSERT INTO "fan_outs" VALUES('0000007-270102064141025-rayflow-W','double','{"job": {"processor": "double", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000007-270102064141025-rayflow-W/double/40f1d2aa", "looks_up": true}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000009-270102064143267-rayflow-W','Sum','{"job": {"processor": "jobs.py:Sum", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": 1, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000009-270102064143267-rayflow-W/Sum/d599d755", "looks_up": false}, "round": 0, "counts": {"total": 200, "succeeded": 100, "failed": 0, "killed": 0, "running": 1}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{"101": ["a851d2600bfd04cf032e9cfa6cd906ca868a4177dc9a01e8967595cf", "example", 1798872104.510723]}');
CREATE TABLE gateways (
	url TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (url)
);
INSERT INTO "gateways" VALUES('http://127.0.0.1:39993',1.79887209640023827553e+09);
CREATE TABLE named_secrets (
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	user TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "named_secrets" VALUES('greeting','variable','aes-gcm:4703305f2dc6138c:GLXEIs7ptLtr8uiNCXRIgxGKxBHY5Ynwyw7pkGAGdtHNkIWi6d1GeUI9vMMS3onw6atA4rc9I94orqswCJI3a8zXlO7uzGNHQ8PlkJ9xshOz8mlAS5q3QE5F5w==','admin',1.79887209803843045241e+09);
CREATE TABLE nodes (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "nodes" VALUES('0000001-270102064129690-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872095.043571, "attempt_started_at": 1798872095.043571, "ended_at": 1798872095.2731225, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "Zo\u00eb"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000001-270102064129690-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872095.279613, "attempt_started_at": 1798872095.279613, "ended_at": 1798872095.3634756, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000001-270102064129690-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872095.3740132, "attempt_started_at": 1798872095.3740132, "ended_at": 1798872095.4436154, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000002-270102064136348-rayflow-W','square','{"name": "square", "kind": "map", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872096.7468364, "attempt_started_at": 1798872096.7468364, "ended_at": 1798872097.1423612, "host": "example", "handed_to": null, "transition": "tabulate", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000002-270102064136348-rayflow-W','tabulate','{"name": "tabulate", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872097.150574, "attempt_started_at": 1798872097.150574, "ended_at": 1798872097.6530678, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000002-270102064136348-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872097.6616247, "attempt_started_at": 1798872097.6616247, "ended_at": 1798872097.6780183, "host": "example", "handed_to": null, "transition": "squares.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000003-270102064138589-rayflow-W','sign_in','aes-gcm:4703305f2dc6138c:ERr9ZBTBw+FwGjbW0mkjU/NSOOYrpH+2Jv0sqWBKP+a08NxDbGDIvY4wPBrQKBvqbZ7FzEd1IKdIdkOwyLZZj/whnfafY9EJ0zdvGWboPVFRlysaUXIP1QjaA0/cxe84MoES9Cist53d6QN0xPkDWOuits47Wjp5aJG5Y8IeR1wJHJWGE1Qg6EimXmiDbLXfTHmur7wIiHX5TzrFYOpZeq24i2y/Uwmkl0F+3p5j0kBquuKoREUti2oozrIixwKPf3O1yb0jJggcnTbIhzGnWU4UPyNf6XSKK9C9hr9kGJ7OxbXTt8FDNpDpZt0hKwl3Pe+LCiczYyUhKBLm9gQi62eJWQpk3Oj1RFh2P3TjAK/HDNP12XiwzH9+SF4LEw6N5XpFDQZSaBc4qxAhFgR75SFWktqT8t8KQ8WUrG+g3tVwD/Bu75jGUfucHnvB26ko0pHMDXMPWqWzL0bmdfwCCn5VEkbzNgt7wZbvOE18p8AEjCF2lIJvLPxW6Lmb7tOrXjxS8Lvi9YgAjnQCZ9gQvxEs/zcRMb7nPnfIk+4Wa6V04pwLRe/O74abP8W2SyXqUr9FDXuwiOd8E20xeol8eFrSK0NIHEy2SGGVxTNicA1vFJcDHIOvabqPVKRUXqrd8wMN7DbNodx9Td5z6FiwA1BVMfjDlLKOGmFv0tr61XqlI17x+LQ8LcLJ0GI16LMoBaHAhl+7Mk10zQ==');
INSERT INTO "nodes" VALUES('0000003-270102064138589-rayflow-W','return','aes-gcm:4703305f2dc6138c:xEp+fGj0k1W9r313ozVEVK6Hl9x17lTtRB5MoQiT9FcC67Cz5z3OVF+O2TQ6+fGduIqaj5CWd1NQZ936u/WHWuXrfcRab7cAGoesB5EHvWD6FS9KxZ3ojc0+S1GLhS77anNcwB/HYIx8ELfUqObtJMXbVZwFcfr/B7+1TJChoAFAiPa9JlMr4lNrCMGhOI5fMb2fBxhdxapxMrAN+I1vCGZX3ZnVRxfROB58frdMaojbxru6KnBAFZxLwvDZbQ8JBqnljfydA/YDB1d8aNKTIeHC1lMbFCaKG+Rl6giRxfXoqm2TOrlx/8CWmZoVs+/J40+K4BYg0d+V+4ImVo3ebcjSrrNUP0Lnk1UmvPmW7oBBcMPXsoN4LySAUDDCXtQQqyZqZI88GIQOITPDukaafXfOtrL+cB5+DIy0dFcem9V85CKj97vFvT7Hk9ZOHdQHxX4kB0JxtcCjkLGR285ML9Ape1JU4mhrGMUlzBdMEtQFy7eLrjcv35ve3ovIVnY3IiXkhe2YQbeMII6qDCESm5rnjKN2gdUAm1Lnk6OR9mF1zfPf5m3bvD0IR8QHoUHh2K+ZaxfkpBis3hlyVCpT4PYFKqxnxSuIEoCyEeOhzZgGTT2sKBGpsChIXjxCFQlonKfGyYb9BOlYlVqB0PS8VpKYu4cL3ZkMvfgumhNJU0OEEdex2m5kHffppOnWCeJR1S7FQE60ox8bvogBaS5L+SKc6+kmul56aSQm3V/mmSJW2cTzslPBrX13yoqXngSOlyYYomC0QGzeT8iMA/P+5uSKMfOrQHKmj6W3yj3vBYUS13Hy5UJtLLNat5gEtBJNcKhyTwG2jq5+fSaJD3iX/s9G0ldb3Zl5yeCZK797fLFZNm3cinDkTuZjTaNoivwgZucOoi8LY07JGQ/M7fWSC4VTmy8PN0Yr6v+ikmDZqAPKFmFWww5ZEMX7gIaMv9F/d6cno0z0XRG9VTt9SFBUiW9Ecw/IZHFkY43+vhLJ79CqIY7eLgI1uoylixwl5WIRPie/gKJaeS986tIXeNQpiGMXpdJwTefyNjuUvPuOfOP7dgzPOSF+X770wiHuQexjmfHej1KE0Ulc+QVUzi+IOkoZZLX35NAl20+E/qc8B7PF6201CcJg3vdT08T0dWNshRZzfz0R/ajpNuyrAlWcgp2g4WwvNJKZx/PS0Ki3DM+57fALlg8iaR66mPp0Wj0orSYIi694Y7+uQiS79PsGki2+7Pqlxo21W6JJXzd9K+pP9QBrWZ3eU4soE23x4iYjA7S4LggVl+KpneEmloZ+9PGCZz0aCL5vW0cQXFDIdhu9Cdb7PUF/GBY6WSgytbdZE4uv1bA0k+U66/AQUTyqQCqTtMzgQHNUZQzq98dfKFoqtJc6mIyP');
INSERT INTO "nodes" VALUES('0000005-270102064139434-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872099.48748, "attempt_started_at": 1798872099.48748, "ended_at": 1798872099.5625243, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "night"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000005-270102064139434-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872099.567376, "attempt_started_at": 1798872099.567376, "ended_at": 1798872099.5758877, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000005-270102064139434-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872099.8832765, "attempt_started_at": 1798872099.8832765, "ended_at": 1798872100.0164282, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000007-270102064141025-rayflow-W','double','{"name": "double", "kind": "map", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798872101.0561988, "ended_at": 1798872101.2722332, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872102.4454029, "attempt_started_at": 1798872102.4454029, "ended_at": 1798872102.769173, "host": "example", "handed_to": null, "transition": "add", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": "0000007-270102064141025-rayflow-W", "cached_items": 4}');
INSERT INTO "nodes" VALUES('0000007-270102064141025-rayflow-W','add','{"name": "add", "kind": "step", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798872101.2750006, "ended_at": 1798872101.292711, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872102.773571, "attempt_started_at": 1798872102.773571, "ended_at": 1798872102.8058825, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000007-270102064141025-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798872101.2955706, "ended_at": 1798872101.300695, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872102.8203044, "attempt_started_at": 1798872102.8203044, "ended_at": 1798872102.8309474, "host": "example", "handed_to": null, "transition": "make.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000008-270102064141593-rayflow-W','approval','{"name": "approval", "kind": "approval", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872101.7896693, "attempt_started_at": 1798872101.7896693, "ended_at": null, "host": "example", "handed_to": "approval", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}, "cached_from": null, "cached_items": 0}');
INSERT INTO "nodes" VALUES('0000009-270102064143267-rayflow-W','Sum','{"name": "Sum", "kind": "processor", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798872103.982624, "attempt_started_at": 1798872103.982624, "ended_at": null, "host": "example", "handed_to": "fan-out", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}, "cached_from": null, "cached_items": 0}');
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
INSERT INTO "owners" VALUES('7547e28291f96416','example pid:[4026531836]',14898,1,1.16334900000095367426e+04,0.0);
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
CREATE TABLE past_fan_outs (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	counts TEXT NOT NULL, 
	ledger TEXT NOT NULL, 
	PRIMARY KEY (run_id, number, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "past_fan_outs" VALUES('0000007-270102064141025-rayflow-W',0,'double','{"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}','{"folder": "runs/0000007-270102064141025-rayflow-W/double/9e547301", "round": 0, "segments": [{"key": "runs/0000007-270102064141025-rayflow-W/double/9e547301/ledger/41595243da947f22-e7d3be9b.parquet", "round": 0, "rows": 4, "succeeded": 4, "first_id": 1, "last_id": 4}], "open": []}');
CREATE TABLE past_rounds (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "past_rounds" VALUES('0000007-270102064141025-rayflow-W',0,'SUCCEEDED','{"number": 0, "status": "SUCCEEDED", "error": null, "started_at": 1798872101.0383224, "ended_at": 1798872101.300695, "failed_actions": {}}');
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
INSERT INTO "reports" VALUES('0000007-270102064141025-rayflow-W','add','report a5df0202375234049f8a32cdb3a41d1e',1.79887210278756809241e+09,0,'{"name": "total", "kind": "number", "number": 12, "made_at": 1798872102.7866983}',NULL);
INSERT INTO "reports" VALUES('0000007-270102064141025-rayflow-W','add','report 2c4d0f58881ca68c3f5141b52e1f8cc3',1798872102.79095,0,'{"name": "notes", "kind": "markdown", "number": null, "made_at": 1798872102.7897081}','"All **there**"');
INSERT INTO "reports" VALUES('0000007-270102064141025-rayflow-W','add','warning 4372bdacdb4d64954a631efa5c4db364',1.79887210279468464854e+09,1,'{"name": "is large", "passed": 0, "failed": 1, "warn": true, "kind": "check"}',NULL);
CREATE TABLE request_keys (
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run_id TEXT NOT NULL, digest TEXT, 
	PRIMARY KEY (scope, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "request_keys" VALUES('','54e26d5b46e84140ba9465fcb6d58e26','0000001-270102064129690-rayflow-W','da97842f691dfd38b45e48b1a15b1dc6ecf940c80b19563f0e0593342501e84c');
INSERT INTO "request_keys" VALUES('','8a9058f2818ae24c3857598a7e7ffa64','0000002-270102064136348-rayflow-W','e789c3ce872e0374ebcd61c5428c53ce0f127b499c528f82043ca47774480c5d');
INSERT INTO "request_keys" VALUES('','bbc7cae5498dd13ae800807944aeec6c','0000003-270102064138589-rayflow-W','8975be1b950e1b1c5818c42a7cb048aa3f00795c2f10ad356c6de189e6a0dd75');
INSERT INTO "request_keys" VALUES('','4086ea3e961e06b4642389c8810e8723','0000007-270102064141025-rayflow-W','02d837b988dc0617d685a667341d2faac106d3de831ed3b02906c6c03734ee3c');
INSERT INTO "request_keys" VALUES('','8baa6493a30dcc70ddde39365e3d06a7','0000009-270102064143267-rayflow-W','cea483db7171f50b73c837f2d774ea66c2d9ebd6b81a62a95fbf801fce444f04');
CREATE TABLE run_secrets (
	root_id TEXT NOT NULL, 
	secrets TEXT NOT NULL, 
	PRIMARY KEY (root_id), 
	FOREIGN KEY(root_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_secrets" VALUES('0000003-270102064138589-rayflow-W','aes-gcm:4703305f2dc6138c:5MH164pCstnkPQOLCSuviTqTs6CPsGb9HueNEGHwb7BRgZIWDJHENCbbAHKQpQHUtBdMz6NUeAyEr60uwCc=');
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
INSERT INTO "runs" VALUES('0000001-270102064129690-rayflow-W',1,'greeting','admin','0000001-270102064129690-rayflow-W','SUCCEEDED',1.79887208969064188003e+09,1798872089.0,0,1,0,NULL,'7547e28291f96416',1.79887209544361543651e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798872094.5400944, "ended_at": 1798872095.4436154}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000002-270102064136348-rayflow-W',2,'squares','admin','0000002-270102064136348-rayflow-W','SUCCEEDED',1.79887209634857892989e+09,1798872096.0,0,1,0,NULL,'7547e28291f96416',1.79887209767801833156e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798872096.4055712, "ended_at": 1798872097.6780183}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000003-270102064138589-rayflow-W',3,'signed_in','admin','0000003-270102064138589-rayflow-W','SUCCEEDED',1.7988720985899097919e+09,1798872098.0,0,1,0,NULL,'7547e28291f96416',1.79887209904781484605e+09,NULL,'aes-gcm:4703305f2dc6138c:CfDSjYD3AgqrulkbOV5xFvf1TL76Qy6ZBiNSUp79z6dgewgnEWt8SFcJcFo4/8OTzNm6AwJAdn+EvYyt/BT1MvrZsZ8NRZgcj+nWCsVL6TSeOMMton5WNbl7sgk1YjwVh8M7TdnL7AdVbyIzEkixiA849pPD03P2Q0RMfriW/JuSfN/RMtRKBitLPSD725rqorYr50r+a4Gr3KzXMXsz2CCA4HwYT9C/KrrVut9DE4XmqDo7O+QU6TbGr/1As/6M1NyceQUYCjLkq3ni2KtQX4BszKHnOBy6NmhsfpJEM2/R8M1JZvxq8QxgAjXjQrdLYdShym/8AhQ2MNJ1OLinS2dinlt/AfvGjucniTgOi/Xh7+mXPlbhWjDCyrIdB4uZHIDsyVCYB7PrBWQ07EM02hC4+wQ8sZIsIkZYaDdfePrJDiT2epGzMWkrEuv5wxlNjGHZ8GqqENGev36bPm4VYPEcSPMBmhpZHrTh5so8ALxz1az6AXQdXkDCvhxC8qbTiKUnc9XxY7uo732C5wY6coa6FMu9+Wz47OST5gv87sbUBKIhPMPEoip+x85974wa6ry22Strgl1LiRAZd2I8CRRZ/Q9GPiya+daWDEvqLAwpJVv2OYGO0C6yvSZ4OVGqDQm3PQ8UYuXtPzbJpjHY45ouVHMX8eSvGPUPboWaeieZT/xV9IXJA4j9jCtImRi0FdmQDEEBqSPrIt+Yjdn7BFo0gV1DX8+FFEgDM0g2yyASgz2EJ3kRJgreVMkNIQE3HPDPkKyaOrZpghxDAjgsZItnyjyLNoGli1aRFzjHUwU69wJSySEId0oEg+fD/IeDiLh+jfwvPPjS4h3lMWOXuR2UGUSOJOSl02gb9zB3cXpb6OeBJwHUfzfBt+9tA3s5odVYcA==',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000004-270102064139358-rayflow-C',4,'nightly','admin','0000004-270102064139358-rayflow-C','RUNNING',1.798872099359030962e+09,1798872099.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798872099.379331, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000005-270102064139434-rayflow-W',5,'nightly','admin','0000005-270102064139434-rayflow-W','SUCCEEDED',1.79887209943545961377e+09,1798853400.0,0,1,0,'0000004-270102064139358-rayflow-C','7547e28291f96416',1.79887210001642823217e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798872099.4828467, "ended_at": 1798872100.0164282}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000006-270102064140743-rayflow-C',6,'release','admin','0000006-270102064140743-rayflow-C','RUNNING',1.79887210074350666999e+09,1798872100.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798872101.406636, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000007-270102064141025-rayflow-W',7,'make','admin','0000007-270102064141025-rayflow-W','SUCCEEDED',1.79887210102537345888e+09,1609804800.0,1,3,0,NULL,'7547e28291f96416',1.79887210283094739916e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798872102.3001513, "ended_at": 1798872102.8309474}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000008-270102064141593-rayflow-W',8,'release','admin','0000008-270102064141593-rayflow-W','RUNNING',1.79887210159353613855e+09,1609804800.0,0,1,0,'0000006-270102064140743-rayflow-C','7547e28291f96416',NULL,'["approval: an answer to \"Publish 2021-01-05?\": `rayflow approve 0000008 approval` or `rayflow reject 0000008 approval`"]','{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798872101.6186883, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000009-270102064143267-rayflow-W',9,'Sum','admin','0000009-270102064143267-rayflow-W','RUNNING',1.79887210326724529272e+09,1798872103.0,0,1,0,NULL,'7547e28291f96416',NULL,'[]','{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798872103.322559, "ended_at": null}',0,NULL,NULL);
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
INSERT INTO "schedules" VALUES('0000004-270102064139358-rayflow-C',0,0,'{"cursor": "2027-01-02 01:30:00.000001+00:00", "status": "RUNNING", "numbers": 2193, "tally": {"SKIPPED": 2192, "SUCCEEDED": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": true, "on_resume": null}','nightly',NULL,1798939800.0);
INSERT INTO "schedules" VALUES('0000006-270102064140743-rayflow-C',0,0,'{"cursor": "2027-01-02 06:41:40+00:00", "status": "RUNNING", "numbers": 2, "tally": {"RUNNING": 1, "READY": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": false, "on_resume": null}','release',NULL,NULL);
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
INSERT INTO "segments" VALUES('0000002-270102064136348-rayflow-W','square','runs/0000002-270102064136348-rayflow-W/square/6225e7de/ledger/d4a8336c03fbc5c5-6e133081.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000003-270102064138589-rayflow-W','sign_in','runs/0000003-270102064138589-rayflow-W/sign_in/c79e6693/ledger/3c5c044bc35a9ee6-6bd2c27b.parquet',0,1,1,1,1);
INSERT INTO "segments" VALUES('0000007-270102064141025-rayflow-W','double','runs/0000007-270102064141025-rayflow-W/double/40f1d2aa/ledger/b82c70828fae7d46-9b5a1968.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000009-270102064143267-rayflow-W','Sum','runs/0000009-270102064143267-rayflow-W/Sum/d599d755/ledger/a123377410d238ff-8664adb7.parquet',0,73,73,1,73);
INSERT INTO "segments" VALUES('0000009-270102064143267-rayflow-W','Sum','runs/0000009-270102064143267-rayflow-W/Sum/d599d755/ledger/b3d1087213364409-048caa4b.parquet',0,27,27,74,100);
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
INSERT INTO "slots" VALUES('0000004-270102064139358-rayflow-C',1,1609464600.0,'SKIPPED','ended','{"number": 1, "nominal_time": "2021-01-01 01:30:00+00:00", "status": "SKIPPED", "cause": "clock", "triggered": false, "since": null, "created_at": "2027-01-02 06:41:39.379331+00:00", "count": 2192, "last_time": "2027-01-01 01:30:00+00:00", "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "no_cache": false, "started_at": null, "ended_at": "2027-01-02 06:41:39.379331+00:00", "error": null, "priority": 0, "elsewhere": false, "versions": [], "gathered": false, "writes": [], "reopened": false}',NULL,1.79887209937933111188e+09);
INSERT INTO "slots" VALUES('0000004-270102064139358-rayflow-C',2193,1798853400.0,'SUCCEEDED','ended','{"number": 2193, "nominal_time": "2027-01-02 01:30:00+00:00", "status": "SUCCEEDED", "cause": "clock", "triggered": false, "since": "2027-01-02 06:41:39.379331+00:00", "created_at": "2027-01-02 06:41:39.379331+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000005-270102064139434-rayflow-W", "only_failed": false, "same_code": false, "no_cache": false, "started_at": "2027-01-02 06:41:39.379331+00:00", "ended_at": "2027-01-02 06:41:40.016428+00:00", "error": null, "priority": 0, "elsewhere": false, "versions": [], "gathered": false, "writes": [], "reopened": false}','0000005-270102064139434-rayflow-W',1.79887210001642799377e+09);
INSERT INTO "slots" VALUES('0000006-270102064140743-rayflow-C',1,1609804800.0,'RUNNING','active','{"number": 1, "nominal_time": "2021-01-05 00:00:00+00:00", "status": "RUNNING", "cause": "data", "triggered": false, "since": "2027-01-02 06:41:41.406636+00:00", "created_at": "2027-01-02 06:41:41.406636+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000008-270102064141593-rayflow-W", "only_failed": false, "same_code": false, "no_cache": false, "started_at": "2027-01-02 06:41:41.588036+00:00", "ended_at": null, "error": null, "priority": 0, "elsewhere": false, "versions": [{"dataset": "c0a227381da4936d201f4b12461cd3f8", "label": "2021-01-05", "number": 1}], "gathered": true, "writes": [], "reopened": false}','0000008-270102064141593-rayflow-W',NULL);
INSERT INTO "slots" VALUES('0000006-270102064140743-rayflow-C',2,1609804800.0,'READY','active','{"number": 2, "nominal_time": "2021-01-05 00:00:00+00:00", "status": "READY", "cause": "data", "triggered": false, "since": "2027-01-02 06:41:42.939514+00:00", "created_at": "2027-01-02 06:41:42.939514+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "no_cache": false, "started_at": null, "ended_at": null, "error": null, "priority": 0, "elsewhere": false, "versions": [{"dataset": "c0a227381da4936d201f4b12461cd3f8", "label": "2021-01-05", "number": 2}], "gathered": true, "writes": [], "reopened": false}',NULL,NULL);
CREATE TABLE specs (
	run_id TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "specs" VALUES('0000001-270102064129690-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "Zo\u00eb"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 06:41:29+00:00", "data_time": "2027-01-02 06:41:29+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/greeting", "params": {"who": "Zo\u00eb"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000002-270102064136348-rayflow-W','{"workflow": {"name": "squares", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRgAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUTn2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "tabulate", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "tabulate": {"name": "tabulate", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "bc03c446bc6d2306", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlV0AAAAAAAAAjARqb2JzlIwIdGFidWxhdGWUk5SMH3JheWZsb3cuYXV0aG9yaW5nLnNlcmlhbGl6YXRpb26UjARsaW5rlJOUjAZvdXRwdXSUjAZzcXVhcmWUKYeUUpSFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:squares", "module": "jobs", "reads": "tabulate", "fit": "4a71ca1a907ddcc0", "classes": "a41f439bb14e218d"}, "children": [{"tag": "call", "text": "CoAFlVsAAAAAAAAAfZQojAVjb3VudJRLBIwFdGFibGWUjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIdGFidWxhdGWUKYeUUpR1Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "squares.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "squares.end": {"name": "squares.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"count": 4}, "code": {"snapshot": "34ec618db22108c5e3fd0195710c09c3", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 06:41:36+00:00", "data_time": "2027-01-02 06:41:36+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:squares", "params": {"count": 4}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000003-270102064138589-rayflow-W','aes-gcm:4703305f2dc6138c:h0Y0JycapoQ7V53/dtIIHMex/M/FWavT0ZLP4HXcdME+fSBt/DkTZZJkgtdl8P3gLTT/tavPEIhPFxidEqbPF9rzPJzvRq+wwTGXy5v3uw6ypvXJfyxcWBhanPAhCSKS1o23NmjMDupj+m9ISegZmeKnG9IrZth+vErR2AeWiIBX8EJYE2YxH1OQ3baW+Flc1z3ETRS4feZr5cz8Za1hwkGqyWoUqWjGeqX5KPUEqpHDX3NBkdRrFeFOkijNqbcKttBiOkpFMxczaRPXaucBnhzTQsgxEQZnbLxDXTyGuD6dCTCys8unum5l5PfJ9MH44AlgSdSt7gmfoer6B0jh0xjVbaRz6kzcoVaXzWD6evOtzmKqo9qZ2GO62hH2yU5hYDk3vx4Q3GzpFerzjDKROEMWjzusPrWrdzayWz0uosCBcAsJQ3gV1I84u1fHYpO1ChF8B4AXL8mLaWKPvBe7wPy5yDjyZimdbFr88vaZXO+yCBZ4Hc3Ga9mZWvCy5/QDdeti7mov20ZEeNvyDt6lv+cOTG+xQtSRHls8pGdQttgv+Nsa5ZLSfeZJVH8oqo0b+LPHOht0TIS63VG7Mw/vCRHgGMF1HPcgqnuDvqI+ERN8GMHerSedTz4gquhDgCg2Fxo6pym9YRzd32P9hsMn37hbE5a3TQiDKTtNpLfi0Zl11Mv1EpIbTA4z0jsJjdHQLgUOTvbXi4Y4+thmzyu9Cbfkkmrve5mshGYdOMYEjsodYbHviCd5ZAnMMJpdxsLHvbizKxFeTnJoULnulxKZs3jHymBaDtKC6AEyNiqWMC9MFn1USypXimfhh2nzW4nE4jTGGzhe3JN1RBS75E9IAL6Wf2Cf0fuXqcZULKyN4MFAPcxAupe8hErZ725+ORFYd/Rc1EmPm0OYbXPmN7Ib55LVCbV/9g+xSuSnh5iKThP4EMaMwHJXZKXGzdNEPgnCSK1BV7DHM/5BIk6gYhGZ1rf50q65tdy0kEl6aEXPb+XrP880CJkqgJSstllZZhQHzcyaednutSQEQEY10bHvFxuy4j3DI45bKaS5/tFrmHtdm7ymnlhyRB5HktuNcP0UEM0YmV7a9HjTtl2OkZqikt4meJhSog7/86QaSNvXaJRsLVNo5GdoVG5PdfDtrslmc7tAkfc949pTXuRCq5xIc/8LQ9zo7ZB82zkG9+I3BNEleGjUB9S+4I4GojzRUEKVjSRQ3zoAlX5Iw36YsXPajEf4+rLPriwhKdrMkSjfqj2QFke5W8zdq/8kIOb0LzV37Y0fvyvFCWNLPS1fGHGLXpkdoU9OwSaxDyv6rh0aXVwHqmn6adEMAlzcBRxmIi1bYq3jzQpnyPeSXxBAO44cMGoAGg8e3jiDT+GTDHWrAcCKojKdoAgqdXqJDcKD+J/72pC94TevriAeF+XBSkVXxl0bTo+yqzWJhCCLY/84tpj1SrBam7WYKDO6DN1iEQ4Nxf6v+Bz7bi/O/jB7Eteu4eE/h1dbCs0ARrdVwqKAkwr0ZZEZcqd+aL6Y1ArAt7hIkaqJ+cZ/JL92lRRiiHuaW5xZXaX+1IKtH960PmQlAmSqVKNTpjfguPxQ+d2cJNMNZy39ItDIIvflJkFy2OpMyIUeda7hQHOnvLphaPAKT9GtgD6/P2QC7JWVkCGmIi+TJi0HSWuE2UlWOStPSnIPpYfh+RU34bH8sRmRRuBSE1S2+5p1iW9gX1t5myEsHMhBNS7zaInip8p3SkY1VzRpP3xiWiERUiTK7hp19Ghm6quhBVYEETd2bV4mn/Y8nSgwtCyiB+74FkYXKpdIfzHA58evCqqEKa9bnBypgF35fk9XMxe2gg0dHlRbPt6N50iqaPD/IieN4pgWVMt0Bsp+MuClfRzObJP0C5SitCds41MOOcUxfyZILF3LFR6ofyrjC7flNEnCAlqX6qNLVRguZnv0jxBJyN1ZlAUHfT0m68VsqPJuRIJmOG8tGzj81UZS4EjdXTwfwfkvgw4VrwTVWGmd56SNp/6recv2KNC2yYxC6ke3lNfO5lzH7DYbO7KWl4wvPMS0UTsUqV1Xi0bVK6Wh3W0rVEgZ5kVrNl56tjQgpi3u1j1ZR0qcO33LbFbkq80heq9WdCZCYb46ZH5FZhu5m8yQmuUJLToHpaCCnxGxzE6CYA92fPcrjz8ZOwYvCf7+jSQny2USWJn+BVfzS42Q7BwKoriJ3kfaIg7yhWyz3MLdls/sSpMVJ23OJnnPezp9W17YLha7vGQvcJq8hRmcXeCqqQIpTWQG9tvPgyCXtdhs+9a9H6godyx32WgYXY5c60cB+Zs1Kut79gLXOoR7vq9rkwvup/llf9V/mbViQuQ3Q4oy9ZSOlPKhG1pCdNv5yr0AaHJn+1CNwUs9XD7fPAeX8nbpHVpYWGBG/Dw3peH9upRo8tpgBZl+K9c7hFyo5ifrys1LVtmtYAhMT0HnNV58iyGjadBULOi8x+NHr6ihFXkXeuY+u+kXIgiP/vHQlB7lwjjykUZCL0aZlEU1m1yXF4ekVOE2qLUdAjp/l45kWx8i1qi5I2SnAvgYuU8XWtLedNNK1Yb5Eo3a0cATW/+5D70jEhrnTU1GiBGkgo++2h0XfIvrVIStkFix/myP8gkW1c9K798hRoGhxhibuN5AINQPGxmRzDZBMhTEmJmids6HJ6iKhOLz4qNhQ10AC7vhM99OoNatOiSqKGCWPskqsHQ/bAsvVtKAZqIRdHAYemp0IjUVQML0n4LbK+7XQbjVqBKjrjc3K5LEpG7J413s68toCFdnUhPzNAc/a/gooPK77WhQKBIh/+KF5rF0K9/6yFfP36xHm94LbLp25ma/oCH6gOF97sS4ZV/GLuj8EmEUUiBDXcxtfLbOW9S9z42AMVVzq0tCy/PJQvBNR4g7F22V4D0Ao8sYkNmkaG7l9qGIgnWXXiulKIXUhuohSidbyV0w4TYdk6AtDdtTUL7YtEEfWKzEgx4R+821citiK4Zd1X36RTfE7dwfBi73lWMAv3diRthWYa+ngGQR+sjm9B+48byH9BV/GpWgrhBAYUV7qPZGyeckNxluWKzQgow2+J2TZ/BacbZ5km8Wx0WjAXB76vRhVJ5c6Osv3fnCyBRfkptp6H8cmFSGyMBCh0XUAC5JCjNKUty0sTqi/56V5dBaZxlMaa+K59UvCQKSOx1tHyGfDbslZNKGZmgrLmN1uxexxb2RYvE1Ww7jqcu2J1BZkg9WDfjNRBHCbIAg0MQosocmZqjqQpa4ouSiLjZ7gRT+NPc79h78yGmMXVnnwGxr+XMP4Mdqy1V6dDxylliYeM8jkVNwCwHKjPHRrnjoJftSBn4fn1HBqCcsEbyJ6ZxhtjElDIeA1aMMiAPRYbk9p+MNnXZ6Kcc0LX8WiL8oLzJyOZ883TASy9ZnVswnhcVCrO+Dd8fGm0DehZQXncX/tjEgbE24lFpbFKdg2xRcFlrlt1WeXkN7rnAfUfBDi98ZbA6C9UkqU/ELdhrAvr85rRbG9ChivarRrakZSiegyJe/wn17xjguT/aoel9Q3hUgAcsA9GwNJRWz60nCwUVuJNjnlIA+SeDnoK6cj4JhWqf/O7mYctjhk3AmWbJP1gu0bIj4+Wgvw4+O68h9Vr2gIj98zGluQAJDEBhykQHuIktEQa2sLkLD7oKvNiIOO5Q68tLfEjsCTYvEINS82A==');
INSERT INTO "specs" VALUES('0000004-270102064139358-rayflow-C','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 06:41:39+00:00", "data_time": "2027-01-02 06:41:39+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000005-270102064139434-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 01:30:00+00:00", "data_time": "2027-01-02 01:30:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000006-270102064140743-rayflow-C','{"workflow": {"name": "release", "start": "approval", "nodes": {"approval": {"name": "approval", "body": {"tag": "approval", "text": "", "attributes": {"does": "approval", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "b828d2433fd7821e", "classes": "a41f439bb14e218d", "tz": "UTC", "rejection": "value"}, "children": [{"tag": "call", "text": "CoAFlTEAAAAAAAAAfZQojAhxdWVzdGlvbpSME1B1Ymxpc2ggMjAyNy0wMS0wMj+UjAd0aW1lb3V0lE51Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "843205f7be1dfb89", "classes": "4e31a39f602a7c02", "tz": "UTC"}, "children": [{"tag": "call", "text": "CoAFlUUAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIYXBwcm92YWyUKYeUUpQu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "release.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "release.end": {"name": "release.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 06:41:40+00:00", "data_time": "2027-01-02 06:41:40+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "release", "params": {}, "options": {}, "app": "release", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "UTC", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000007-270102064141025-rayflow-W','{"workflow": {"name": "make", "start": "double", "nodes": {"double": {"name": "double", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "cache": "true", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRkAAAAAAAAAjAVkYWlseZSMBmRvdWJsZZSTlE59lIeULg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "add", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "add": {"name": "add", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "3a43446fd00d75cb", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlVkAAAAAAAAAjAVkYWlseZSMA2FkZJSTlIwfcmF5Zmxvdy5hdXRob3Jpbmcuc2VyaWFsaXphdGlvbpSMBGxpbmuUk5SMBm91dHB1dJSMBmRvdWJsZZQph5RSlIWUfZSHlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "57b286781e51d889", "classes": "4e31a39f602a7c02"}, "children": [{"tag": "call", "text": "CoAFTi4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "make.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "make.end": {"name": "make.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": [{"dataset": {"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}, "time": "2021-01-05 00:00:00+00:00"}]}, "params": {}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2021-01-05 00:00:00+00:00", "data_time": "2021-01-05 00:00:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/daily.py:make", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000008-270102064141593-rayflow-W','{"workflow": {"name": "release", "start": "approval", "nodes": {"approval": {"name": "approval", "body": {"tag": "approval", "text": "", "attributes": {"does": "approval", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "f11b0ab6b254ca81", "classes": "a41f439bb14e218d", "tz": "UTC", "rejection": "value"}, "children": [{"tag": "call", "text": "CoAFlTEAAAAAAAAAfZQojAhxdWVzdGlvbpSME1B1Ymxpc2ggMjAyMS0wMS0wNT+UjAd0aW1lb3V0lE51Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "843205f7be1dfb89", "classes": "4e31a39f602a7c02", "tz": "UTC"}, "children": [{"tag": "call", "text": "CoAFlUUAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIYXBwcm92YWyUKYeUUpQu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "release.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "release.end": {"name": "release.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"day": "2021-01-05"}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2021-01-05 00:00:00+00:00", "data_time": "2021-01-05 00:00:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "release", "params": {}, "options": {}, "app": "release", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "UTC", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000009-270102064143267-rayflow-W','{"workflow": {"name": "Sum", "start": "Sum", "nodes": {"Sum": {"name": "Sum", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Sum", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "concurrency", "text": "1", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Sum.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Sum.end": {"name": "Sum.end", "type": "end"}}, "result_of": "Sum", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "34ec618db22108c5e3fd0195710c09c3", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 06:41:43+00:00", "data_time": "2027-01-02 06:41:43+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:Sum", "params": {}, "options": {"concurrency": "1"}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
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
INSERT INTO "tokens" VALUES('admin','7026341e8c3e33e19bb7a90a6ad9088b360f6d428ebf054ac788e3fdcd3947b4','admin','serve',1798872086.3136,NULL,'example:/tmp/fixture/home',NULL,'{"f0890449c156b179 example:/tmp/fixture/home": 1798872126.4019895}');
CREATE TABLE watches (
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	of_run BOOLEAN NOT NULL, 
	of_actions BOOLEAN NOT NULL, lineage TEXT, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "watches" VALUES('0000005-270102064139434-rayflow-W','0000004-270102064139358-rayflow-C','{}',0,0,NULL);
INSERT INTO "watches" VALUES('0000008-270102064141593-rayflow-W','0000006-270102064140743-rayflow-C','{}',0,0,NULL);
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
