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
INSERT INTO "app_versions" VALUES('nightly',1,'{"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "target": "workflow.xml", "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "options": {}, "uri": "file:///tmp/fixture/greeting", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}, "priority": null, "no_cache": false}','{"kind": "workflow", "name": "greeting", "entry": "workflow.xml", "folder": "", "parameters": [], "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "declared": []}','admin',1.79888631362168645863e+09,'{"params": {"who": "night"}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {"cron": "30 2 * * *", "tz": "Europe/Berlin", "start": "2021-01-01", "catch_up": "latest"}, "declares": [], "priority": null}');
INSERT INTO "app_versions" VALUES('release',1,'{"snapshot": "c3f505fce31a15128444a6b297fd64fb", "target": "daily.py:release", "params": {}, "options": {}, "uri": "file:///tmp/fixture", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}, "priority": null, "no_cache": false}','{"kind": "python", "name": "release", "entry": "daily.py:release", "folder": "", "parameters": ["day"], "schedule": {"timetable": {"datasets": [{"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}], "first": null, "type": "data"}, "zone": "UTC", "start": null, "end": null, "concurrency": 1, "order": "FIFO", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "declared": [{"name": "day", "required": false, "default": "rf.nominal_date(0)", "type": "date", "format": "date", "choices": []}]}','admin',1.79888631466956210131e+09,'{"params": {}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {}, "declares": [], "priority": null}');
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
INSERT INTO "approvals" VALUES('0000008-270102103835334-rayflow-W','approval',1,'"Publish 2021-01-05?"',1.79888631554337787626e+09,NULL,1,NULL);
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
INSERT INTO "audit" VALUES(1,'serve','create-token','admin',1.79888630716166543965e+09);
INSERT INTO "audit" VALUES(2,'admin','set secret','greeting',1.79888631277233076097e+09);
INSERT INTO "audit" VALUES(3,'admin','deploy 1','nightly',1.79888631363930034641e+09);
INSERT INTO "audit" VALUES(4,'admin','deploy 1','release',1.79888631467454934123e+09);
CREATE TABLE cache_entries (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	made_at DOUBLE NOT NULL, 
	content TEXT NOT NULL, 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "cache_entries" VALUES(2,'0000007-270102103834965-rayflow-W','53ce045302a93162abe4a643b351388688be03a2',1.79888631622358632087e+09,'{"keys": "runs/0000007-270102103834965-rayflow-W/double/values/index/c758f72a5c15aacc-8178330f.parquet", "parts": ["runs/0000007-270102103834965-rayflow-W/double/values/index/343c9a34560d8761-c2092338.parquet"]}');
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
INSERT INTO "chunks" VALUES('0000009-270102103836603-rayflow-W','Ship','runs/0000009-270102103836603-rayflow-W/Ship/d206a7a9/payloads/c5211c7113d93918-44eb3d59.parquet','{"key": "runs/0000009-270102103836603-rayflow-W/Ship/d206a7a9/payloads/c5211c7113d93918-44eb3d59.parquet", "name": "order", "depth": 1, "size": 8, "pin": null, "first_id": 1, "origin": null}','[]','{"1": "eJxTAAAAIQAh"}');
INSERT INTO "chunks" VALUES('0000011-270102103837685-rayflow-W','Sum','runs/0000011-270102103837685-rayflow-W/Sum/55466d93/payloads/b47ffa9180d11cad-8b540eaa.parquet','{"key": "runs/0000011-270102103837685-rayflow-W/Sum/55466d93/payloads/b47ffa9180d11cad-8b540eaa.parquet", "name": "number", "depth": 1, "size": 200, "pin": null, "first_id": 1, "origin": null}','[[{"attempts": 0, "retries": 0, "losses": 0, "not_before": 0.0, "verdict": null, "call_size": null, "is_lookup": false}, "eJxjYECAD/+RAABZ+wzl"]]','{}');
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
INSERT INTO "commands" VALUES(1,'0000007-270102103834965-rayflow-W','rerun','{"failed": false}','admin',1.79888631604069709779e+09,1,NULL);
CREATE TABLE coordinators (
	id TEXT NOT NULL, 
	definition TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "coordinators" VALUES('0000004-270102103833630-rayflow-C','{"name": "greeting", "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "properties": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": false}');
INSERT INTO "coordinators" VALUES('0000006-270102103834671-rayflow-C','{"name": "release", "schedule": {"timetable": {"datasets": [{"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}], "first": null, "type": "data"}, "zone": "UTC", "start": "2027-01-02 10:38:34+00:00", "end": null, "concurrency": 1, "order": "FIFO", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC", "produces": false}, "properties": {}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": true}');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('serial',11);
INSERT INTO "counters" VALUES('store',4265814561180158778);
INSERT INTO "counters" VALUES('storage',1);
CREATE TABLE data_keys (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	encrypted TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "data_keys" VALUES(1,'75af74f92f1c76cf','aes-gcm:ab7205d6b285f7cd:ZCqADTKMW6HR1Cb1OKWede5B9wziHZ1LoikxSoa+gDr1mlT3MPKmqvEqM2TAlA9dvPxi5mVegvCrjR+B/tl5lscXYFJPHN67c6Gb5IwhqnEqyf4V6JKSfJXyYKQBNO1s');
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
INSERT INTO "dataset_instances" VALUES('c0a227381da4936d201f4b12461cd3f8','2021-01-05',1609804800.0,2,1,1.79888631626822161676e+09,1.79888631627171874044e+09,'0000007-270102103834965-rayflow-W');
CREATE TABLE dataset_links (
	schedule_id TEXT NOT NULL, 
	dataset TEXT NOT NULL, 
	is_output BOOLEAN NOT NULL, 
	since DOUBLE NOT NULL, 
	PRIMARY KEY (schedule_id, dataset, is_output), 
	FOREIGN KEY(schedule_id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "dataset_links" VALUES('0000006-270102103834671-rayflow-C','c0a227381da4936d201f4b12461cd3f8',0,1.79888631467405748368e+09);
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
INSERT INTO "dataset_writes" VALUES('0000007-270102103834965-rayflow-W','c0a227381da4936d201f4b12461cd3f8','2021-01-05',1609804800.0,0,0,2);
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
INSERT INTO "duties" VALUES('timekeeping','cdffef75c4d1e933');
CREATE TABLE fan_outs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	state TEXT NOT NULL, 
	running TEXT NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "fan_outs" VALUES('0000002-270102103831699-rayflow-W','square','{"job": {"processor": "square", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000002-270102103831699-rayflow-W/square/3ea96272", "looks_up": false}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000003-270102103833047-rayflow-W','sign_in','aes-gcm:75af74f92f1c76cf:aXtBLoaxEsGBfDma0BFJwm1XtnQ4Z7mgEmILacQEB5Zzi22s3QhjMmyAirtHLN94QR0iKDclwTtHQoTPzOmSgkjhSpWzBzNLbC/6qkMUFLS3rU+tPsqS/qsKMJU/8Z63hR8zFL1ZxldN1qMSnnWMkNKdQcgnyZ+4W7Eqo7EhPH7lvTAzN14PyF418wcDwK2dKyQkEJB3tXpwVM/w0YrNu89xjmqyLyqynnylN6Nqv69DDGkMFwabKxs0lK/KaxvDblvJsAxL8YSlJVCnT9/z2F+TLkaLsG022gt6G+g87IQhIOUoapZfSj+biZo30FF7hBDU7t9tb5mdJ5OAjq1t5YdzIi3vnBma4Ref7pNscuVVWuf2YjiMd1wcYjz8AXh8dwrIjkvsdg0+bYdM2k+ygmZii1vjjNr42Sgu6Ff7fvlFKh7mnWq/xU+TwX7+n8jz5y79KHUJ0Wrgbtd+ebYX7ehqervmibyzRQCFXujgMrXnGeGip2B5l6ikdCa8th/bnssTKXTr2iiDM+uZ2rMUzQiEkCdpsPA/Xi3fWgLPw7vjX97vfVuwLQAtmKlkvpvh/oiBqxko9CVf+JhbJGmSuG3FiZhn2kPUDapbrABa2cMIQtX/q49t6b+0YO0DiOfJqFPg/mVen/jmHA+Tv+Gmwx4JZfzgQgMg+PRvG/seWwsSfciJL3ssOTOmp/hCpol66FJAMtKJhW2dzH4+ihLuFYyvR0CWbXL9BZNGHoaESa4gZseEzVIbR3W+63ZKg4zYCHnEKvLVWRYu2M6DrX7rGKKMq/6i+DlQlHjj2i4DiA7Et+DSxDyqJFVrIT5td75IlX7YmA0pvKtlo/88Ufq1bBekCS/9nswLijylo24=','{}');
INSERT INTO "fan_outs" VALUES('0000007-270102103834965-rayflow-W','double','{"job": {"processor": "double", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000007-270102103834965-rayflow-W/double/fd640115", "looks_up": true}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000009-270102103836603-rayflow-W','Ship','{"job": {"processor": "jobs.py:Ship", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000009-270102103836603-rayflow-W/Ship/d206a7a9", "looks_up": false}, "round": 0, "counts": {"total": 8, "succeeded": 7, "failed": 1, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{}');
INSERT INTO "fan_outs" VALUES('0000011-270102103837685-rayflow-W','Sum','{"job": {"processor": "jobs.py:Sum", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": 1, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000, "batch": null, "max_failures": null}, "folder": "runs/0000011-270102103837685-rayflow-W/Sum/55466d93", "looks_up": false}, "round": 0, "counts": {"total": 200, "succeeded": 100, "failed": 0, "killed": 0, "running": 1}, "root_result": null, "root_error": null, "refusal": null, "passed_on": 0}','{"101": ["705315183054347066735437c5548c306d571f7854734c184c752765", "example", 1798886317.9861367]}');
CREATE TABLE gateways (
	url TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (url)
);
INSERT INTO "gateways" VALUES('http://127.0.0.1:34877',1.79888631722662472719e+09);
CREATE TABLE named_secrets (
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	user TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "named_secrets" VALUES('greeting','variable','aes-gcm:75af74f92f1c76cf:RhW3fF4eUx9GDSyUoyleAtCwlfumnbt8UmTyxaDtUFGXsdvn+Kix6CcTp11EUFnwrE0Rp7JfFM8gQ6L3h9L3UL1dRAAnRERTAtXWfVP85pG6EMhY9tbGpzFjAg==','admin',1.7988863127707657814e+09);
CREATE TABLE nodes (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "nodes" VALUES('0000001-270102103828079-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886311.1832051, "attempt_started_at": 1798886311.1832051, "ended_at": 1798886311.259554, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "Zo\u00eb"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000001-270102103828079-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886311.263401, "attempt_started_at": 1798886311.263401, "ended_at": 1798886311.3268468, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000001-270102103828079-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886311.3328154, "attempt_started_at": 1798886311.3328154, "ended_at": 1798886311.3533163, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000002-270102103831699-rayflow-W','square','{"name": "square", "kind": "map", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886312.2369704, "attempt_started_at": 1798886312.2369704, "ended_at": 1798886312.3688965, "host": "example", "handed_to": null, "transition": "tabulate", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000002-270102103831699-rayflow-W','tabulate','{"name": "tabulate", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886312.3732069, "attempt_started_at": 1798886312.3732069, "ended_at": 1798886312.5366285, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000002-270102103831699-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886312.5403547, "attempt_started_at": 1798886312.5403547, "ended_at": 1798886312.5441499, "host": "example", "handed_to": null, "transition": "squares.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000003-270102103833047-rayflow-W','sign_in','aes-gcm:75af74f92f1c76cf:deUR/soEaN1pngLhGjO0ogfNbMuEkmpvjMJbyJNWD6dQXhQBtqXzZga73Ph/L13y9sd/EMo3wpL8nS2lLr29EDFD4F9ZbV4VyyucQXEKFOdQeR+k36vHdNeCCw4LkzInaRyKHHMSnoHmVisarZdksThtVtP/fM3AIPzQlFTcthlaJREW1etM9j8j9io/AGwbUo8MKdUxwEvCGiDPlwWvg7GzzDClx88/IF+vl7bFaw3IA7+wN2QJJwP5OE6KkqZLQxWCdjXuqMJg2scw/7uBXZ0JAvz5B34vz16BvY6jN0//2+DI9/epTq29EByQdzvinEvxanHI0OPwBldFB1Ksp9gvksnDYalYb0hQgZMos2NgISJKEdeJ0YS6l1cT0Us5vSQwyTnwv8u97VC7UIaIFSBupoB6XWNl3jd3MW7YfI3TMOpeu9qit3q92audI/YU22/RnlnbazPJG1A7XOP7K0dbtSxy5HkIRxiEFBYe4POz7UHZXlR7Hqix67KKzNoEGWkVEof53n35WFhJ0BddiZeJnbJsjsOrGPYuiEtJqs9DYyAMIKKqtSkhMuBFEKULISYwgSvNGsuIKSm3KXxWSRJcCtbPJr/iAZIr6Z8jrfwGy+cSOZPbvRfxizavTbx7m9OmLWdTMN5b+xLueveMGK6Ohf9VOHq8oLJU7Ak0zC9nzgolUNwtw+hoXD9TwPfWZFaIGuO/EN5RND80HLkyAaCy93flugE2+w==');
INSERT INTO "nodes" VALUES('0000003-270102103833047-rayflow-W','return','aes-gcm:75af74f92f1c76cf:fXd0RYXBLNIVPyhWrOUftHv3ui4CpmlmQWjnVjKmYGXGHzPJ8Irk+UamWVsynQVhW7fTqb5cDxVFHSl0/Mv4Vw9cIY0dDdTpbu5Fh3cxPY9Oo9Kh0LlEbHaxpv4k1n9HUqKGFlHveOnTMrNh6P5jK8IK57Tl0unQBAvsM860cKI3wKgkYcf+iYbTuuJKXyN7LfaTzJYKOs76Q2KiSymV93URix5hN2i0FxHdWhoTIGFISAlDgIPaiQuofuKynbT9IBrlKzgRw5MYiOIf1qnMBp3Mj1yJ34ot/IUpzHuSfGH2LI/dUJJus9ltUX7U3n8l42AEGybxEoXSIRma7YnJfQwjxDNlCDEUsHc2EmbFwV9DxH/hlTq+qPgBSBk2fTwLbHrt7uBpvMQJDW5Kexf6XpjX+YrxnRdVhEuhjvuDySYwtOxegw/89HQv3SbjXF9WKkN1iLEoV57r9LFGOGet+dGs8ckNlZoPnjq1AtfYy321H+uq1ajNhmUGiPZycmxRpxjFG6TrSiCXcMku+WHVf8smrfhOd/I1KAHqCqzykiSSBoaseHdtU3Sx9FbCEiZ9Zg6bqZbV3SAhCpEFkwRMcps/crCp167pjw+6zbL3+4tVybT2g8L+0Ete1RZbClBruM1djraZ0rRMGROeyWwPIF6ZzzPW5xC5MBGAFEtjh7kaKWRW8Y5s0Im3QDeUsvkG6h91W91M82E8kkycyf1hwbmvWtVz0NXNFpRnLJCgr8+x5RNninZI4qSo6neBKfbIGM9tmnYWVsdSy1PMKjCKFFbN2Ct8shIns3JXC6rsLjaSwoA7OsAC9WeYgg74XS4OFoMki9AOtA5M/lrUi+ll86Yz9vdZXEkJG3RDyszFuCvgGitghEaJKSD8jV7DCrotIMcOAfdRJ90CaAo2s1QofxPFLxncW/pFREEake3Kci2ITcZ9NaQc4XdUCCRyFM6ahe/mNZAJ8o0BXJbDHBVadzmg7jO4ZDdUzxxrR3bSv3zNSMnIDRlEli0DdhC2LOxY55Y+uXaD9zBHTvntGLLYl4v3jjSgM/qVdp4039O8SFEMwLqeL/qP8vzPZRJBgViyngpNYne5xP2MMM47gKaJoXlebDOHAoVSnIF8gH+37HN/twwrvQSmPxsp1DXKHNGPTzys/AmStHj9LJXTrGjnzUWq0+/6vPMazgw46DYQnxCxZCXBuWng8PWEPgSSlsQbXvNHKAFSnt3/QalSFLYZSLT92UYCki/o4Z/mAnnlWOzRoqh7MRyWYRVGoaNDZxqHCTRXnnidfsdNIgIlIXgGDqg77ACNH7/xst0Rc3cnmlPI7qAGnL1yN7vvkLhqJJmt/DOYOuGyDqKmQaRE698GPzLL2i+Rv5yV5Lz8MQ2T+Ma8ZFFg3JZ45Q+TNjHfQy2mMdyaPQw=');
INSERT INTO "nodes" VALUES('0000005-270102103833712-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886313.7362483, "attempt_started_at": 1798886313.7362483, "ended_at": 1798886313.7697701, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "night"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000005-270102103833712-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886313.7782702, "attempt_started_at": 1798886313.7782702, "ended_at": 1798886313.7816222, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000005-270102103833712-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886313.8206592, "attempt_started_at": 1798886313.8206592, "ended_at": 1798886313.9219098, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000007-270102103834965-rayflow-W','double','{"name": "double", "kind": "map", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798886314.9929595, "ended_at": 1798886315.113082, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886316.174997, "attempt_started_at": 1798886316.174997, "ended_at": 1798886316.2274547, "host": "example", "handed_to": null, "transition": "add", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": "0000007-270102103834965-rayflow-W", "cached_items": 4, "value": null}');
INSERT INTO "nodes" VALUES('0000007-270102103834965-rayflow-W','add','{"name": "add", "kind": "step", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798886315.1188242, "ended_at": 1798886315.134913, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886316.241704, "attempt_started_at": 1798886316.241704, "ended_at": 1798886316.2614608, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": "78fac488 gAVOLg=="}');
INSERT INTO "nodes" VALUES('0000007-270102103834965-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 2, "history": [{"number": 1, "host": "example", "started_at": 1798886315.1380975, "ended_at": 1798886315.1468732, "error": null}], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886316.2654047, "attempt_started_at": 1798886316.2654047, "ended_at": 1798886316.2703633, "host": "example", "handed_to": null, "transition": "make.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000008-270102103835334-rayflow-W','approval','{"name": "approval", "kind": "approval", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886315.5330987, "attempt_started_at": 1798886315.5330987, "ended_at": null, "host": "example", "handed_to": "approval", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000009-270102103836603-rayflow-W','Ship','{"name": "Ship", "kind": "processor", "status": "ERROR", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886316.7726328, "attempt_started_at": 1798886316.7726328, "ended_at": 1798886316.9544537, "host": "example", "handed_to": null, "transition": null, "data": {}, "result": null, "error_code": "JA018", "error": "1 of 8 subtasks failed, such as subtask 6 (order Order(number=5, customer=''Zo\u00eb'')): Zo\u00eb", "external_id": null, "external_status": "FAILED/KILLED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000010-270102103837242-rayflow-W','square','{"name": "square", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886317.3763971, "attempt_started_at": 1798886317.3763971, "ended_at": 1798886317.3871646, "host": "example", "handed_to": null, "transition": "stall_or_double", "data": {}, "result": 9, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}, "cached_from": null, "cached_items": 0, "value": "31c1631a gAVLCS4="}');
INSERT INTO "nodes" VALUES('0000010-270102103837242-rayflow-W','stall_or_double','{"name": "stall_or_double", "kind": "step", "status": "ERROR", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886317.3872466, "attempt_started_at": 1798886317.3872466, "ended_at": 1798886317.390728, "host": "example", "handed_to": null, "transition": null, "data": {}, "result": {"traceback": "Traceback (most recent call last):\n  File \"jobs.py\", line 75, in stall_or_double\n    assert not os.environ.get(\"STALL\")\nAssertionError"}, "error_code": "AssertionError", "error": "AssertionError", "external_id": null, "external_status": "FAILED/KILLED", "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
INSERT INTO "nodes" VALUES('0000011-270102103837685-rayflow-W','Sum','{"name": "Sum", "kind": "processor", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798886317.8133066, "attempt_started_at": 1798886317.8133066, "ended_at": null, "host": "example", "handed_to": "fan-out", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}, "cached_from": null, "cached_items": 0, "value": null}');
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
INSERT INTO "owners" VALUES('cdffef75c4d1e933','example pid:[4026531836]',14549,0,2.58478900001049041756e+04,0.0);
INSERT INTO "owners" VALUES('bd670f10f1f3139a','example pid:[4026531836]',14669,1,2.58518599998950958243e+04,0.0);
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
INSERT INTO "past_fan_outs" VALUES('0000007-270102103834965-rayflow-W',0,'double','{"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}','{"folder": "runs/0000007-270102103834965-rayflow-W/double/8bddda76", "round": 0, "segments": [{"key": "runs/0000007-270102103834965-rayflow-W/double/8bddda76/ledger/38532d8da2d79962-d372d06e.parquet", "round": 0, "rows": 4, "succeeded": 4, "first_id": 1, "last_id": 4}], "open": []}');
CREATE TABLE past_rounds (
	run_id TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	status TEXT NOT NULL, 
	outcome TEXT NOT NULL, 
	PRIMARY KEY (run_id, number), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "past_rounds" VALUES('0000007-270102103834965-rayflow-W',0,'SUCCEEDED','{"number": 0, "status": "SUCCEEDED", "error": null, "started_at": 1798886314.977682, "ended_at": 1798886315.1468732, "failed_actions": {}}');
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
INSERT INTO "reports" VALUES('0000007-270102103834965-rayflow-W','add','report a5df0202375234049f8a32cdb3a41d1e',1.79888631625025892258e+09,0,'{"name": "total", "kind": "number", "number": 12, "made_at": 1798886316.2494714}',NULL);
INSERT INTO "reports" VALUES('0000007-270102103834965-rayflow-W','add','report 2c4d0f58881ca68c3f5141b52e1f8cc3',1.79888631625229620928e+09,0,'{"name": "notes", "kind": "markdown", "number": null, "made_at": 1798886316.2510946}','"All **there**"');
INSERT INTO "reports" VALUES('0000007-270102103834965-rayflow-W','add','warning 4372bdacdb4d64954a631efa5c4db364',1.79888631625371265415e+09,1,'{"name": "is large", "passed": 0, "failed": 1, "warn": true, "kind": "check"}',NULL);
CREATE TABLE request_keys (
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run_id TEXT NOT NULL, digest TEXT, 
	PRIMARY KEY (scope, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "request_keys" VALUES('','fe0711e09f1f0849ebd356a8cea8db4d','0000001-270102103828079-rayflow-W','da97842f691dfd38b45e48b1a15b1dc6ecf940c80b19563f0e0593342501e84c');
INSERT INTO "request_keys" VALUES('','b30194ff8893a30fbb37cad706255fe7','0000002-270102103831699-rayflow-W','577651400466304660ce0b3f918f6e6974fed7486bfbfa9f0adb0222d7ee9c07');
INSERT INTO "request_keys" VALUES('','832206cd6cd367040bca7c3142dbe65c','0000003-270102103833047-rayflow-W','bb3fdef761fa093df56fc0bbd7a1b6769dc31b387e3598cf5f8e4ec1d91501e7');
INSERT INTO "request_keys" VALUES('','c49292eebc5a412dc018952fa599940b','0000007-270102103834965-rayflow-W','02d837b988dc0617d685a667341d2faac106d3de831ed3b02906c6c03734ee3c');
INSERT INTO "request_keys" VALUES('','553079ee0cfcb9f2711794411839f6bc','0000009-270102103836603-rayflow-W','51e40dc56fe7a0c36c3721b61cbb8ef69f8bc5da7e2c710652cad1ed121fb363');
INSERT INTO "request_keys" VALUES('','7171c91bbd3de7503f32ccf187429352','0000010-270102103837242-rayflow-W','3aadcbd828b13165eae8ed23e71366372542bcebc9cbc12da0a63ee7ead7f815');
INSERT INTO "request_keys" VALUES('','14304f1f9e53313d30db5ac580b0148d','0000011-270102103837685-rayflow-W','abf5cc5fdb47711a3f91d5f41eb4f9ab98ceebf40b4dd6c34bfa222ecf074919');
CREATE TABLE run_secrets (
	root_id TEXT NOT NULL, 
	secrets TEXT NOT NULL, 
	PRIMARY KEY (root_id), 
	FOREIGN KEY(root_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_secrets" VALUES('0000003-270102103833047-rayflow-W','aes-gcm:75af74f92f1c76cf:KPv8bj2mq8igk6DPXKc1gTY8uHCPJB74H/rNUJ5Pgfq+cxTF8CDrX9GBqoCaQd16bG3gcI1CB98Uxf/YlhM=');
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
INSERT INTO "runs" VALUES('0000001-270102103828079-rayflow-W',1,'greeting','admin','0000001-270102103828079-rayflow-W','SUCCEEDED',1.79888630807906723025e+09,1798886308.0,0,1,0,NULL,'bd670f10f1f3139a',1.79888631135331630711e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798886310.9266436, "ended_at": 1798886311.3533163}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000002-270102103831699-rayflow-W',2,'squares','admin','0000002-270102103831699-rayflow-W','SUCCEEDED',1.79888631169986581799e+09,1798886311.0,0,1,0,NULL,'bd670f10f1f3139a',1.79888631254414987567e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798886311.7264583, "ended_at": 1798886312.5441499}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000003-270102103833047-rayflow-W',3,'signed_in','admin','0000003-270102103833047-rayflow-W','SUCCEEDED',1.79888631304716324803e+09,1798886313.0,0,1,0,NULL,'bd670f10f1f3139a',1.79888631330618095401e+09,NULL,'aes-gcm:75af74f92f1c76cf:OBPdxrGRmbb4xJzWpLVbctsuPKMt2F10NraxUSsud1z3ZqJ9GtpHinVfH7ziJ9TBiWJUqYP1s4OfRBw61Vw9UnWFE5Sqdp5uuYHK+aDTq0mP0/7sZYnMpDAyuv6CPxjz7Vv7pp3mCgpfkg1tIzc/7cXVhVxKZ6fLncMp8W81GYW7XOtQkYcJM7z1fPiwzbARSehKRWBYdj+4it2a3GNT8syZugDV1CMXgCzfqyKmXuO/R/Nwm2VG8vDgpVBSxdeqWCwwy4eUsEU1YJFuqqKiHRATkKPRvm+Mj3Cuzo/vlWmM6ls5tNhDtLxGJXi2weEWccuO71GelX2qF2fjfZp02N6NAQ0rRuGeNQq1GJeXWV2DUN602+LT5jgFRVGKFTyt53yrj0+IdEGHbLfqNlOEKd5Ywh83ffur6FbxD0wi5RO0+PrQVsdGK1xP+jXRsNuFDW9Qu85nkd0MxICokJiJ1DIqkMEd7x1j+pFGFT7COmm7MSzpkDS+pAr/jr4vyZUqDToEQ3RfPeFU1TpD7J5c6clQYY/Xw6hDeaacCTbtoZYMsqhp17bcv9dIyVuC+LoKqNU3Uy9C+/ntXPdMHpayGwA8k/83hPkKpUDE4WJtSt8gZo6Jwzbe2Ntoe1eSwKrBHfK3BXep5kB0cRCKPfcvqC3UeIoy8vbR28QSG7GpWDtjDSxjynXcIZXCLBGG9ymqQrD6WtT61VQTrvUC6CwE521vJTaxMIJ1YaR/nlUTbUGYLIEgB7KnsQb+v7Vbr/+bwFeiJvAQ8hGKpxf2ElyebjaJR1Z2t/MgC7Cv/1uXcMZI6LqCD1E2iDlXV51jfU41YtjNyu+h51J2Us50RkZV76qUVGZBwkHHVsFbA6LZgBO3EbWtxa9b6IFMrLrTiccQXxq5',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000004-270102103833630-rayflow-C',4,'nightly','admin','0000004-270102103833630-rayflow-C','RUNNING',1.7988863136303215027e+09,1798886313.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798886313.687584, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000005-270102103833712-rayflow-W',5,'nightly','admin','0000005-270102103833712-rayflow-W','SUCCEEDED',1.79888631371289396286e+09,1798853400.0,0,1,0,'0000004-270102103833630-rayflow-C','bd670f10f1f3139a',1.79888631392190980915e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798886313.732055, "ended_at": 1798886313.9219098}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000006-270102103834671-rayflow-C',6,'release','admin','0000006-270102103834671-rayflow-C','RUNNING',1.79888631467137026791e+09,1798886314.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798886315.164942, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000007-270102103834965-rayflow-W',7,'make','admin','0000007-270102103834965-rayflow-W','SUCCEEDED',1.7988863149654092788e+09,1609804800.0,1,3,0,NULL,'bd670f10f1f3139a',1.79888631627036333087e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798886316.060613, "ended_at": 1798886316.2703633}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000008-270102103835334-rayflow-W',8,'release','admin','0000008-270102103835334-rayflow-W','RUNNING',1.79888631533490920069e+09,1609804800.0,0,1,0,'0000006-270102103834671-rayflow-C','bd670f10f1f3139a',NULL,'["approval: an answer to \"Publish 2021-01-05?\": `rayflow approve 0000008 approval` or `rayflow reject 0000008 approval`"]','{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798886315.3599257, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000009-270102103836603-rayflow-W',9,'Ship','admin','0000009-270102103836603-rayflow-W','FAILED',1.79888631660373330117e+09,1798886316.0,0,1,0,NULL,'bd670f10f1f3139a',1.79888631695445370666e+09,NULL,'{"status": "FAILED", "verdict": "FAILED", "error": "Ship: 1 of 8 subtasks failed, such as subtask 6 (order Order(number=5, customer=''Zo\u00eb'')): Zo\u00eb", "result": null, "started_at": 1798886316.621208, "ended_at": 1798886316.9544537}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000010-270102103837242-rayflow-W',10,'small','admin','0000010-270102103837242-rayflow-W','FAILED',1.79888631724278831485e+09,1798886317.0,0,1,0,NULL,'bd670f10f1f3139a',1.79888631739072799679e+09,NULL,'{"status": "FAILED", "verdict": "FAILED", "error": "stall_or_double: AssertionError", "result": null, "started_at": 1798886317.2531755, "ended_at": 1798886317.390728}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000011-270102103837685-rayflow-W',11,'Sum','admin','0000011-270102103837685-rayflow-W','RUNNING',1.79888631768598675729e+09,1798886317.0,0,1,0,NULL,'bd670f10f1f3139a',NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798886317.6983938, "ended_at": null}',0,NULL,NULL);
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
INSERT INTO "schedules" VALUES('0000004-270102103833630-rayflow-C',0,0,'{"cursor": "2027-01-02 01:30:00.000001+00:00", "status": "RUNNING", "numbers": 2193, "tally": {"SKIPPED": 2192, "SUCCEEDED": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": true, "on_resume": null}','nightly',NULL,1798939800.0);
INSERT INTO "schedules" VALUES('0000006-270102103834671-rayflow-C',0,0,'{"cursor": "2027-01-02 10:38:34+00:00", "status": "RUNNING", "numbers": 2, "tally": {"RUNNING": 1, "READY": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": false, "on_resume": null}','release',NULL,NULL);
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
INSERT INTO "segments" VALUES('0000002-270102103831699-rayflow-W','square','runs/0000002-270102103831699-rayflow-W/square/3ea96272/ledger/4c4ad9d445ea263e-ec6ac428.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000003-270102103833047-rayflow-W','sign_in','runs/0000003-270102103833047-rayflow-W/sign_in/c3e31ed7/ledger/786eefbca17adea9-e7547983.parquet',0,1,1,1,1);
INSERT INTO "segments" VALUES('0000007-270102103834965-rayflow-W','double','runs/0000007-270102103834965-rayflow-W/double/fd640115/ledger/77d54496c75dfc0a-dd68ade5.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000009-270102103836603-rayflow-W','Ship','runs/0000009-270102103836603-rayflow-W/Ship/d206a7a9/ledger/85b6410eb9680f83-0a9982d9.parquet',0,8,7,1,8);
INSERT INTO "segments" VALUES('0000011-270102103837685-rayflow-W','Sum','runs/0000011-270102103837685-rayflow-W/Sum/55466d93/ledger/170d21e577759bc9-77700561.parquet',0,100,100,1,100);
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
INSERT INTO "slots" VALUES('0000004-270102103833630-rayflow-C',1,1609464600.0,'SKIPPED','ended','{"number": 1, "nominal_time": "2021-01-01 01:30:00+00:00", "status": "SKIPPED", "cause": "clock", "triggered": false, "since": null, "created_at": "2027-01-02 10:38:33.687584+00:00", "count": 2192, "last_time": "2027-01-01 01:30:00+00:00", "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "no_cache": false, "started_at": null, "ended_at": "2027-01-02 10:38:33.687584+00:00", "error": null, "priority": 0, "elsewhere": false, "versions": [], "gathered": false, "writes": [], "reopened": false}',NULL,1.79888631368758392329e+09);
INSERT INTO "slots" VALUES('0000004-270102103833630-rayflow-C',2193,1798853400.0,'SUCCEEDED','ended','{"number": 2193, "nominal_time": "2027-01-02 01:30:00+00:00", "status": "SUCCEEDED", "cause": "clock", "triggered": false, "since": "2027-01-02 10:38:33.687584+00:00", "created_at": "2027-01-02 10:38:33.687584+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000005-270102103833712-rayflow-W", "only_failed": false, "same_code": false, "no_cache": false, "started_at": "2027-01-02 10:38:33.687584+00:00", "ended_at": "2027-01-02 10:38:33.921910+00:00", "error": null, "priority": 0, "elsewhere": false, "versions": [], "gathered": false, "writes": [], "reopened": false}','0000005-270102103833712-rayflow-W',1798886313.92191);
INSERT INTO "slots" VALUES('0000006-270102103834671-rayflow-C',1,1609804800.0,'RUNNING','active','{"number": 1, "nominal_time": "2021-01-05 00:00:00+00:00", "status": "RUNNING", "cause": "data", "triggered": false, "since": "2027-01-02 10:38:35.164942+00:00", "created_at": "2027-01-02 10:38:35.164942+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000008-270102103835334-rayflow-W", "only_failed": false, "same_code": false, "no_cache": false, "started_at": "2027-01-02 10:38:35.332505+00:00", "ended_at": null, "error": null, "priority": 0, "elsewhere": false, "versions": [{"dataset": "c0a227381da4936d201f4b12461cd3f8", "label": "2021-01-05", "number": 1}], "gathered": true, "writes": [], "reopened": false}','0000008-270102103835334-rayflow-W',NULL);
INSERT INTO "slots" VALUES('0000006-270102103834671-rayflow-C',2,1609804800.0,'READY','active','{"number": 2, "nominal_time": "2021-01-05 00:00:00+00:00", "status": "READY", "cause": "data", "triggered": false, "since": "2027-01-02 10:38:36.346321+00:00", "created_at": "2027-01-02 10:38:36.346321+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "no_cache": false, "started_at": null, "ended_at": null, "error": null, "priority": 0, "elsewhere": false, "versions": [{"dataset": "c0a227381da4936d201f4b12461cd3f8", "label": "2021-01-05", "number": 2}], "gathered": true, "writes": [], "reopened": false}',NULL,NULL);
CREATE TABLE specs (
	run_id TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "specs" VALUES('0000001-270102103828079-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "Zo\u00eb"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 10:38:28+00:00", "data_time": "2027-01-02 10:38:28+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/greeting", "params": {"who": "Zo\u00eb"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000002-270102103831699-rayflow-W','{"workflow": {"name": "squares", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRgAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUTn2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "tabulate", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "tabulate": {"name": "tabulate", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "bc03c446bc6d2306", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlV0AAAAAAAAAjARqb2JzlIwIdGFidWxhdGWUk5SMH3JheWZsb3cuYXV0aG9yaW5nLnNlcmlhbGl6YXRpb26UjARsaW5rlJOUjAZvdXRwdXSUjAZzcXVhcmWUKYeUUpSFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:squares", "module": "jobs", "reads": "tabulate", "fit": "4a71ca1a907ddcc0", "classes": "a41f439bb14e218d"}, "children": [{"tag": "call", "text": "CoAFlVsAAAAAAAAAfZQojAVjb3VudJRLBIwFdGFibGWUjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIdGFidWxhdGWUKYeUUpR1Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "squares.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "squares.end": {"name": "squares.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"count": 4}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 10:38:31+00:00", "data_time": "2027-01-02 10:38:31+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:squares", "params": {"count": 4}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000003-270102103833047-rayflow-W','aes-gcm:75af74f92f1c76cf:39GTkBsHZ6XwfgZA7vccKlFvErWvlM2MD3xtQWRCpUqlUkNCqBRuWaUGDO/Kbs3o0KppiZ7aOhX3oLSTkErf47iNxK+8+c1EGU09QkeuZWVJbjhqpA+6splst1dSNP+6SiYXRDrOqzthq7YbCQwKy1Mk9RKz025Hd3dLkOEZ+N7oEdZ9wL3XTnzwjyYge6Yb3PTXLIGhEKNnEPQccKd6eQ43gMNueVmJMNCRbTvuDtNWLcfagfe54gF1FqS1T+amMNAbvcCbgeh6rsMtwxlovqV100eVFaR47i5pijrpRRKI4BojMoN53JXd83/xbT220syqZFrgiOQQ2J9rYQhK8UO2QHxQPVeQ3NK2yiRg+hBSF3Or2+VKeyBJHCarRBYMjBU5sO3tAES+rzn/gBlXEvahZB3bNf1//+/SCRmK9GUbj83ThmxGp7E1Uwzy7GsV3nhD1IhX+QmWD1gxTcaGAxhcW7w8z99sHPUQkQ6btF4FYY7nTnGXC6CE8xK8FfIJk8KtrBhygWJM3lGt7d6dffGbcCqBolbIOx4gmnsrWU5G2g518BafL6FpQcAD9D4FzvxVPMQwHEOznoLAOCatkNzmOtjGkkCdYPdFstXdRi1l1iTct3urOd9ictn0GJJQbnVWE1g+khfK65sVYiaA6FuVr73TBidgEKNnzkFuj/Mh2EEMr1+mj7EWlzdCalTL/JkUp+DdchKB5EAX29BDpsimNg82wW2CB3AW3B3Zm67v9ddy/8meGYLFOJPOU50Zz6vKLhbMb3Na8IvY39ntqBrNnEQT80bwzMCGzejJKCvlaB7ELT4/+ikmRFG1LviwyDuq9rTJTdJr+GELKdtBuNq5goK4EYdiTybJ8TEq6NEf+8rMybDlgKFdYC8Iye2lOpC2v0WQo7U4Cq2jFBMWf2pptNIcLQZF2pN56fbrkZqptj7IrVK3Nq7xeI0A2FgRNDgx6cdn1Agk4SBHvpnGx/PZEGHOMnl54P6ePcbK/saqoAFglTy9M8YSckTXcb2By59NcRJCIQSDXAFcUA8GeP4KuFSMQ8t4WwZ1vf+J3xm78+YTi7WxaeHCTBXiEvzKpCzlDMpkmmKg3M3OxXzceAWDBhy8JdWheoVzuFguJ6fAPKIeAwvs537CmViIEuKirMBnjJfw+OdGAcJj3KCPwiKccq865Mlx8/n0aWtQlxOJl3p8LRCAPTVjbx1xIkQacQof3yosBx4guLrjo1T+m1e/lWatn/jWY6pXARrGXY978Ex7Qb6P5x22rtSIhLBJT/2GMmoWzWyTgd7V2iHjVwdr4yXy0CIr6FaWa2k1P1LGRWU3O0FpWEW4wC1RZT2kXglBc4b5TPpkW9AqF64FliVOHa5FMWBez4CXHoIx9X+/fC8r+GmuLZEeDgoxG9q9rVmcOJY8KM8qDDeV3fFgrLwaa0Y6ebIssrKSFmIxNdx3f7zXoDPZU3HrPM4Y5B3ttM6b+5tLTzKYedwDDL6fYoD3VGFubgVtaox4oJeddOJFgZXJYFcGpG5H+ZvrNewqMVqppNipEpQYuIpeLGRgyREXzE8ezIgWGsEPDPpX3EjlNW7RR9lCYgiQRZz8uzilNYWEUoskB7Oy9EnuAT+waj4XWST1ToIR0EmPHyvxmASvE2YRVKDz8y1oElrbDYXxnlEd1YTifNWDYebNEZEk69yRsUGjSyssK9MDlcm7o+XepXmrmuVtzole7n0JHcq/9UdwEgZlB0MNqmlAYWsKhQ7KoKY8V/u5AIH35qp4SXqqWJLRW8odpGu2L6EhO4lCAPlSNbgaBIi7/nS0f1VVK6o0Ps7NhFD56blycQ7X5jKeYfSQ2mUb8crGxX7U3Q/lamUp//g0tTjjEtg/EjTt550gIPykDNHJ2Z6cmbDUxR/80qRYL49KUi55pazJW1WzGQJVJ184z9poxRbpf8TqC8ATovW4sJQgImg/YF5Rq0UK1H6XgoJQvZq1qwtoj8OEhjn66XFw/0tEmlJ8jOxUP+Kp7BNjgMCXMUbKLsSZZyIkbyDuKXyFNqGM8M7+GXxdRcbtFb/8LF6eRgi+/m5nWf+953eNZ0XkxZVdlUFdYmrLo3il9LzB9+UBS4OZzBwJI8ICZ3H/lAQS8YeHJUcUOQXw5wdgHM7zDJ0wvyIyt2hcFQCD7uuMMC/FrdqiiMG9RPV7i/Ll3EtHADZZTOkRfXpnZO1PmPrOuS6s/ucz4je6ytnyZA1b0ytvQsuRMFKdsHI7Hpn5d3iy2PknHgKD+4Y1/X7KBSi9SA2lUxLcSZ0eGdSh2+viNJaBq+dO5uubALFoaa7pM18eDLW6yqUT4dlFf5jwx8tgE3xHy5fnritmy3D0cZbDDbhOv5Rfzez7MdClZeJtR416iH0IVp8sftk0wPFu1VgQHtF/kerEEEsC4+YsXOCMu3rk9o5YGUBT+WIuYvwD6uNceh6shWFVFV7++82f7c+R9kBOBigLyewSgfXO4gzAP2JPAclRu+QUVEZm29JzBaK4JEFzWp1TVEVvn6nFf5odTFjcaby4/tHrMH2cQW1fRDC0BPnsLRz4UtU8s1uWxhht+1NHV6ururMJyrBZ/1phG1fYQvLVd6RVA+2N4f/jztGpb1DvdLz5yX+L77ooCVamILxA8vxU2KNvLnZY+vsQu+IHEtiu6ml8JzM8FV4uzOJF17mWhAaySxczcna0pONfWP357Qc5eeLnD0JuzNTJbV86BIZnb5FVkwWWLP4X7n1UY9yObuuEEyBz4XwTyqXK9sAfv3qcgdELusKbTspN+d/JWIGQwae1aOKnYttcidcXLIZwRQBiLrBjGYN8E7tcIItHjgAVwMfxu01djPh1VoqYMhjVmdhyZSIznj7dx/7WIL7aS1GdG2QwQDvUOsKDn296/764EMrdfX1ABy526/ySREIX912QXBaRNGkrh2FrO/kzfBmP7RrWpZTPRPTQwtLpgh3ZcBWqYuXFhB8oOtSICRtiwW2zlJIrRz257N4oh+PZojGRYWKJMFIYf3jyn10G6Jao1kJMLiSpymoCFBnOggEYILsxfihYnUaG7Sfb7ETAUS08auPCwOokTs6xM4aVnrB4crKoXgmlv7GSCdcmMMjtd6JkVISeL7biwvt5zghSq/12XtW3YUbyBeyRMo2CcPFRpUKFK0I28ZehC4LFPATI1yfKqdutfAySmpVIkkJRGgFO0iMPHFHeN/BCWNwPGnqfI9oDgKF2HTaYPGkbFujvxKnPJuSpEFAHgm6qvy4UNYmgFmcvtNlMyZYd8nCDAMtWiRgf/0zbRW7D2lPMaDBOupdtIBJ7KdQ88OeOLb6ifiMSlAYmVH4sbgveGM52z6hc7Ryt/PWNq9+TiHN631jQiAGJpdlzQvXj/IgU3R9cSReSdLf+s4WDehbHRh8BTM1d2kpg9d3FYI61VqHmyuSe23SVY8sBMfWySh/jLRfgCzwyIfYovgeVdrIwNqdkny4oGWKaapxbWiAuP8Kf/6Cx8/R4rYHIMoWoxx7lR5fyRMy4HNqTY7IOmF8STnjoxogHtFbzjv3i3WawqCn7AY0TavPKgsfAj5LN6+36jxIUdnKxmdKW9UgjHJb8CphGI9IroK604kP/2AWOl5vaELnfFxiGQxshjKPq5J6tScCaPS5f3oI0g8ns0HkdK0216Y7Jdz0FyONLwZhVMue/ZFN8hTRUNTp8Zw==');
INSERT INTO "specs" VALUES('0000004-270102103833630-rayflow-C','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 10:38:33+00:00", "data_time": "2027-01-02 10:38:33+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000005-270102103833712-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 01:30:00+00:00", "data_time": "2027-01-02 01:30:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000006-270102103834671-rayflow-C','{"workflow": {"name": "release", "start": "approval", "nodes": {"approval": {"name": "approval", "body": {"tag": "approval", "text": "", "attributes": {"does": "approval", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "b828d2433fd7821e", "classes": "a41f439bb14e218d", "tz": "UTC", "rejection": "value"}, "children": [{"tag": "call", "text": "CoAFlTEAAAAAAAAAfZQojAhxdWVzdGlvbpSME1B1Ymxpc2ggMjAyNy0wMS0wMj+UjAd0aW1lb3V0lE51Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "843205f7be1dfb89", "classes": "4e31a39f602a7c02", "tz": "UTC"}, "children": [{"tag": "call", "text": "CoAFlUUAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIYXBwcm92YWyUKYeUUpQu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "release.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "release.end": {"name": "release.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 10:38:34+00:00", "data_time": "2027-01-02 10:38:34+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "release", "params": {}, "options": {}, "app": "release", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "UTC", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000007-270102103834965-rayflow-W','{"workflow": {"name": "make", "start": "double", "nodes": {"double": {"name": "double", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "cache": "true", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRkAAAAAAAAAjAVkYWlseZSMBmRvdWJsZZSTlE59lIeULg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "add", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "add": {"name": "add", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "3a43446fd00d75cb", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlVkAAAAAAAAAjAVkYWlseZSMA2FkZJSTlIwfcmF5Zmxvdy5hdXRob3Jpbmcuc2VyaWFsaXphdGlvbpSMBGxpbmuUk5SMBm91dHB1dJSMBmRvdWJsZZQph5RSlIWUfZSHlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:make", "module": "daily", "reads": "", "fit": "57b286781e51d889", "classes": "4e31a39f602a7c02"}, "children": [{"tag": "call", "text": "CoAFTi4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "make.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "make.end": {"name": "make.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": [{"dataset": {"name": "totals", "uri": "viewfs://lake/totals/${YEAR}-${MONTH}-${DAY}", "period": {"count": 1, "unit": "day", "aligned": false}, "initial": null, "zone": "UTC", "uri_zone": "UTC", "done_flag": "_SUCCESS"}, "time": "2021-01-05 00:00:00+00:00"}]}, "params": {}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2021-01-05 00:00:00+00:00", "data_time": "2021-01-05 00:00:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/daily.py:make", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000008-270102103835334-rayflow-W','{"workflow": {"name": "release", "start": "approval", "nodes": {"approval": {"name": "approval", "body": {"tag": "approval", "text": "", "attributes": {"does": "approval", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "f11b0ab6b254ca81", "classes": "a41f439bb14e218d", "tz": "UTC", "rejection": "value"}, "children": [{"tag": "call", "text": "CoAFlTEAAAAAAAAAfZQojAhxdWVzdGlvbpSME1B1Ymxpc2ggMjAyMS0wMS0wNT+UjAd0aW1lb3V0lE51Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "daily.py:release", "module": "daily", "reads": "", "fit": "843205f7be1dfb89", "classes": "4e31a39f602a7c02", "tz": "UTC"}, "children": [{"tag": "call", "text": "CoAFlUUAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIYXBwcm92YWyUKYeUUpQu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "release.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "release.end": {"name": "release.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {"day": "2021-01-05"}, "code": {"snapshot": "c3f505fce31a15128444a6b297fd64fb", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2021-01-05 00:00:00+00:00", "data_time": "2021-01-05 00:00:00+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "release", "params": {}, "options": {}, "app": "release", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "UTC", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000009-270102103836603-rayflow-W','{"workflow": {"name": "Ship", "start": "Ship", "nodes": {"Ship": {"name": "Ship", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Ship", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Ship.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Ship.end": {"name": "Ship.end", "type": "end"}}, "result_of": "Ship", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 10:38:36+00:00", "data_time": "2027-01-02 10:38:36+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:Ship", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000010-270102103837242-rayflow-W','{"workflow": {"name": "small", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:small", "module": "jobs", "reads": "", "fit": "a80e603781afc3e0", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlRsAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUSwOFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "stall_or_double", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "stall_or_double": {"name": "stall_or_double", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:small", "module": "jobs", "reads": "square", "fit": "bc03c446bc6d2306", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlWQAAAAAAAAAjARqb2JzlIwPc3RhbGxfb3JfZG91YmxllJOUjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwGc3F1YXJllCmHlFKUhZR9lIeULg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:small", "module": "jobs", "reads": "stall_or_double", "fit": "f87d69a580a96d79", "classes": "4e31a39f602a7c02"}, "children": [{"tag": "call", "text": "CoAFlUwAAAAAAAAAjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwPc3RhbGxfb3JfZG91YmxllCmHlFKULg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "small.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "small.end": {"name": "small.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 10:38:37+00:00", "data_time": "2027-01-02 10:38:37+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:small", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
INSERT INTO "specs" VALUES('0000011-270102103837685-rayflow-W','{"workflow": {"name": "Sum", "start": "Sum", "nodes": {"Sum": {"name": "Sum", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Sum", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "concurrency", "text": "1", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Sum.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Sum.end": {"name": "Sum.end", "type": "end"}}, "result_of": "Sum", "sla": null, "on_failure": null, "constants": {}, "secret_properties": [], "concurrency": null, "outputs": []}, "params": {}, "code": {"snapshot": "f6001b67c02efe243385734a494dd083", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-02 10:38:37+00:00", "data_time": "2027-01-02 10:38:37+00:00", "mounts": {"viewfs://lake": "/tmp/fixture/lake"}, "source": {"target": "/tmp/fixture/jobs.py:Sum", "params": {}, "options": {"concurrency": "1"}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false, "no_cache": false}');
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
INSERT INTO "tokens" VALUES('admin','1698c2e493fe4d0399382f5bd4d26efa7862a04d5587205595c4b43b1f5ab4d8','admin','serve',1.79888630716134166717e+09,NULL,'example:/tmp/fixture/home',NULL,'{"7d74b76a82526f0e example:/tmp/fixture/home": 1798886347.2270074}');
CREATE TABLE watches (
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	of_run BOOLEAN NOT NULL, 
	of_actions BOOLEAN NOT NULL, lineage TEXT, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "watches" VALUES('0000005-270102103833712-rayflow-W','0000004-270102103833630-rayflow-C','{}',0,0,NULL);
INSERT INTO "watches" VALUES('0000008-270102103835334-rayflow-W','0000006-270102103834671-rayflow-C','{}',0,0,NULL);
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
