BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0004');
CREATE TABLE app_versions (
	app TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	package TEXT NOT NULL, 
	manifest TEXT NOT NULL, 
	user TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	PRIMARY KEY (app, number), 
	FOREIGN KEY(app) REFERENCES apps (name) ON DELETE CASCADE
);
INSERT INTO "app_versions" VALUES('nightly',1,'{"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "target": "workflow.xml", "params": {"user.name": "tester", "who": "night", "oozie.wf.application.path": "file:///tmp/fixture/greeting"}, "options": {}, "uri": "file:///tmp/fixture/greeting", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null}','{"kind": "workflow", "name": "greeting", "entry": "workflow.xml", "folder": "", "parameters": [], "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": []}}','admin',1.79828713805283451083e+09);
CREATE TABLE apps (
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "apps" VALUES('nightly',1);
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	user TEXT NOT NULL, 
	verb TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created_at DOUBLE NOT NULL
);
INSERT INTO "audit" VALUES(1,'serve','create-token','admin',1.7982871250391414165e+09);
INSERT INTO "audit" VALUES(2,'admin','deploy 1','nightly',1.79828713808105039593e+09);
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
INSERT INTO "chunks" VALUES('0000005-261226121220425-rayflow-W','Sum','runs/0000005-261226121220425-rayflow-W/Sum/28e33df1/payloads/73182f2e5b5ee100.parquet','{"key": "runs/0000005-261226121220425-rayflow-W/Sum/28e33df1/payloads/73182f2e5b5ee100.parquet", "name": "number", "depth": 1, "size": 200, "pin": null, "first_id": 1}','[[{"attempts": 0, "retries": 0, "losses": 0, "not_before": 0.0, "verdict": null}, "eJxjYECAD/+RAABZ+wzl"]]','{}');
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
CREATE TABLE coordinators (
	id TEXT NOT NULL, 
	definition TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(id) REFERENCES schedules (id) ON DELETE CASCADE
);
INSERT INTO "coordinators" VALUES('0000003-261226121218069-rayflow-C','{"name": "greeting", "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": []}, "properties": {"user.name": "tester", "who": "night", "oozie.wf.application.path": "file:///tmp/fixture/greeting"}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": false}');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('serial',5);
INSERT INTO "counters" VALUES('store',2481090171404883468);
INSERT INTO "counters" VALUES('storage',1);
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
INSERT INTO "duties" VALUES('timekeeping','e6e25a1fd4ea2e2f');
CREATE TABLE fan_outs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	state TEXT NOT NULL, 
	running TEXT NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "fan_outs" VALUES('0000002-261226121213043-rayflow-W','square','{"job": {"processor": "square", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000002-261226121213043-rayflow-W/square/ba962f46"}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null}','{}');
