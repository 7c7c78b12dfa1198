PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO alembic_version VALUES('0004');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO counters VALUES('serial',3);
INSERT INTO counters VALUES('store',4528890054795010644);
INSERT INTO counters VALUES('storage',1);
CREATE TABLE owners (
	id TEXT NOT NULL, 
	machine TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	is_runner BOOLEAN NOT NULL, 
	born DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO owners VALUES('9987e36010e9e3a6','example pid:[4026531836]',2303,1,3835.2799999713897704,0.0);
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
INSERT INTO runs VALUES('0000001-261231224123164-rayflow-W',1,'export','tester','0000001-261231224123164-rayflow-W','KILLED',1798756883.1644701957,1798756882.0,0,1,0,NULL,'1a0e87bf7710ca00',1798756886.6531634331,NULL,'{"status": "KILLED", "verdict": "KILLED", "error": "sh exited with status 1: tee: '''': No such file or directory", "result": null, "started_at": 1798756886.107302, "ended_at": 1798756886.6531634}');
INSERT INTO runs VALUES('0000002-261231224127703-rayflow-W',2,'pages','tester','0000002-261231224127703-rayflow-W','FAILED',1798756887.7033700943,1798756887.0,0,1,0,NULL,'a15a8edfb15465ae',1798756891.9284236431,NULL,'{"status": "FAILED", "verdict": "FAILED", "error": "check: AssertionError", "result": null, "started_at": 1798756890.7412221, "ended_at": 1798756891.9284236}');
INSERT INTO runs VALUES('0000003-261231224133240-rayflow-W',3,'Scan','tester','0000003-261231224133240-rayflow-W','FAILED',1798756893.2402079105,1798756892.0,0,1,0,NULL,'9987e36010e9e3a6',1798756897.4824514389,NULL,'{"status": "FAILED", "verdict": "FAILED", "error": "Scan: 1 of 2 subtasks failed, such as subtask 1 (page xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx): Scan-3Fs6-Kz1v-Md8w", "result": "[''Scan-3Fs6-Kz1v-Md8w'', '''']", "started_at": 1798756896.3522086, "ended_at": 1798756897.4824514}');
CREATE TABLE specs (
	run_id TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO specs VALUES('0000001-261231224123164-rayflow-W','{"workflow": {"name": "export", "start": "login", "nodes": {"login": {"name": "login", "body": {"tag": "shell", "text": "\n      \n      \n      \n      \n      \n      \n      \n    ", "attributes": {}, "children": [{"tag": "exec", "text": "sh", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "-c", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "argument", "text": "echo \"signing in with $PGPASSWORD $1\" >&2; echo Capt-9Lw3-Hd6n-Yb1r | sed s/^/access_token=/", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}, {"tag": "argument", "text": "sh", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 8}, {"tag": "argument", "text": "${wf:conf(''db.password'')}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 9}, {"tag": "env-var", "text": "PGPASSWORD=Xml-5Tg2-Rk8p-Wc3s", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 10}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 11}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "load", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "load": {"name": "load", "body": {"tag": "shell", "text": "\n      \n      \n      \n      \n      \n      \n    ", "attributes": {}, "children": [{"tag": "exec", "text": "sh", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 18}, {"tag": "argument", "text": "-c", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, {"tag": "argument", "text": "echo \"$1 $2\" | tee \"$NOTES\"", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "sh", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}, {"tag": "argument", "text": "${wf:actionData(''login'')[''access_token'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 22}, {"tag": "argument", "text": "${wf:conf(''db.password'')}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 23}], "namespace": "uri:oozie:shell-action:1.0", "line": 17}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "${wf:errorMessage(wf:lastErrorNode())}", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null}, "params": {"user.name": "tester", "db.password": "Prop-4Jq8-Vt2m-Zx7c", "oozie.wf.application.path": "file:///tmp/fixture/export"}, "code": {"snapshot": "e59b07f6746b6370bfb8f178d71f60cd", "uri": "file:///tmp/fixture/export", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 22:41:22+00:00", "data_time": "2026-12-31 22:41:22+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/export", "params": {}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
INSERT INTO specs VALUES('0000002-261231224127703-rayflow-W','{"workflow": {"name": "pages", "start": "fetch", "nodes": {"fetch": {"name": "fetch", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "jobs.py:pages", "module": "jobs", "reads": "", "fit": "f9c96d4c94942fe713f0337b9843a318", "options": "{\"tolerance\": 1}", "items": "13f0337b9843a318"}, "children": [{"tag": "call", "text": "CoAFlRcAAAAAAAAAjARqb2JzlIwFZmV0Y2iUk5ROfZSHlC4=", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "items", "text": "CoAFlboBAAAAAAAAXZQojARqb2JzlIwEUGFnZZSTlCmBlE59lCiMB3BhZGRpbmeUWCwBAAB4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHiUjAZudW1iZXKUSwCMCHBhc3N3b3JklIwTRmxvdy03TmM0LVFhOWUtQnUyaJR1hpRiaAMpgZROfZQoaAZoB2gISwFoCWgKdYaUYmgDKYGUTn2UKGgGaAdoCEsCaAloCnWGlGJlLg==", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "check", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "check": {"name": "check", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:pages", "module": "jobs", "reads": "", "fit": "98301cfe2fbd9612"}, "children": [{"tag": "call", "text": "", "attributes": {"file": ".call-dee6711e1f5c6d68"}, "children": [], "namespace": "", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:pages", "module": "jobs", "reads": "check", "fit": "9ace06579293e1a4"}, "children": [{"tag": "call", "text": "CoAFlTwAAAAAAAAAjBlyYXlmbG93LmF1dGhvcmluZy5wYXJjZWxzlIwEbGlua5STlIwGb3V0cHV0lIwFY2hlY2uUKYeUUpQu", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "pages.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "pages.end": {"name": "pages.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null}, "params": {"db_password": "Flow-7Nc4-Qa9e-Bu2h"}, "code": {"snapshot": "155a135796858828a7a4b1edbe32e249", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 22:41:27+00:00", "data_time": "2026-12-31 22:41:27+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:pages", "params": {"db_password": "Flow-7Nc4-Qa9e-Bu2h"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
INSERT INTO specs VALUES('0000003-261231224133240-rayflow-W','{"workflow": {"name": "Scan", "start": "Scan", "nodes": {"Scan": {"name": "Scan", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Scan", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Scan.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Scan.end": {"name": "Scan.end", "type": "end"}}, "result_of": "Scan", "sla": null, "on_failure": null}, "params": {"api_key": "Scan-3Fs6-Kz1v-Md8w"}, "code": {"snapshot": "6be995f05039cd258959878790dc7819", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 22:41:32+00:00", "data_time": "2026-12-31 22:41:32+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:Scan", "params": {"api_key": "Scan-3Fs6-Kz1v-Md8w"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0}');
CREATE TABLE nodes (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO nodes VALUES('0000001-261231224123164-rayflow-W','login','{"name": "login", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798756886.415693, "attempt_started_at": 1798756886.415693, "ended_at": 1798756886.5981379, "host": "example", "handed_to": null, "transition": "load", "data": {"access_token": "Capt-9Lw3-Hd6n-Yb1r"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO nodes VALUES('0000001-261231224123164-rayflow-W','load','{"name": "load", "kind": "shell", "status": "ERROR", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798756886.6036544, "attempt_started_at": 1798756886.6036544, "ended_at": 1798756886.6340477, "host": "example", "handed_to": null, "transition": "fail", "data": {}, "result": null, "error_code": "1", "error": "sh exited with status 1: tee: '''': No such file or directory", "external_id": null, "external_status": "FAILED/KILLED", "counters": {}}');
INSERT INTO nodes VALUES('0000001-261231224123164-rayflow-W','fail','{"name": "fail", "kind": "kill", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798756886.6496904, "attempt_started_at": 1798756886.6496904, "ended_at": 1798756886.6531634, "host": "example", "handed_to": null, "transition": null, "data": {}, "result": null, "error_code": "E0729", "error": "sh exited with status 1: tee: '''': No such file or directory", "external_id": null, "external_status": null, "counters": {}}');
INSERT INTO nodes VALUES('0000002-261231224127703-rayflow-W','fetch','{"name": "fetch", "kind": "map", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798756891.473006, "attempt_started_at": 1798756891.473006, "ended_at": 1798756891.9067354, "host": "example", "handed_to": null, "transition": "check", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO nodes VALUES('0000002-261231224127703-rayflow-W','check','{"name": "check", "kind": "step", "status": "ERROR", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798756891.91333, "attempt_started_at": 1798756891.91333, "ended_at": 1798756891.9284236, "host": "example", "handed_to": null, "transition": null, "data": {}, "result": {"traceback": "Traceback (most recent call last):\n  File \"jobs.py\", line 26, in check\n    assert \"NOTES\" in os.environ\n           ^^^^^^^^^^^^^^^^^^^^^\nAssertionError"}, "error_code": "AssertionError", "error": "AssertionError", "external_id": null, "external_status": "FAILED/KILLED", "counters": {}}');
INSERT INTO nodes VALUES('0000003-261231224133240-rayflow-W','Scan','{"name": "Scan", "kind": "processor", "status": "ERROR", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798756897.0822845, "attempt_started_at": 1798756897.0822845, "ended_at": 1798756897.4824514, "host": "example", "handed_to": null, "transition": null, "data": {}, "result": "[''Scan-3Fs6-Kz1v-Md8w'', '''']", "error_code": "JA018", "error": "1 of 2 subtasks failed, such as subtask 1 (page xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx): Scan-3Fs6-Kz1v-Md8w", "external_id": null, "external_status": "FAILED/KILLED", "counters": {}}');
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
CREATE TABLE fan_outs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	state TEXT NOT NULL, 
	running TEXT NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO fan_outs VALUES('0000002-261231224127703-rayflow-W','fetch','{"job": {"processor": "fetch", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 1, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000002-261231224127703-rayflow-W/fetch/894ee544"}, "round": 0, "counts": {"total": 3, "succeeded": 2, "failed": 1, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null}','{}');
INSERT INTO fan_outs VALUES('0000003-261231224133240-rayflow-W','Scan','{"job": {"processor": "jobs.py:Scan", "mode": "map", "params": {"api_key": "Scan-3Fs6-Kz1v-Md8w"}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000003-261231224133240-rayflow-W/Scan/53941ef7"}, "round": 0, "counts": {"total": 2, "succeeded": 1, "failed": 1, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null}','{}');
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
INSERT INTO chunks VALUES('0000002-261231224127703-rayflow-W','fetch','runs/0000002-261231224127703-rayflow-W/fetch/894ee544/payloads/e5931fcd05d445bb.parquet','{"key": "runs/0000002-261231224127703-rayflow-W/fetch/894ee544/payloads/e5931fcd05d445bb.parquet", "name": "fetch", "depth": 1, "size": 3, "pin": null, "first_id": 1}','[]','{"1": "eJxjAgAAAwAD"}');
INSERT INTO chunks VALUES('0000003-261231224133240-rayflow-W','Scan','runs/0000003-261231224133240-rayflow-W/Scan/53941ef7/payloads/116c34380860845d.parquet','{"key": "runs/0000003-261231224133240-rayflow-W/Scan/53941ef7/payloads/116c34380860845d.parquet", "name": "page", "depth": 1, "size": 2, "pin": null, "first_id": 1}','[]','{"1": "eJxjBAAAAgAC"}');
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
INSERT INTO segments VALUES('0000002-261231224127703-rayflow-W','fetch','runs/0000002-261231224127703-rayflow-W/fetch/894ee544/ledger/63ba8599246db66c.parquet',0,3,2,1,3);
INSERT INTO segments VALUES('0000003-261231224133240-rayflow-W','Scan','runs/0000003-261231224133240-rayflow-W/Scan/53941ef7/ledger/704d607601804042.parquet',0,2,1,1,2);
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
CREATE TABLE coordinators (
	id TEXT NOT NULL, 
	definition TEXT NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(id) REFERENCES schedules (id) ON DELETE CASCADE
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
CREATE TABLE duties (
	name TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE notices (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	uri TEXT NOT NULL, 
	created_at DOUBLE NOT NULL
);
CREATE TABLE watches (
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	of_run BOOLEAN NOT NULL, 
	of_actions BOOLEAN NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE changes (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	node TEXT NOT NULL, 
	status TEXT NOT NULL
);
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
CREATE TABLE apps (
	name TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	PRIMARY KEY (name)
);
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
CREATE TABLE request_keys (
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	PRIMARY KEY (scope, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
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
CREATE TABLE gateways (
	url TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (url)
);
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	user TEXT NOT NULL, 
	verb TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	created_at DOUBLE NOT NULL
);
DELETE FROM sqlite_sequence;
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
COMMIT;
