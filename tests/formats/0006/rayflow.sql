BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0006');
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
INSERT INTO "app_versions" VALUES('nightly',1,'{"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "target": "workflow.xml", "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "options": {}, "uri": "file:///tmp/fixture/greeting", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}}','{"kind": "workflow", "name": "greeting", "entry": "workflow.xml", "folder": "", "parameters": [], "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC"}}','admin',1.79875797393444609639e+09,'{"params": {"who": "night"}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {"cron": "30 2 * * *", "tz": "Europe/Berlin", "start": "2021-01-01", "catch_up": "latest"}, "declares": []}');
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
INSERT INTO "audit" VALUES(1,'serve','create-token','admin',1.79875796615028214452e+09);
INSERT INTO "audit" VALUES(2,'admin','set secret','greeting',1.79875797300004863742e+09);
INSERT INTO "audit" VALUES(3,'admin','deploy 1','nightly',1.79875797395490479467e+09);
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
INSERT INTO "chunks" VALUES('0000006-261231225934902-rayflow-W','Sum','runs/0000006-261231225934902-rayflow-W/Sum/72ffcbb1/payloads/f63484a436bda430-de6279aa.parquet','{"key": "runs/0000006-261231225934902-rayflow-W/Sum/72ffcbb1/payloads/f63484a436bda430-de6279aa.parquet", "name": "number", "depth": 1, "size": 200, "pin": null, "first_id": 1}','[[{"attempts": 0, "retries": 0, "losses": 0, "not_before": 0.0, "verdict": null}, "eJxjYECAD/+RAABZ+wzl"]]','{}');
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
INSERT INTO "coordinators" VALUES('0000004-261231225933944-rayflow-C','{"name": "greeting", "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC"}, "properties": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": false}');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('serial',6);
INSERT INTO "counters" VALUES('store',3639003096636308073);
INSERT INTO "counters" VALUES('storage',1);
CREATE TABLE data_keys (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	encrypted TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "data_keys" VALUES(1,'c07526b19b4ac79d','aes-gcm:c6332969a6883b48:imp72m0hXGMlSkcMmXubmcDAA6IeVQm65SwJpUsJ5Z3rA5W4RM/2SK0PUJPAi2AE8UWMjPVYFlmrVJDDw5k016fm+WVSFkXa+jGcbquIka0e2LGZ0u4dplPH0xtdr5TR');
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
INSERT INTO "duties" VALUES('timekeeping','73a1872b55ecf436');
CREATE TABLE fan_outs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	state TEXT NOT NULL, 
	running TEXT NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "fan_outs" VALUES('0000002-261231225931332-rayflow-W','square','{"job": {"processor": "square", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000002-261231225931332-rayflow-W/square/6dd82b57"}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null}','{}');
INSERT INTO "fan_outs" VALUES('0000003-261231225933274-rayflow-W','sign_in','aes-gcm:c07526b19b4ac79d:B9Q+sajoCvd8SZm6TQ5rGt7iZw8LrgFU2651m+7NhwItwUEeBbCLz9Nxa7x3L9gelYTtX4VW0xXuF3iGfz9h5cmUhEgDwfbKy1XmhhFIrQV8WfFSZ0//x8O96+oGPQRNL0r94vSHe88+kUg+jsECaOXoYJPDnJoVRYfG8pso/FAxwOUtwrxKh1no3Jla7mWzAkETt1MQX9ymaL6JTxV+h5+wm0AYhhFBbd4M/O5+CxHtMTSDIskZAkaLUNpjz38kluFdvOKrwDWAexXraVFY1xO3DuaEyni0qYiaCv53oI8dUK/ifxwQ0KOiw30RqTCskt/H2uJ5SEzZ0h/ENSl/HEgdMJqlYxVJlfnxI5Ol02B7Sktl7H+eiBSlkUuqdU4llW8DMPOGPGUxtBcPXBo83wjvVuwI9zk8bLeS18EVhg+u2KW/6LDEEExSNJpk9sD78paN1tRiokyER81adz3gYSc0XPyjt8Ud3X4i8zXwt1Y5YsIMzTehNFBW2ZZYBTXvNMEX5f0X96iAnDx7ISeB17uB8ZdIjKT2vC2jJoLhVzLFIo5aa5h/cufHMTibKEPc6QBSnbdl6XfQQzcm/+sMPiXHYEeBOas9SUeqy6/Xrmjln8UStV6732aVpziswR1nfMBmSUBcTs6kWPe+5ZSGLzA08gENEG2Sht6GG+T/XqMgrpmnAP2UUG5i1k7GQ3WkcYmkOgyXW517gtqfX+49gvSY2zgHBDhoMhCk7r2C6AmPHa77fSJJhRKJgA34Ox8ILa9wtqo=','{}');
INSERT INTO "fan_outs" VALUES('0000006-261231225934902-rayflow-W','Sum','{"job": {"processor": "jobs.py:Sum", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": 1, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000006-261231225934902-rayflow-W/Sum/72ffcbb1"}, "round": 0, "counts": {"total": 200, "succeeded": 100, "failed": 0, "killed": 0, "running": 1}, "root_result": null, "root_error": null, "refusal": null}','{"101": ["1ec66aa366cc4eb4cc8eddf28a8501c6ca56fb49644b0a56e3457467", "example", 1798757975.222169]}');
CREATE TABLE gateways (
	url TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (url)
);
INSERT INTO "gateways" VALUES('http://127.0.0.1:43615',1.79875796615363931657e+09);
CREATE TABLE named_secrets (
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	user TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "named_secrets" VALUES('greeting','variable','aes-gcm:c07526b19b4ac79d:wOqPXyBEP3xqAMDRVKSnxw/QKv/0dwo00iYezNkgVcgBQ+jGe7AF4vBZXKKKNOYPNfMmdLFalIWog1H8S2KgplXt/sMa6jQvF50DYQkcYeNFZ3zue4XLXlLz3w==','admin',1.79875797299817395211e+09);
CREATE TABLE nodes (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "nodes" VALUES('0000001-261231225927545-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757970.6237135, "attempt_started_at": 1798757970.6237135, "ended_at": 1798757970.7150145, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "Zo\u00eb"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000001-261231225927545-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757970.7211025, "attempt_started_at": 1798757970.7211025, "ended_at": 1798757970.7982345, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}}');
INSERT INTO "nodes" VALUES('0000001-261231225927545-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757970.8126545, "attempt_started_at": 1798757970.8126545, "ended_at": 1798757970.8730383, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-261231225931332-rayflow-W','square','{"name": "square", "kind": "map", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757972.3510163, "attempt_started_at": 1798757972.3510163, "ended_at": 1798757972.5149019, "host": "example", "handed_to": null, "transition": "tabulate", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-261231225931332-rayflow-W','tabulate','{"name": "tabulate", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757972.5211446, "attempt_started_at": 1798757972.5211446, "ended_at": 1798757972.720264, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-261231225931332-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757972.726149, "attempt_started_at": 1798757972.726149, "ended_at": 1798757972.7309232, "host": "example", "handed_to": null, "transition": "squares.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000003-261231225933274-rayflow-W','sign_in','aes-gcm:c07526b19b4ac79d:qhd5uXAqkgzDVRcfbkEmE3uG7uEr0rS0/DQ8BpGy/IK+AtqqR/cKZY9TTzcE9f54Z4LzUqs4qpTvoknQdR3+bP61sIO4K/0nrzK5LgbpLg8P11cpg7AtCZ9W8Rz/Kaed6DLN9PZ8FRF+RDumFboJ67lxC3p6L+XaEQYT/xdxaIfJ+PtB9+0/eDO/iEPRicfIyBXq69clOR2+QiJz/osmBDgeRJd/HqdvfmlVeFbZv8xaI62PS5gkacd14aGSwlxIkGGIe2toFxPXJS2dcft8RcBJLVUzwGo59gFE7v9qL/nwvBtM8WKeYF54aCA4YiUiLtk9OGDsaFo2q+BsCluzgc1qRCqSF2nJEaNQgCHQvQ+3NHRG8vFhEqO0GNhkg7FFeapkb99yyF7up8VBJjR1C8ONLM7XXdTl0LFep/X7v4Y6ELaVp/hFlMtYfN6iORnAuJ9y9gcjBgLNGhRVzxyTcnHZozf7bVOu3BMgt4XWHm/IOw9eTalpp5Sy4Vh4DFt5xN4rZEUv1pEcn21r+U0FlIna2MY6bj6GQ1k5VjpiMCdSpQspoqBOSE+U85xts8XHcZA4eFyoN74Lk1sdeu2QOjenonI0f63LUJpffP2uXeWZxT4/MKj5mDQrYaOlQugcUbXJS+P1VBQmaGY8n/szBeGt');
INSERT INTO "nodes" VALUES('0000003-261231225933274-rayflow-W','return','aes-gcm:c07526b19b4ac79d:bBeVmbtWd2tT5E+wET7BNbhy1h1rGof1P+Ke03RvrKjz0uf7fz8I8qc7tYKHJdlTqePgLMocyQ/Kb9VEZKS877CkOx59ExjEJxp5elpIhufKgr9Qhp0C1atx1aDqU3twEhf9IqcuPw9Mt5baoz5fJYhKjjCfRVPeaulEPwiDmHBYODA5y5tcbKEh0gPbzkpa+g0OOjsQK5OA6OFi6o0WutqcYd1wFtdw72weWdGjv6iFCSK3eQltiVvA8JRq+DSM3C5BQW+k2jC7FVKyDKfNj5/PO8i+e6h8tE30nWhT7N9Ohvt2r7T7QrrQJvI7JgP7eOivW655ka1tbDfKc6sUI0XbygmZ8YIiUfUYutykZCJ0mYD864IAMY8dvPc3FKj85CrcQlF4mkdKsp7TVMH1Z3979eYuMIyTrjTZZYEmrWqYYnnP7LaP04wgwKmU8a0Rzra4WlzIG1uJ1Qs4iFjVBg2eucncMJ1qoRhUx4hZHyDLtOlOT+5mvgpDRg11CNuwv13+zPDqqen6mOZEebUJXbx7dCmRwr3mrGtsfSVtdIYjzxypA/RCyIhgndVWm2vUDM/si5wrx4wY712pRf9Ejw6nUSPO7ylqpZYTqiERzpabM+cbvQ/UvPbeq7WE4j68a7M3RF8IW7Pb822s/AU1Q5/JXW6FSDwcAXOUNUWLDyamHRMHDaD9u4j8OZiMtgUlKUFGr3fgerSv3cVODq9gkNrCgwOS6NoTXV1o8Cu0bWtO7h4rph8RLs5JW9D7ahoixyA0oRF2Z6gGhl7D7pg/o0Js4g6IKhKVsqHxV1bSMuXAvDGI8VLYxc7cwIHQBFbd1DpFP+XFCBXbk0qmyqnS1ZyqFHiyAEZFcwIbF0ZWb+WfLn4nX8qwrz9VuTIsuciCtITq+YFudVh6D+4bqgeiWoeqdBvMinYwrnORFO8Dq9In+uUZDVjHR2nWndJKl7ylkpShesxQ4QkB3snNhOnO+wh49AzvKJoy9hsxCyyHeQIK+I6uMj+ModdqDr6AVxH6mfGnSO8dBxgk9Dasl+o2G0G1OI7Kp1olsuknaALu79O4MFMtxRoUy4NZLwnJ4/fbZwOHu4TKiwLZCri+pOj7uDjVPFPmLpg0/UEFOk+hu7R/T1+XOPyMXT7R/arGa31sDe9Pf8/vf8zmdhkLQgo31/06tcC0YFcZnWSUy2PaswIz68W9YO9aHoZazWkqqzj9uJRsBAt0J9QWVpLqhSrKFL+42KOt7/fHaG9abzdOyd3J2WdsuiDtE1ySBFI7t9N5hrTG5C3hlxY9ajVg536+9b7XEdWKt4WWYI4pKhAeR/KuU41om+dMUazXi4w=');
INSERT INTO "nodes" VALUES('0000005-261231225934050-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757974.0826864, "attempt_started_at": 1798757974.0826864, "ended_at": 1798757974.1155472, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "night"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000005-261231225934050-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757974.1203344, "attempt_started_at": 1798757974.1203344, "ended_at": 1798757974.1240456, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}}');
INSERT INTO "nodes" VALUES('0000005-261231225934050-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757974.389478, "attempt_started_at": 1798757974.389478, "ended_at": 1798757974.5580244, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000006-261231225934902-rayflow-W','Sum','{"name": "Sum", "kind": "processor", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798757975.1119342, "attempt_started_at": 1798757975.1119342, "ended_at": null, "host": "example", "handed_to": "fan-out", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}}');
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
INSERT INTO "owners" VALUES('73a1872b55ecf436','example pid:[4026531836]',32413,0,4.90456999993324279773e+03,0.0);
INSERT INTO "owners" VALUES('eae90f2314073ddc','example pid:[4026531836]',32533,1,4.90932999992370605471e+03,0.0);
CREATE TABLE request_keys (
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run_id TEXT NOT NULL, digest TEXT, 
	PRIMARY KEY (scope, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "request_keys" VALUES('','b9970c342d7011b9d117991b5d1413c6','0000001-261231225927545-rayflow-W','caafad8c1d4ac70f1ec4fe0f169102a024b2cbd210a5bff3149ea32b683e1a8e');
INSERT INTO "request_keys" VALUES('','7a7a6805aca2cae74ca6a1401a8e5fe0','0000002-261231225931332-rayflow-W','9b98483513a2f3a8c7ae11ca08e6f85ea2e5b08fc5f1167f13331d2c4cad403e');
INSERT INTO "request_keys" VALUES('','f1b3f579e8435067e9e716d73b253b5f','0000003-261231225933274-rayflow-W','f2f0c80941e1efedddee1ea4067109cf545eec6b6d1a1f001ac27792589f52a5');
INSERT INTO "request_keys" VALUES('','af235c9f2685299ae8d2603f6d7ef86f','0000006-261231225934902-rayflow-W','4187ad250598ddd52f58e7ddaafe28fa8d0b94cc4e8554708874ce6f8aa28fdf');
CREATE TABLE run_secrets (
	root_id TEXT NOT NULL, 
	secrets TEXT NOT NULL, 
	PRIMARY KEY (root_id), 
	FOREIGN KEY(root_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_secrets" VALUES('0000003-261231225933274-rayflow-W','aes-gcm:c07526b19b4ac79d:0PU9LuXN7gihBUMlHftf7JjEu6rEi3hv35+SEO6xCHzYO+ID6WIc3DCvNhkjDSaspQPoi428aKESrB89gA0=');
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
INSERT INTO "runs" VALUES('0000001-261231225927545-rayflow-W',1,'greeting','admin','0000001-261231225927545-rayflow-W','SUCCEEDED',1.79875796754575490951e+09,1798757967.0,0,1,0,NULL,'eae90f2314073ddc',1.79875797087303829191e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798757970.3411908, "ended_at": 1798757970.8730383}');
INSERT INTO "runs" VALUES('0000002-261231225931332-rayflow-W',2,'squares','admin','0000002-261231225931332-rayflow-W','SUCCEEDED',1.79875797133225464813e+09,1798757971.0,0,1,0,NULL,'eae90f2314073ddc',1.79875797273092317583e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798757971.3709943, "ended_at": 1798757972.7309232}');
INSERT INTO "runs" VALUES('0000003-261231225933274-rayflow-W',3,'signed_in','admin','0000003-261231225933274-rayflow-W','SUCCEEDED',1.79875797327471590044e+09,1798757973.0,0,1,0,NULL,'eae90f2314073ddc',1.798757973579185009e+09,NULL,'aes-gcm:c07526b19b4ac79d:wpQILxHH6OtWpJVVJR8o1zxCrjI5P4FNs+Tc41xZYs3Ju9S5lxHhlId0P+2e4Gx6UFfTDQYNp4gy5UgkjN++fZnYxv8B92QGUx6HUCWHfZtNV8f1/YFjGOX2s+Unv/sWdiKRHHyyPGKjhDovqY5Rrd7KRc9oqvB782XCEEZBEg/gyzEnXsymqRpom5m64ILqsaG46TjDS6ntCHoP75DlRsjGGDjlb77MQUjD3eiHzApfF0KPCoj5nDmkYWkm8hvVNXW99nu/bId/b8JCTlk4idRSuL8dmikioIdpiNrqZFVRXjkffe1ytruxai1yiplapSW0TQYTBiPBa/nd6k1gLZ6NQye1m6PGHO2uXiCkX4i62CpAajsTYobkdxsV1rVtaG7O7R9XTuata9KA3GqedNaQwV9XBJvCrs5vOUxNhrdAnrlrI/18218hEV8JaTFwatF31ZWzR466oxy+N9ZFV31AHjDtm0Bw6czWrBsTXGyPSYulycK5hjGNzcQDLK0qDVUIBpjFm/QrTvgzc3RiIfunnh8GjKWyCq+BW3Qm6M+HOrOfO9YZKVcvjeHy03xi806IddaLfwV4byO7Ri/wg9N+xAIi/T3+CJQO1RZoSF1BECCC8g124J86i5b7kLbGmmBOKY3sMvLgZNwyx4l/p4xpCcNxZg1Jd04nvT5+ZPcQc4dJaE24Y+pJnRJ1vk+C9fiGxypVR1kvhwbEHNKfKe8XUCSIjvmm4YfedG2bCxGmA+agozaff1F9ZR1BK6NfqpkfN4R1JkFJZSxbV5LczGtgDZIxJhiRmAEXymtSSFe/Kdfo6d1fdYlCa9cTbVI8jYUDn71VAiEFBuYRoF8fg06nHWqmD7Hp3MroT/TmIoG+5Dc0AePyaweVpqgjt341xBbe');
INSERT INTO "runs" VALUES('0000004-261231225933944-rayflow-C',4,'nightly','admin','0000004-261231225933944-rayflow-C','RUNNING',1.79875797394454908372e+09,1798757973.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798757973.996619, "ended_at": null}');
INSERT INTO "runs" VALUES('0000005-261231225934050-rayflow-W',5,'nightly','admin','0000005-261231225934050-rayflow-W','SUCCEEDED',1.79875797405053901669e+09,1798680600.0,0,1,0,'0000004-261231225933944-rayflow-C','eae90f2314073ddc',1.79875797455802440647e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798757974.07814, "ended_at": 1798757974.5580244}');
INSERT INTO "runs" VALUES('0000006-261231225934902-rayflow-W',6,'Sum','admin','0000006-261231225934902-rayflow-W','RUNNING',1.79875797490222430223e+09,1798757974.0,0,1,0,NULL,'eae90f2314073ddc',NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798757974.9259367, "ended_at": null}');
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
INSERT INTO "schedules" VALUES('0000004-261231225933944-rayflow-C',0,0,'{"cursor": "2026-12-31 01:30:00.000001+00:00", "status": "RUNNING", "numbers": 2191, "tally": {"SKIPPED": 2190, "SUCCEEDED": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": true}','nightly',NULL,1798767000.0);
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
INSERT INTO "segments" VALUES('0000002-261231225931332-rayflow-W','square','runs/0000002-261231225931332-rayflow-W/square/6dd82b57/ledger/7a2236950f695c6e-a8de6af5.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000003-261231225933274-rayflow-W','sign_in','runs/0000003-261231225933274-rayflow-W/sign_in/a7d5c635/ledger/4467182c4ba36cac-d6b29752.parquet',0,1,1,1,1);
INSERT INTO "segments" VALUES('0000006-261231225934902-rayflow-W','Sum','runs/0000006-261231225934902-rayflow-W/Sum/72ffcbb1/ledger/554fe74979259b14-1149eff6.parquet',0,100,100,1,100);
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
INSERT INTO "slots" VALUES('0000004-261231225933944-rayflow-C',1,1609464600.0,'SKIPPED','ended','{"number": 1, "nominal_time": "2021-01-01 01:30:00+00:00", "status": "SKIPPED", "cause": "clock", "triggered": false, "since": null, "created_at": "2026-12-31 22:59:33.996619+00:00", "count": 2190, "last_time": "2026-12-30 01:30:00+00:00", "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "started_at": null, "ended_at": "2026-12-31 22:59:33.996619+00:00", "error": null}',NULL,1.79875797399661898614e+09);
INSERT INTO "slots" VALUES('0000004-261231225933944-rayflow-C',2191,1798680600.0,'SUCCEEDED','ended','{"number": 2191, "nominal_time": "2026-12-31 01:30:00+00:00", "status": "SUCCEEDED", "cause": "clock", "triggered": false, "since": "2026-12-31 22:59:33.996619+00:00", "created_at": "2026-12-31 22:59:33.996619+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000005-261231225934050-rayflow-W", "only_failed": false, "same_code": false, "started_at": "2026-12-31 22:59:33.996619+00:00", "ended_at": "2026-12-31 22:59:34.558024+00:00", "error": null}','0000005-261231225934050-rayflow-W',1.7987579745580239296e+09);
CREATE TABLE specs (
	run_id TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "specs" VALUES('0000001-261231225927545-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "Zo\u00eb"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 22:59:27+00:00", "data_time": "2026-12-31 22:59:27+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/greeting", "params": {"who": "Zo\u00eb"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null}');
INSERT INTO "specs" VALUES('0000002-261231225931332-rayflow-W','{"workflow": {"name": "squares", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRgAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUTn2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "tabulate", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "tabulate": {"name": "tabulate", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "bc03c446bc6d2306", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlVcAAAAAAAAAjARqb2JzlIwIdGFidWxhdGWUk5SMGXJheWZsb3cuYXV0aG9yaW5nLnBhcmNlbHOUjARsaW5rlJOUjAZvdXRwdXSUjAZzcXVhcmWUKYeUUpSFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:squares", "module": "jobs", "reads": "tabulate", "fit": "4a71ca1a907ddcc0", "classes": "a41f439bb14e218d"}, "children": [{"tag": "call", "text": "CoAFlVUAAAAAAAAAfZQojAVjb3VudJRLBIwFdGFibGWUjBlyYXlmbG93LmF1dGhvcmluZy5wYXJjZWxzlIwEbGlua5STlIwGb3V0cHV0lIwIdGFidWxhdGWUKYeUUpR1Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "squares.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "squares.end": {"name": "squares.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"count": 4}, "code": {"snapshot": "34ec618db22108c5e3fd0195710c09c3", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 22:59:31+00:00", "data_time": "2026-12-31 22:59:31+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:squares", "params": {"count": 4}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null}');
INSERT INTO "specs" VALUES('0000003-261231225933274-rayflow-W','aes-gcm:c07526b19b4ac79d:EbVT92+X4rr0dHUhFEiEJYe/F/UIwT1yImGQUaUCgRN4WiQjx2kTss5b5d5niUDjhQw7iCPqf31nyoap4/i9tBiLGOr8ar5pUm1E/d+/Nv+By9O7lzowpTCCeNX259RNSkpPeGTczcqmpEPS9tk8EqayslRFSjCNYIC1ylnYfMyVQc2D+RK4pj35Sjm8KXvSO3kkw6eQ3zqaqpWB0BXT5jVmjnDeeyv/5PZpGntJi6iypR+ezLSb749Av67BhLveYXNtVrJ1cBWMVWg7uCCszJLE2JWNL+zcayHpijjeSaaFHLDx8Ghfqc4FexoV44+JMGhC16Uf6JvY+oO07Rn5ZYDP/CIQtjJDvacsqKQoX3rzm/+J9Gd9WETgnE1/TLTwPjmnMNHTYMTpCbgmCmWY0WdoFXBA6ykIU+p3KSGWc6TDdX6BR9XWLW4kOEkCy2Bcxw0FilPylPBpxcnzH/FnZPUdLhBqcWoU+ZYWOuDKJXLZfEOMRQIFYqz+1hlvbNXdgyArqQ69WozoYpBvbSV+nxtroVXuw6bEr5MQ/ERcz1wisQSZVXYtIiwb1DSUAxY1MiVfamcaMFdnz71xfthyqmARsNQXPAGvZyqP2gfF//ke39mBAQXk7nOJkHM1GBZ1HhqM0ayd5yoe2gdCoR5FiTlWiktLsSsQdwiazlII5AGJ0JzLym5i8JzIVJNN+9Arb/p/46cyjgat7b+KJgC1Sq31faFtgBY7ginn2ZDfv8vVu6Wmtp5bPmR6UVUboKpkUluhWWfrN7AofikSujrXrSFItN74P47boID0UL+oKUzjXrCJSW2PplBMwEWEWj9Pef7Y+z+iftwk8jkKLi6xtnPAhybVQElKcch9lGpy1rVEqfemFH4Z7WXfiYJF2dD9DIo8YzQEJ1TbN4U0CeN0QUGppRSqq+9jeGp5agcK1rWe4pdGvlLdQE/zHhJDPv46NPt/0Nsg3Fh8ubVDDaDPW3cychhaZDHMLd+bnG64e5QUgwGmsk9e+phUZgojYRVlStbU752nm86c9wlW7daKaO5nht6rx0jm5d2c8AbVqKY3oBseWcum0kgSlOnyeyJOl3N0F19ugSE4GchjjpypeQa6xB/JwIIgRHaC+oqAwl3Y53RHJzEeuX/JjnTSf7PGl+yRSYT8QY+923QbAcxynV0V3ppsWVP5OeFimhG1PFoKZouBIrynWY68xFS1T1dmZQtExWhxYksnDEEHQQoEHMWGNU5A/nzOFJu3h5cWacpM9YEa3yv1388tNRGHdtaG0ujTNck4hKuxn/BfaCLiDCNHIllVUZ4yD1xGKFh/4VfOLCmPCGWjB+fN2FXBMsalX3FpSAiyr3zMqT3duFzQw5KayzepdtK0JKrkcrm4Q3ZFCy/s4jrphRQyAuAHnFWlSP05cvJruOETvP37VMUeK8RsCC/pDSk5Lgf+1AVDvKDUc2m9OD/EG8h5f4ygIQTAONfnLdLBN8UvLT4QLQsDz2Fhoi0x+x6Lj6XLcaeYy3VeYjFk9Mnzm6YxwHbiTGsxvp7pPJoH2sEfGEakdrcqyjRhfqR9105SFHhI9o8aSyhusXdWqIDIa1T4cVkQ5ojQrt+duV4vaYwg11l+hoCgI7ymwiucw+LeeQokoSFaMMh//24nhi0pzbCO6Ko7D2by3MWc9f4IgfyLoLmx1A808jF48FLr1Wm7n/dnauR5H+M2W2IALhs+vFjyua4A8hL4uTOVhAVo3XYuUaSiyr6iciTDcyu5suxgNmWr5lC537FykWr9ccnjUEHicfLsSvp8W2X4cXJy/aGgV68H3n219+C5HgCvpljxFE7bonCP13w/sW5Pb9og3n58HIBuxf9sG7ozfdQLQ46nIoNslZVFf9xvA/ssyYfkLSFYsVoCoRLqL+otqltvEevZ6NdDlqhp3biPb/SQh1b2Xj6ko7RwwBcMHzM+yKvBoUB7MTJMgJTLUqMyeBQmoV5lhKFyj1uKfoBZBhBMNw6PTtXfDHrnmVIY4URRLpqMmxlbnrk8CzvxKSZgfV78Q7b4za+TCBC6Y7GLILiJFxx0szDqZJv5OG3Hwp72zCXrOCUbkUsykHJ/QEiYA3FZBvmTovGx2wPnaDRFQvZLKTXflffQ6Ah6IyMB/W0BbYkN6UzEkF8kcm23vgxG7I0EWFd1NIX0JxAKizteMmNzVWXuQTHum0cWqvDD7CB+Cy4sbU+q1QrUG7uLB0bpzuvlrVdEKksEsmeE8UnL791bq9O7j7Vgyz205MFATE+uD0ohfA8pLKyhS/sdH0qb6+9ZHObiwDYEzh0uf4hLormqlv97GJjG2EGJxHe5E+BK4IkAdtdac7iLK6k6xi4fjP//u/QGMZ1TdSQe/JpsETWnEiSIU7TI2Jqd/SIPUzTunNsk0Zjwwc2W2rgkkWDnn0Kk0YJ+EkXs9NMZ3IB3n4iYKNHxPjfqz4V19+bP5Obhq/PYxSZbqiCR7cF7tOkGSIyxsvZ/0tV/6ljswIY+gYiK031NY84xvv7AhjhiugFCzx8v2RedWM7Dt3MrZT8vw8A/Hh0IRMpKHTb6/h2T/iIbLrf5ddn2ZHWDYDE6pfqqHS3ZaSGDfOvLo9ExyLmi/WVZDFpcMSN3qboZPW4EIMSYQ2cAoPPWAgnX1EuxkOTMouRjOVoQjTyXYzpaTp7jisHeq4pIZiYlMsnTHfEkr9n5MfHqFv1pf8vY7Rb9/XzfopkoDZg/ZcfglzAkv8sDICjXVDI7AK73gid6MWCQgk+sO49I+xP3yLly/OGfviN0jGcsAy0pHawgJ3Yq6XW+8LMOIA4n8TycNQKA0KHWlCFxeZ7kKhc1jqKe1r1ArIRphfmXx9K4NpdGxbTGoQWhO9DZRcWWEQSIDsnN3ZuIzdzPYKYr3HnengocRz01UuYoYGAv5fmUjqYY/w+yz54hEmCDSI+0R+pz2WbvFZ70SwyyIHT5zptwEHtzYQr++szK04/sa8vxi+jqWLRgod+A2dMSpw5QPRWcs8x/91J1ckHg6eMZeC7BLVE41HyC2sso8YYMsbsdenOBTUenDBNkX0EUeHnROlE0t8dg3s+IoPzUZt/aHFbSIOf7eVcVXb1LmTCIInrgKN7YQv1/6zF0hgfWFUfh3fkeczAszeHUY8cHtfLtDu6gKxw9WLiyCiTPD3ZH4pgRApgOvATOFcgVoGHvaVAgqtaVgpiKQKB6IHWbuewgdWc+DLDKsCECNRFaOGQW/U8gcSLDo69c8YOg8Uzg15NnVpqQd3xKLuD263YQYi7u5wf6E6xPKNhfUjtQpWNB/ytGtZP2u65o2WvzOeeFhOx3G9q6YNhGaMunnh7W9Djff1JBj/edCY7W0MZ5TfOpAAMo+iXtpZh+eiJx2iA1llWDRLYrh4boWVGWVt+bNRLo+UfvnpUrF6MCaAYEYC8zQGM2');
INSERT INTO "specs" VALUES('0000004-261231225933944-rayflow-C','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 22:59:33+00:00", "data_time": "2026-12-31 22:59:33+00:00", "mounts": {}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null}');
INSERT INTO "specs" VALUES('0000005-261231225934050-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 01:30:00+00:00", "data_time": "2026-12-31 01:30:00+00:00", "mounts": {}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null}');
INSERT INTO "specs" VALUES('0000006-261231225934902-rayflow-W','{"workflow": {"name": "Sum", "start": "Sum", "nodes": {"Sum": {"name": "Sum", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Sum", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "concurrency", "text": "1", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Sum.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Sum.end": {"name": "Sum.end", "type": "end"}}, "result_of": "Sum", "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {}, "code": {"snapshot": "34ec618db22108c5e3fd0195710c09c3", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2026-12-31 22:59:34+00:00", "data_time": "2026-12-31 22:59:34+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:Sum", "params": {}, "options": {"concurrency": "1"}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null}');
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
INSERT INTO "tokens" VALUES('admin','9b670953c34027e1f16d5f0206802bc0bdffa71cdcc3035de7a73a903f8ca6c0','admin','serve',1.79875796614987444881e+09,NULL,'example:/tmp/fixture/home',NULL,'{"e99fb6106ffd394d example:/tmp/fixture/home": 1798757996.1509917}');
CREATE TABLE watches (
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	of_run BOOLEAN NOT NULL, 
	of_actions BOOLEAN NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "watches" VALUES('0000005-261231225934050-rayflow-W','0000004-261231225933944-rayflow-C','{}',0,0);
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
INSERT INTO "sqlite_sequence" VALUES('audit',3);
INSERT INTO "sqlite_sequence" VALUES('changes',1);
COMMIT;