INSERT INTO "fan_outs" VALUES('0000005-261226121220425-rayflow-W','Sum','{"job": {"processor": "jobs.py:Sum", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": 1, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000005-261226121220425-rayflow-W/Sum/28e33df1"}, "round": 0, "counts": {"total": 200, "succeeded": 100, "failed": 0, "killed": 0, "running": 1}, "root_result": null, "root_error": null, "refusal": null}','{"101": ["47d3611e56d1d7b447b9c9dd0cbe00ba88b96cdc38db9eba44bc845b", "example", 1798287141.5552442]}');
CREATE TABLE gateways (
	url TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (url)
);
INSERT INTO "gateways" VALUES('http://127.0.0.1:37115',1.79828713509368371967e+09);
CREATE TABLE nodes (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "nodes" VALUES('0000001-261226121206084-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287131.1506875, "attempt_started_at": 1798287131.1506875, "ended_at": 1798287131.3342648, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "Zo\u00eb"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000001-261226121206084-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287131.346495, "attempt_started_at": 1798287131.346495, "ended_at": 1798287131.491963, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000001-261226121206084-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287131.583098, "attempt_started_at": 1798287131.583098, "ended_at": 1798287131.8635807, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-261226121213043-rayflow-W','square','{"name": "square", "kind": "map", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287134.5819426, "attempt_started_at": 1798287134.5819426, "ended_at": 1798287135.3481402, "host": "example", "handed_to": null, "transition": "tabulate", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-261226121213043-rayflow-W','tabulate','{"name": "tabulate", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287135.3699596, "attempt_started_at": 1798287135.3699596, "ended_at": 1798287137.0925589, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-261226121213043-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287137.1065295, "attempt_started_at": 1798287137.1065295, "ended_at": 1798287137.1366036, "host": "example", "handed_to": null, "transition": "squares.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000004-261226121218190-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287138.252771, "attempt_started_at": 1798287138.252771, "ended_at": 1798287138.3344648, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "night"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000004-261226121218190-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287138.3466957, "attempt_started_at": 1798287138.3466957, "ended_at": 1798287138.3543653, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000004-261226121218190-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287138.9166393, "attempt_started_at": 1798287138.9166393, "ended_at": 1798287139.2908993, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000005-261226121220425-rayflow-W','Sum','{"name": "Sum", "kind": "processor", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798287140.457625, "attempt_started_at": 1798287140.457625, "ended_at": null, "host": "example", "handed_to": "fan-out", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}}');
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
INSERT INTO "owners" VALUES('e6e25a1fd4ea2e2f','example pid:[4026531836]',30070,0,8.75082999992370605488e+03,0.0);
INSERT INTO "owners" VALUES('99f0ad2256c2a35f','example pid:[4026531836]',30218,1,8.75599000000953674345e+03,0.0);
CREATE TABLE request_keys (
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	PRIMARY KEY (scope, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "request_keys" VALUES('','9b78b5aa3f5938b6a62dd9fba2f68d75','0000001-261226121206084-rayflow-W');
INSERT INTO "request_keys" VALUES('','af26b381c9fa9c00054ef1425bacb0ea','0000002-261226121213043-rayflow-W');
INSERT INTO "request_keys" VALUES('','7ded1da497b322dc8b70f40a81523bca','0000005-261226121220425-rayflow-W');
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
	state TEXT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (serial)
);
INSERT INTO "runs" VALUES('0000001-261226121206084-rayflow-W',1,'greeting','admin','0000001-261226121206084-rayflow-W','SUCCEEDED',1.79828712608781099316e+09,1798287125.0,0,1,0,NULL,'99f0ad2256c2a35f',1.79828713186358070375e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798287130.6066082, "ended_at": 1798287131.8635807}');
INSERT INTO "runs" VALUES('0000002-261226121213043-rayflow-W',2,'squares','admin','0000002-261226121213043-rayflow-W','SUCCEEDED',1.79828713304392361635e+09,1798287132.0,0,1,0,NULL,'99f0ad2256c2a35f',1.79828713713660359382e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798287133.1384637, "ended_at": 1798287137.1366036}');
INSERT INTO "runs" VALUES('0000003-261226121218069-rayflow-C',3,'nightly','admin','0000003-261226121218069-rayflow-C','RUNNING',1.79828713806947231295e+09,1798287138.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798287138.110024, "ended_at": null}');
INSERT INTO "runs" VALUES('0000004-261226121218190-rayflow-W',4,'nightly','admin','0000004-261226121218190-rayflow-W','SUCCEEDED',1.79828713819104647631e+09,1798248600.0,0,1,0,'0000003-261226121218069-rayflow-C','99f0ad2256c2a35f',1.79828713929089927673e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798287138.2419891, "ended_at": 1798287139.2908993}');
INSERT INTO "runs" VALUES('0000005-261226121220425-rayflow-W',5,'Sum','admin','0000005-261226121220425-rayflow-W','RUNNING',1.7982871404256436825e+09,1798287139.0,0,1,0,NULL,'99f0ad2256c2a35f',NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798287140.4476984, "ended_at": null}');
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
INSERT INTO "schedules" VALUES('0000003-261226121218069-rayflow-C',0,0,'{"cursor": "2026-12-26 01:30:00.000001+00:00", "status": "RUNNING", "numbers": 2186, "tally": {"SKIPPED": 2185, "SUCCEEDED": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null}','nightly',NULL,1798335000.0);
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
INSERT INTO "segments" VALUES('0000002-261226121213043-rayflow-W','square','runs/0000002-261226121213043-rayflow-W/square/ba962f46/ledger/c1eba788f5199bbe.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000005-261226121220425-rayflow-W','Sum','runs/0000005-261226121220425-rayflow-W/Sum/28e33df1/ledger/c9947bef0881cafe.parquet',0,1,1,1,1);
INSERT INTO "segments" VALUES('0000005-261226121220425-rayflow-W','Sum','runs/0000005-261226121220425-rayflow-W/Sum/28e33df1/ledger/be4a1e0793fc2293.parquet',0,99,99,2,100);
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
INSERT INTO "slots" VALUES('0000003-261226121218069-rayflow-C',1,1609464600.0,'SKIPPED','ended','{"number": 1, "nominal_time": "2021-01-01 01:30:00+00:00", "status": "SKIPPED", "cause": "clock", "triggered": false, "since": null, "created_at": "2026-12-26 12:12:18.110024+00:00", "count": 2185, "last_time": "2026-12-25 01:30:00+00:00", "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "started_at": null, "ended_at": "2026-12-26 12:12:18.110024+00:00", "error": null}',NULL,1.79828713811002397536e+09);
INSERT INTO "slots" VALUES('0000003-261226121218069-rayflow-C',2186,1798248600.0,'SUCCEEDED','ended','{"number": 2186, "nominal_time": "2026-12-26 01:30:00+00:00", "status": "SUCCEEDED", "cause": "clock", "triggered": false, "since": "2026-12-26 12:12:18.110024+00:00", "created_at": "2026-12-26 12:12:18.110024+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000004-261226121218190-rayflow-W", "only_failed": false, "started_at": "2026-12-26 12:12:18.110024+00:00", "ended_at": "2026-12-26 12:12:19.290899+00:00", "error": null}','0000004-261226121218190-rayflow-W',1.79828713929089903833e+09);
CREATE TABLE specs (
	run_id TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "specs" VALUES('0000001-261226121206084-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null}, "params": {"user.name": "tester", "who": "Zo\u00eb", "oozie.wf.application.path": "file:///tmp/fixture/greeting"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-26 12:12:05+00:00", "data_time": "2026-12-26 12:12:05+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/greeting", "params": {"who": "Zo\u00eb"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
INSERT INTO "specs" VALUES('0000002-261226121213043-rayflow-W','{"workflow": {"name": "squares", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRgAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUTn2Uh5Qu", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "tabulate", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "tabulate": {"name": "tabulate", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "bc03c446bc6d2306"}, "children": [{"tag": "call", "text": "CoAFlVcAAAAAAAAAjARqb2JzlIwIdGFidWxhdGWUk5SMGXJheWZsb3cuYXV0aG9yaW5nLnBhcmNlbHOUjARsaW5rlJOUjAZvdXRwdXSUjAZzcXVhcmWUKYeUUpSFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:squares", "module": "jobs", "reads": "tabulate", "fit": "4a71ca1a907ddcc0"}, "children": [{"tag": "call", "text": "CoAFlVUAAAAAAAAAfZQojAVjb3VudJRLBIwFdGFibGWUjBlyYXlmbG93LmF1dGhvcmluZy5wYXJjZWxzlIwEbGlua5STlIwGb3V0cHV0lIwIdGFidWxhdGWUKYeUUpR1Lg==", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "squares.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "squares.end": {"name": "squares.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null}, "params": {"count": 4}, "code": {"snapshot": "3b23d12e7bbfc53a59782f1eb3eb1c68", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-26 12:12:12+00:00", "data_time": "2026-12-26 12:12:12+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:squares", "params": {"count": 4}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
INSERT INTO "specs" VALUES('0000003-261226121218069-rayflow-C','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null}, "params": {"user.name": "tester", "who": "night", "oozie.wf.application.path": "file:///tmp/fixture/greeting"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-26 12:12:18+00:00", "data_time": "2026-12-26 12:12:18+00:00", "mounts": {}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
INSERT INTO "specs" VALUES('0000004-261226121218190-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null}, "params": {"user.name": "tester", "who": "night", "oozie.wf.application.path": "file:///tmp/fixture/greeting"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-26 01:30:00+00:00", "data_time": "2026-12-26 01:30:00+00:00", "mounts": {}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
INSERT INTO "specs" VALUES('0000005-261226121220425-rayflow-W','{"workflow": {"name": "Sum", "start": "Sum", "nodes": {"Sum": {"name": "Sum", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Sum", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "concurrency", "text": "1", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Sum.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Sum.end": {"name": "Sum.end", "type": "end"}}, "result_of": "Sum", "sla": null, "on_failure": null}, "params": {}, "code": {"snapshot": "3b23d12e7bbfc53a59782f1eb3eb1c68", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-26 12:12:19+00:00", "data_time": "2026-12-26 12:12:19+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:Sum", "params": {}, "options": {"concurrency": "1"}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_by TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	app TEXT, 
	origin TEXT, 
	revoked_at DOUBLE, 
	PRIMARY KEY (name), 
	UNIQUE (digest)
);
INSERT INTO "tokens" VALUES('admin','1b2d77982e859a6df417ece8365f982667d4cb4f59ef690760a2f5197fc5c3a2','admin','serve',1.79828712503875732427e+09,NULL,'example:/tmp/fixture/home',NULL);
CREATE TABLE watches (
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	of_run BOOLEAN NOT NULL, 
	of_actions BOOLEAN NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "watches" VALUES('0000004-261226121218190-rayflow-W','0000003-261226121218069-rayflow-C','{}',0,0);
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('audit',2);
INSERT INTO "sqlite_sequence" VALUES('changes',1);
COMMIT;
