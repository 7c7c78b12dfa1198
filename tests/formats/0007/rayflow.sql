BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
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
INSERT INTO "app_versions" VALUES('nightly',1,'{"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "target": "workflow.xml", "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "options": {}, "uri": "file:///tmp/fixture/greeting", "mounts": {}, "workdir": "/tmp/fixture", "runtime_env": {}, "graph": null, "fallback_mounts": {}, "properties": {}, "priority": null}','{"kind": "workflow", "name": "greeting", "entry": "workflow.xml", "folder": "", "parameters": [], "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC"}}','admin',1.79880020862349081041e+09,'{"params": {"who": "night"}, "options": {}, "mounts": {}, "fallback_mounts": {}, "runtime_env": {}, "timing": {"cron": "30 2 * * *", "tz": "Europe/Berlin", "start": "2021-01-01", "catch_up": "latest"}, "declares": [], "priority": null}');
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
INSERT INTO "audit" VALUES(1,'serve','create-token','admin',1.79880020184697437288e+09);
INSERT INTO "audit" VALUES(2,'admin','set secret','greeting',1.7988002078332920074e+09);
INSERT INTO "audit" VALUES(3,'admin','deploy 1','nightly',1.79880020864013624197e+09);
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
INSERT INTO "chunks" VALUES('0000006-270101104329481-rayflow-W','Sum','runs/0000006-270101104329481-rayflow-W/Sum/85718b56/payloads/50a92baa3c746cba-de6279aa.parquet','{"key": "runs/0000006-270101104329481-rayflow-W/Sum/85718b56/payloads/50a92baa3c746cba-de6279aa.parquet", "name": "number", "depth": 1, "size": 200, "pin": null, "first_id": 1}','[[{"attempts": 0, "retries": 0, "losses": 0, "not_before": 0.0, "verdict": null}, "eJxjYECAD/+RAABZ+wzl"]]','{}');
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
INSERT INTO "coordinators" VALUES('0000004-270101104328631-rayflow-C','{"name": "greeting", "schedule": {"timetable": {"expression": "30 2 * * *", "dialect": "unix", "zone": "Europe/Berlin", "type": "cron"}, "zone": "Europe/Berlin", "start": "2020-12-31 23:00:00+00:00", "end": null, "concurrency": 1, "order": "LAST_ONLY", "throttle": 12, "timeout": null, "data_offset": 0.0, "inputs": [], "logic": null, "outputs": [], "sla": null, "contacts": [], "processing_zone": "UTC"}, "properties": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "app_path": "", "configuration": {}, "sla": null, "literal": [], "traced": false}');
CREATE TABLE counters (
	name TEXT NOT NULL, 
	value BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "counters" VALUES('serial',6);
INSERT INTO "counters" VALUES('store',2567915651173190972);
INSERT INTO "counters" VALUES('storage',1);
CREATE TABLE data_keys (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	encrypted TEXT NOT NULL, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "data_keys" VALUES(1,'62426b7e2d981022','aes-gcm:801092572c942352:HgcLbSV4bYqXlA8tUh30konSrCWoHdwlTjzU23YEKf2cLyj2t7f+TruJJrez5VF2Zj50EV6yXEAM3nPgSTU+mr3mOOVqyRZHVcRyN91pUlAsC8kaQwkZrb5v7SxsX9nJ');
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
INSERT INTO "duties" VALUES('timekeeping','a48fe1111715f27a');
CREATE TABLE fan_outs (
	run_id TEXT NOT NULL, 
	node TEXT NOT NULL, 
	state TEXT NOT NULL, 
	running TEXT NOT NULL, 
	PRIMARY KEY (run_id, node), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "fan_outs" VALUES('0000002-270101104326440-rayflow-W','square','{"job": {"processor": "square", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": null, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000002-270101104326440-rayflow-W/square/34dc234e"}, "round": 0, "counts": {"total": 4, "succeeded": 4, "failed": 0, "killed": 0, "running": 0}, "root_result": null, "root_error": null, "refusal": null}','{}');
INSERT INTO "fan_outs" VALUES('0000003-270101104328028-rayflow-W','sign_in','aes-gcm:62426b7e2d981022:rcmRY+pVKkSXTF9c9Pi4G0Dl0tqsYUUSq65D4nYKIUq32Pf5ICaEpjriqqi+Nu3zgRpAKAEHcANBMovmgrzIq54/aXIltIuy5/5hN4xJqQYmLgtdodKzRKdTnHjWvntXgHTw9TjbEImsb1PnlO86Kn9XSenqQuCZNxRoVSSztqjmXdydUW+cz2GkX9kHAcyDAngYSPX0KsVWMVOdqMPphRYqCOLK+TVkr/UZK1Q0v84LGlPynyDTJlVL/WmBQppiPUPEWZ1jgGRebMfHMavT7P7tP1QQ+NKNKC872Rfobzagr5mt3zKG+uSX12Onc+jZIg0gXZ+ieR9DGUNuryeNkd12atzdHPlHJEwSAbqKI8Qshpo7h0GFKz9nVicyO6YvOrINrbGGilvL+sLMv8GibqtKL/izOtL2lYFa2aYAlelvVz4anV4DvmO9ShiSOHJ243+BVQLzAcATD+geKhaQKdhaOPLwvEdLAQlCyfEK8xbhFnOvn9cF7eILpAi608E2/555y8U+5Z7t5aTuNHHwG1QonV+5+xIfv1AU92pjbvBWVklNrOI+EVx0vdx98I8R5O7dh/wkCiiqQCs4Vx9iYLWCW0dNhevrgloQPFo+OaeMCJKtySD01/WbBQeO2j2ROa36t9bZ6ESAmKXcVeTvSEXtwLW6SuhZzS0CQqQQgfW/Ro6N4xp6XJCf226Emz4Iuv3aOYSSM/6BwR+502hVjzcuGyCXva1xz+rYb3nsm6qwRisuat/hJRWcgVfsyrEloP2TaNY=','{}');
INSERT INTO "fan_outs" VALUES('0000006-270101104329481-rayflow-W','Sum','{"job": {"processor": "jobs.py:Sum", "mode": "map", "params": {}, "options": {"mode": null, "shards": [], "concurrency": 1, "node_concurrency": null, "threads": 1, "rate": null, "retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "tolerance": {"count": 0, "share": 0.0}, "result_limit": 1000, "max_depth": 1000}, "folder": "runs/0000006-270101104329481-rayflow-W/Sum/85718b56"}, "round": 0, "counts": {"total": 200, "succeeded": 100, "failed": 0, "killed": 0, "running": 1}, "root_result": null, "root_error": null, "refusal": null}','{"101": ["851924b5b763281d8ed7149524e9bc4bbbdb891d01a59961f85b62a5", "example", 1798800209.7725601]}');
CREATE TABLE gateways (
	url TEXT NOT NULL, 
	started_at DOUBLE NOT NULL, 
	PRIMARY KEY (url)
);
INSERT INTO "gateways" VALUES('http://127.0.0.1:38503',1.79880020184927511212e+09);
CREATE TABLE named_secrets (
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	secret TEXT NOT NULL, 
	user TEXT NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "named_secrets" VALUES('greeting','variable','aes-gcm:62426b7e2d981022:jy73BRopLkSnLY2Hl1QQWjHXwUEHYjg5VGyqs5eBeVK0UgIdCk9YRk+L7WhyIOXN0Movhvl+Rdmo/4bbz6J2+YmMNyeUbo90CFb9knIk865nXR47xvAoGxGh7A==','admin',1.79880020783135104178e+09);
CREATE TABLE nodes (
	run_id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (run_id, name), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "nodes" VALUES('0000001-270101104323111-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800205.8300529, "attempt_started_at": 1798800205.8300529, "ended_at": 1798800205.8912847, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "Zo\u00eb"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000001-270101104323111-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800205.897063, "attempt_started_at": 1798800205.897063, "ended_at": 1798800205.955819, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}}');
INSERT INTO "nodes" VALUES('0000001-270101104323111-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800205.9801438, "attempt_started_at": 1798800205.9801438, "ended_at": 1798800206.0583854, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-270101104326440-rayflow-W','square','{"name": "square", "kind": "map", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800207.2376158, "attempt_started_at": 1798800207.2376158, "ended_at": 1798800207.4652367, "host": "example", "handed_to": null, "transition": "tabulate", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-270101104326440-rayflow-W','tabulate','{"name": "tabulate", "kind": "step", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800207.4738595, "attempt_started_at": 1798800207.4738595, "ended_at": 1798800207.6629379, "host": "example", "handed_to": null, "transition": "return", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000002-270101104326440-rayflow-W','return','{"name": "return", "kind": "return", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800207.668261, "attempt_started_at": 1798800207.668261, "ended_at": 1798800207.672739, "host": "example", "handed_to": null, "transition": "squares.end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000003-270101104328028-rayflow-W','sign_in','aes-gcm:62426b7e2d981022:G4duI46z97j050QMn5NjfQMmiKm6y7hjWKY4GA6FXruHrAoRlc0vxf6Nh2Ss5EHKGtpW+7RzN1/wL1pgGqnRCxrsfBHejXhTIpsjX2ag/i1leRz9CYtNlhTiBZ9gpFZ8PxSVl/++HdW3+oG0Z+0MUOQes1B7Q8Xn7+tLSILjifmJB4VSys/CSwPLjwQ3pG6u4l0dRGFyw3i1+tnNPzj18MupFhzHk9xa6AVYiMOlwUHSNuD6SeTJ1r05d4QoM99h7AyIO736iVlAsbs/dbUIPAhQlradefJzI+Eq2ZwEr2y9/n67SqWhuklQ2wqkQ7u6Z6meMEhg5ws6pf/pSkAcspvZnn6yeJKOONPYSTcvnyag0XXPdWJHX78zGyzppv0vPHlXPchYpwtRD3xH9oQjGFvhji70ECrSTpGu1bUs+1SaJZQZ9ypdpqnFpILmhUgpMlUP0S385h3kuxhOFFnna9xDSNcfCYwQ4fUmrzI/wg/Yub4XH6Ncfvy7DN8AsZlhUPz4Re20/kg56AxJCl0wcRHtuj/OJb0cmj6x/8miEHP1BokcNnfwbW4GSK9wlPzwB8yLO/oMI0eCFy6fZphFYzp3di8LnOTkQdrHDyHGhiXH3X31lgBRVxJKQOe477lKrV19aEuFT33OCUbwUajoaN0=');
INSERT INTO "nodes" VALUES('0000003-270101104328028-rayflow-W','return','aes-gcm:62426b7e2d981022:jIB1llgY1E0V+RP2Ie55ThDv6J1sCjChqKMUVOe/3IGtqQxFEeGlvBOSPzc8/8DIpFy8um81rtYGTv7hkkWz2++fkTGpQsmxmcxHrgX8MTc7sD+E0g5xYvqdQqQbloOXuK4g7ZW38tPOorr9N2c081N/mLRo6+L4KjJtnGaGNR1UvVYNfWoavVqcfixAEpc41dFibTV+dGYS6esMv0kaUE8p4sojRBebi7nzY2E1+M9cv4HAuM4hKO6zvhWae6A5sHw6gV22NBpabc/d6P4/HuZgc3zBaHRPr1KMMnvBW9heXJGkDaOEibJgFjt90a0gH0ohDelWmvAiYJ+TrQX21VbuuwB1/jdm1g2LBm2WqVHeaOH9sN2pvc2QyFejS8+LIZ7GUqLrPi4mrbGwZ5Z2MNeUBP6VDDgwkXnIrE/+zlUkAiBYFGuzuuCgTbbmwa5o3gtqdpWgFxsYAf7nVjhNdcMyNW6BDe9fns1qM6ganWB7m2VpPeS6C49IJuLahDxas8ZVS75pJR3p9pKXYQ9NYrnaEFy/PPd4E9LH0HlIyrBxS58f8bS1rRPOdlPv+AALiLPvlGBgn4+VsVz8xGbC0tw/NDRhE+SBDM9yvVe/jjg89j9LXR5UF+A0g4a/fQQeseqpS8aHzlBnDxQvTeD/bsvgwsK7iOXPjQ4eitJ8oAVuSRX5sx7Rk9u8SeQNRyr2bdPZFECj2oAcrtbALMMBC3qpRVrE0dRMNXgmuQNI6Er0DcAfKEnPt+XOcEP4tglNyzKUh9xCWBZmrMQYZgdsq6v2nU9HJaEMfD5QsEOEqm2177JoFzfX3k61vMI3qBoIdDVEZJAcVx9ZmfOYF17CjkNmJrTjHOy8ohPY9h7bucOtsGQ/ed/CHC/u3mC2WCS8r84sKaz1cM7X2ky8ozOQRDgbexnm2QJUE1koMgvFG9Oks7MqViWNRHZi5DxT9vjPhvI9BBCaLa39acQ89AeKaSQtfFC+sG8JKvcN2LHTtsdgP6cdy2rua9njaPAV7L+hV7sXCBXn4Zl229be2MYviQUU1U2R6RMO9c6ZFVJdb9iF/cMxG996HNwsXpY869DxcpE6NHwaGncedbrcM0Ajb/vo9Oy5VJhqQmL3q9wZvmhlUewBNz8LDDbLYsfKK9UOcoNlVOkLmewb9ehhu4pBa5ExWPQae0Fhe5M4POuYQsW6cqk34Ya5lWkVLjTOTqmZldjn5nkZtDyAR80CpX4iAn760fuEOEzO23oxABRrIlMXLcS1lJdPTociQcZ/POEnGhFF9bNyJRa3Sfnmbk0zyNWH594hYCAW1N8qe2dR6BzzzRmYMeQ78Wx3Dr+6');
INSERT INTO "nodes" VALUES('0000005-270101104328724-rayflow-W','ask','{"name": "ask", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800208.7524285, "attempt_started_at": 1798800208.7524285, "ended_at": 1798800208.7853296, "host": "example", "handed_to": null, "transition": "is-known", "data": {"name": "night"}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000005-270101104328724-rayflow-W','is-known','{"name": "is-known", "kind": "decision", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800208.7911222, "attempt_started_at": 1798800208.7911222, "ended_at": 1798800208.803035, "host": "example", "handed_to": null, "transition": "greet", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "greet", "counters": {}}');
INSERT INTO "nodes" VALUES('0000005-270101104328724-rayflow-W','greet','{"name": "greet", "kind": "shell", "status": "OK", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800209.0779603, "attempt_started_at": 1798800209.0779603, "ended_at": 1798800209.2081566, "host": "example", "handed_to": null, "transition": "end", "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": "SUCCEEDED", "counters": {}}');
INSERT INTO "nodes" VALUES('0000006-270101104329481-rayflow-W','Sum','{"name": "Sum", "kind": "processor", "status": "RUNNING", "reached": true, "attempts": 1, "history": [], "retries": 0, "losses": 0, "interrupted": false, "retry_at": null, "started_at": 1798800209.6749918, "attempt_started_at": 1798800209.6749918, "ended_at": null, "host": "example", "handed_to": "fan-out", "transition": null, "data": {}, "result": null, "error_code": null, "error": null, "external_id": null, "external_status": null, "counters": {}}');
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
INSERT INTO "owners" VALUES('a48fe1111715f27a','example pid:[4026531836]',16607,0,3.88463000011444091804e+03,0.0);
INSERT INTO "owners" VALUES('2c482589ea573bca','example pid:[4026531836]',16728,1,3.88868000006675720208e+03,0.0);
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
CREATE TABLE request_keys (
	scope TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run_id TEXT NOT NULL, digest TEXT, 
	PRIMARY KEY (scope, "key"), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "request_keys" VALUES('','5771651d496f1f95f6137f4b7b9f3d86','0000001-270101104323111-rayflow-W','907aa4549a6b9ebaee2c1a634f69f33727ea27d4dd18cdcf57cce82c3d0f4b3d');
INSERT INTO "request_keys" VALUES('','d11fd1102fa0ab3c9c6bb11c195dc675','0000002-270101104326440-rayflow-W','28632e7b00bcb6781be1565a27a6e6276235020e237931753247e241ab58ee06');
INSERT INTO "request_keys" VALUES('','abc1c2a843bacfdba917d48c2b61e032','0000003-270101104328028-rayflow-W','318b19f5902bec33eabcc123f29d90b0cf3ffbf836122b403be1e0543f2f45d1');
INSERT INTO "request_keys" VALUES('','a8ecf45a0ebc8746599f0c30af7b7897','0000006-270101104329481-rayflow-W','29af759ed1a327aa4e2f39094ad7dd8cb97de40c5cfd1d32231d5e0b2911a467');
CREATE TABLE run_secrets (
	root_id TEXT NOT NULL, 
	secrets TEXT NOT NULL, 
	PRIMARY KEY (root_id), 
	FOREIGN KEY(root_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "run_secrets" VALUES('0000003-270101104328028-rayflow-W','aes-gcm:62426b7e2d981022:3k2ujQ582uMds5ZUyqSZIM2yFGKPH5mYECk0LES7kSRDdOb/gN4EwkX+DxCYVTxkqkAiH/gTdxBWEZkmlMU=');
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
INSERT INTO "runs" VALUES('0000001-270101104323111-rayflow-W',1,'greeting','admin','0000001-270101104323111-rayflow-W','SUCCEEDED',1.79880020311173486713e+09,1798800203.0,0,1,0,NULL,'2c482589ea573bca',1.79880020605838537211e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798800205.609308, "ended_at": 1798800206.0583854}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000002-270101104326440-rayflow-W',2,'squares','admin','0000002-270101104326440-rayflow-W','SUCCEEDED',1.79880020644082808493e+09,1798800206.0,0,1,0,NULL,'2c482589ea573bca',1.79880020767273902894e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798800206.482552, "ended_at": 1798800207.672739}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000003-270101104328028-rayflow-W',3,'signed_in','admin','0000003-270101104328028-rayflow-W','SUCCEEDED',1.79880020802904605861e+09,1798800207.0,0,1,0,NULL,'2c482589ea573bca',1.79880020838495135312e+09,NULL,'aes-gcm:62426b7e2d981022:p83/RpbHUZTtzjDIj7Ye6BgAa/4xT9SgqDk9emEiWyxy1n7ONPLJPJEhNfLunZsQiFYs1skCooGKtj/Jw48YJiVlJ9khH9+wPK0E45cmglngfhHDsAKMseozGeoxWM9sWk8/y7Uk7S0/R0QOl8sEcpu1OS7RSnyJv7l/tzwc/HULsJkl1K7J+MCeGyWQSS8oIXh22myu1FRvyesc8X57tE4UtwcCa1kV1OCTcWwBtzHlvx3ABh/jd+z61qWonoMgFeSSmaCview/3+cQ5r0BfW3aj+MJeVkqPSI7F7zHHrZESOJJFZMSdSC8wD39piKWEUMcMt4pY9mq73KfyLZ6wzOajwMR0Uttmoqj9takMiSDi+Q1EwKv3903jC6LtfSnUHiJ9Yr5jnMxcDZIsZtT33YzxhdTwJ0sHB6eibQWweM6HaMV8M1KTiLQ3J9cBtbifUpURTjAvLeev2iAcOD8cN13dkSw3z70APNXlhmOKAyYeM4j4/y2zihfSTwNKWp2G4C7AEbGGOlZ8HlhippJ+jZmyza02znDmA+mnTBvaQ5LmlDe2qynupFHRfNtitlfGwgZK2U9y/Wnni7NkUwQnMRpx19PaYE+P9w25EFTSez4iZuaLAnG6EZonyox81dZl8mq8bdQ0vy3FwRCD0JT9x6frFAvdVRbjNfnqIE3W39Qj4C+t6wyrIXI8Rb1Okr8issl+20Co6nJpFubA7WzYWi1n4vsBqPekZm4vcXzaj6u96v9+yhppN0R3Q/ih7wsbNhONwZ/0lbhyS+Wbwb7wVnYgYvXuD3IvnT4duwPWml1keEGAWX+UKKcrn2EBODHUIVFMTYPe+2o4KSuvl8OgLEEHTRs25e6aVd5ocpKt7NfQHu8awPZH+aHNL/Q2tPJfeO56w==',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000004-270101104328631-rayflow-C',4,'nightly','admin','0000004-270101104328631-rayflow-C','RUNNING',1.79880020863139653206e+09,1798800208.0,0,0,1,NULL,NULL,NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798800208.704474, "ended_at": null}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000005-270101104328724-rayflow-W',5,'nightly','admin','0000005-270101104328724-rayflow-W','SUCCEEDED',1.79880020872487783427e+09,1798767000.0,0,1,0,'0000004-270101104328631-rayflow-C','2c482589ea573bca',1.7988002092081565857e+09,NULL,'{"status": "SUCCEEDED", "verdict": "SUCCEEDED", "error": null, "result": null, "started_at": 1798800208.748102, "ended_at": 1798800209.2081566}',0,NULL,NULL);
INSERT INTO "runs" VALUES('0000006-270101104329481-rayflow-W',6,'Sum','admin','0000006-270101104329481-rayflow-W','RUNNING',1.79880020948130965228e+09,1798800209.0,0,1,0,NULL,'2c482589ea573bca',NULL,NULL,'{"status": "RUNNING", "verdict": null, "error": null, "result": null, "started_at": 1798800209.4993098, "ended_at": null}',0,NULL,NULL);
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
INSERT INTO "schedules" VALUES('0000004-270101104328631-rayflow-C',0,0,'{"cursor": "2027-01-01 01:30:00.000001+00:00", "status": "RUNNING", "numbers": 2192, "tally": {"SKIPPED": 2191, "SUCCEEDED": 1}, "held": false, "suspended": false, "killed": false, "pause_at": null, "kick_off": null, "forgotten": null, "clock_went_last": true}','nightly',NULL,1798853400.0);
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
INSERT INTO "segments" VALUES('0000002-270101104326440-rayflow-W','square','runs/0000002-270101104326440-rayflow-W/square/34dc234e/ledger/4b589da4b8cef8d6-86219b78.parquet',0,4,4,1,4);
INSERT INTO "segments" VALUES('0000003-270101104328028-rayflow-W','sign_in','runs/0000003-270101104328028-rayflow-W/sign_in/1bbb6cd0/ledger/ea045b2547c79205-bf033485.parquet',0,1,1,1,1);
INSERT INTO "segments" VALUES('0000006-270101104329481-rayflow-W','Sum','runs/0000006-270101104329481-rayflow-W/Sum/85718b56/ledger/39f90d035e996330-31c631c1.parquet',0,100,100,1,100);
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
INSERT INTO "slots" VALUES('0000004-270101104328631-rayflow-C',1,1609464600.0,'SKIPPED','ended','{"number": 1, "nominal_time": "2021-01-01 01:30:00+00:00", "status": "SKIPPED", "cause": "clock", "triggered": false, "since": null, "created_at": "2027-01-01 10:43:28.704474+00:00", "count": 2191, "last_time": "2026-12-31 01:30:00+00:00", "missing": [], "inputs": {}, "run_id": null, "only_failed": false, "same_code": false, "started_at": null, "ended_at": "2027-01-01 10:43:28.704474+00:00", "error": null, "priority": 0}',NULL,1.79880020870447397229e+09);
INSERT INTO "slots" VALUES('0000004-270101104328631-rayflow-C',2192,1798767000.0,'SUCCEEDED','ended','{"number": 2192, "nominal_time": "2027-01-01 01:30:00+00:00", "status": "SUCCEEDED", "cause": "clock", "triggered": false, "since": "2027-01-01 10:43:28.704474+00:00", "created_at": "2027-01-01 10:43:28.704474+00:00", "count": 1, "last_time": null, "missing": [], "inputs": {}, "run_id": "0000005-270101104328724-rayflow-W", "only_failed": false, "same_code": false, "started_at": "2027-01-01 10:43:28.704474+00:00", "ended_at": "2027-01-01 10:43:29.208157+00:00", "error": null, "priority": 0}','0000005-270101104328724-rayflow-W',1.79880020920815706254e+09);
CREATE TABLE specs (
	run_id TEXT NOT NULL, 
	spec TEXT NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "specs" VALUES('0000001-270101104323111-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "Zo\u00eb"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-01 10:43:23+00:00", "data_time": "2027-01-01 10:43:23+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/greeting", "params": {"who": "Zo\u00eb"}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false}');
INSERT INTO "specs" VALUES('0000002-270101104326440-rayflow-W','{"workflow": {"name": "squares", "start": "square", "nodes": {"square": {"name": "square", "body": {"tag": "map", "text": "", "attributes": {"does": "map", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "f9c96d4c94942fe74a04a08db91f7836", "classes": "5642ca3290c9c1154e31a39f602a7c02", "options": "{}", "items": "4a04a08db91f7836"}, "children": [{"tag": "call", "text": "CoAFlRgAAAAAAAAAjARqb2JzlIwGc3F1YXJllJOUTn2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}, {"tag": "items", "text": "CoAFlSAAAAAAAAAAjAhidWlsdGluc5SMBXJhbmdllJOUSwBLBEsBh5RSlC4=", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "tabulate", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "tabulate": {"name": "tabulate", "body": {"tag": "step", "text": "", "attributes": {"does": "step", "source": "jobs.py:squares", "module": "jobs", "reads": "", "fit": "bc03c446bc6d2306", "classes": "5642ca3290c9c115"}, "children": [{"tag": "call", "text": "CoAFlV0AAAAAAAAAjARqb2JzlIwIdGFidWxhdGWUk5SMH3JheWZsb3cuYXV0aG9yaW5nLnNlcmlhbGl6YXRpb26UjARsaW5rlJOUjAZvdXRwdXSUjAZzcXVhcmWUKYeUUpSFlH2Uh5Qu", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "return", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "return": {"name": "return", "body": {"tag": "return", "text": "", "attributes": {"does": "return", "source": "jobs.py:squares", "module": "jobs", "reads": "tabulate", "fit": "4a71ca1a907ddcc0", "classes": "a41f439bb14e218d"}, "children": [{"tag": "call", "text": "CoAFlVsAAAAAAAAAfZQojAVjb3VudJRLBIwFdGFibGWUjB9yYXlmbG93LmF1dGhvcmluZy5zZXJpYWxpemF0aW9ulIwEbGlua5STlIwGb3V0cHV0lIwIdGFidWxhdGWUKYeUUpR1Lg==", "attributes": {}, "children": [], "namespace": "rayflow:traced", "line": null}], "namespace": "rayflow:traced", "line": null}, "ok": "squares.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": false, "imports_code": true, "sla": null, "type": "action"}, "squares.end": {"name": "squares.end", "type": "end"}}, "result_of": "return", "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"count": 4}, "code": {"snapshot": "34ec618db22108c5e3fd0195710c09c3", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-01 10:43:26+00:00", "data_time": "2027-01-01 10:43:26+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:squares", "params": {"count": 4}, "options": {}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false}');
INSERT INTO "specs" VALUES('0000003-270101104328028-rayflow-W','aes-gcm:62426b7e2d981022:xQbJ0EwdxmO7CfnbkqhcCM0dWA2yNBOn5YkJJ4kUDKRzHef7mOvqoTkz+i8XWz7N1NIledfeJADhrB30O6hnmKudvELmiyUiOMDfJXGhVcgEKuCbUdyLXKPyRpolb1+3OdM+Nu5IIEKE1paMOSg7aSDYAis7SGuCP9XuRdvN85zpagjmDkO0yy52tW3zy1yPrQor9cJM3ti3Iz+DXL7QJ3hosOWWBkpYfVpYMMPJNtFo4KJhmMGXSn63Si5975hGaVabi7hCzM/AoH3xzmoIDl1YOiT9AoDsCZaKcOdflQhR4nLli44ecsDnmyB8WBav9rbjweMOSj9eboMOXLJebir9v2phNXsePtuqJKdZ+88tTiNK0XeTPivtO3NHYAksKnmkv1R2LcIjU1a8gOMED3acu7MM6ii6WQLRA294cA9yu3oi+uiPNfjF1P3EIJp5FECaclMHrl4W7zWI1b1P4VdHd4d2YRmuSN6G9/SJ9olFL1eo2IaTeGKloGlazcF8axvt714pLjA3WmRj+3vrwvtEnQGpqyqGpzQ+XYXeP8gnTpWSGnQifAb11BrZKhJbJykcX9d2IAg/90rk/gIU1Om1bE8EKlS0eRhWv33PQkmWP2fIrWaqycyMirkuoU0v09KCZyPf7siuGjtP5Zf23KWbRIsfrMBari3Io1t1Ba+3SWf87vPud/E6lGzKJ9YKAJR7JcDDpvpw9SwwinIqzhTYwPj8wo2mbqyl+NaoU/F8FbTNmV3xSVtWyH8lQwjFcNJkxNN8sPag/RjW6N1fbS1vuhcwDAvmyK0Wa9kLfV6Q+mxDvyG/zL5yCxgJZuBR9MbZN/JT/PYBG/vp36fbsiTLF6jWqP62sIUomDv8YlK91rNJvcgddomNP933b3RG6H/hDNeg6u3nRbX83dx8Bp0WBvDgMFxesamZJPnfoGENSM+8tQDHbBHCnluM60rnfOs9WJo825Xaw6/NVveVhfrvIsLK1KGo3CJH84x7mBNU8YaDhI1q2SKArXdk64ggGZX7KEavXgoPiMnW8/X2wz+3Fazq8qxbGdxCqGYTh5ASWUSEF5Cxk5tRaJgOOf0AjPiO+wJyBEFNfjoot8jKngDViyUm19R10vZ4uQx6UwQ/BVOMMO10LB7gL4sgqJC6wJuxwO6CYoGJHppcaunfD4gX6mC3GQssrSJOI6ot5oqnXeUKMVvbcg4puGljsgTPVViVH0Bt0yhJck0AoWe0wiaMQTXnLZ68rQohWcEyIMPZduR9n6XEegSBU1fhQER/5FVhvK6nLD/E2eVPGh+zr6EF1ueCcm88FhyRkmyu5frYRx0/ugqWMxoJws4O2WaWJKiuIFdgwfsOjP8I6loHgtMf/AUxSmrnsKu3U4DjqLhDCsJW5jDowQBUYJvuK4rD1LoxO8SmZRTkbs+j7nDC1IuTO6L7ilXmNcfFD51oXFJD3LIqssZvSOWDYtlRPyv36a2SG7yaA6Fog86Muuh7op5lLqfedZOTGrozYocwuozGmoOw6TTU7yR8XdgPX8vcmDdqfY/ZA3yFv7czCd9lEVx1r5rg4VQ37iqildW6duMIJ2/gmtiJGq8upn3Bv8GAZKkk2BbhYr04qiRl+xpCixML/oI2+ekP+p5u7OiMa2Lm2EpJBvARmFyCNcS8r0M3t1LfDJ2wkgfYOr4vT1vVNfPQksEYOTIkGSCC2UKHK8mQh0WoUgg7M+pJzWavZ2/xfhxqaXa2xMZ8rYwzpKzdSejJ8wLsloRmCjYXniZ3tlx/CIJscneAWcnR5OHsM7crdmcdGoUHvhkROaBnibU5ADQVIiiMSaZv7ssdl/oY75hb5CQdwjecCw+5YWI64SPda0qYAMIfVYs0PnLbNkhL65haUt4m51GaQEo6EMDoLVg0UB5jbNYxY+zXJ1hTu15CKpVQV4hbzcvXi+Ib7P/bd7n8cHkMom4I1Er3f/hu5oLcYgyZ9gz3YinEx5iztKCfkkAOslahWCX5a1g4XCWqReVBeHUi8z8o6xulfO8R6XFUihK6LW5OwpqPQX7YL7k9h0UvYlbEEebcW3uU0GfNLh9WRicaceTDzEpD7oOpljG5p03GZt5mbaOhpun73O3imnMc7QxRFYEveEzj7+Q51b19tfrRz8m6pkw4HY5nflLDRO1mS9FpWUfQz1gb9W5hmv56FJf1KoQkIi8mBOv+TOlB0u/r+6KNF+ndIXqjwkQn9JdcnFkd6k+Tf0gPDJUw850kazcmEBXHyImNZhMtxglqiEhEbkW1PR5H8U87eL3HAQ/Yv9GqvWdln25IkYoj4geL8F/A8I8hgwoIlk1+fmGs2yFvTCow35d7+V50lUt/XeVNE0fNez8wfVNmJqMNFjWUzfExI/kyQe90IIKHGoKVH4bUs5iN6LTbxlqJEbtcv64GMv+KaFlAG5x4dyafXzwkX8UQ4RyLBDVLlCIQ/R8umuxJMwgCjSd8icdp0YHpzg0Cnk2/iupHC7YPIeu6P197SwLlTDvvbqiX86ooP5ddhlkSxcI3Hq1lzRelvwL98rsgy60doglf98wkJNackXGVYFPuRE0Hx0rP3icxDSXi6ynql6ebEfNkWucc+Eh1jLHwyFLomGLoxXVtHlV7Pbcm1fH0Tc6+YIQ3uXdVowxL/hyDdXchM54hfn9A/Hf7s6gWfmRpDn8hR6A5UMVC8JhDSfuecUFuOqOop7D0r7cbd2v7lDYsaQ/sGWzngA1bflvMFnAhkaiG+IWXODZX9+ALva+LQbWbN4slozQvywna/1zxB0AIClnV8ZOql5ztKCCRoW1yMtR9cgSqH0AkwBb4tgivF7lZt1eKtHDebcmCtTHOHVmZbrsao7QF4awIZgypwaTi4ORLwuTPSA/0pWXZv4PVysfdSUVBbiQIRs48WJ7kvHPQpuBgJaRwVrvfYL060pPiBUhqjZ81/HPweG0sbGT6YrwK7qcbPuY9KinMn4ptALP8Rd4DmHu/9Ga4RmwdGVsji54EPFp2rJrXMY0HiVfOW31hfeZnityvrH/AwScKx3BR89U+aaY7ePfQvCNQoqIRP+v4c4J+Q4ZMcHQcAgOHgG3uMAnaAE5ZW3ObaQT49QG0BRc1n/INxA049LFIsWRU2bmQcTJAYDNXRa1T1q7DtC+rDIFgFd+XITJ7Uiq78O/CfMCMZQ0X4BgdfmWLCYI/E2f+XpqqXu44tzSaSr/fPXrqmqh1lawGWMa39tocUR5hjVfYU1bzzHNdY6J6sbyCs1C33Cc4DpuELN4wACCL0fdw+jwOk8OQvdGpnUjra1zHshANAQZdu+P3yggo2oTrpCPKClij1k3igECaxv/VrRdw8smZJ4wNJIADKZhYx1B9FTuprXwtu+/9KgN0Fhvn0lRhicmpduXCu5KMMUMd1mnd8/J/IKpUg6ZVRLikNNmK6zvNeJiSoz7cSeqvwDSO6k6zb4E5geRRD6EJkCS+fZKR8PtDUrp6eyxFvposFrmJmjfgh5L4bpoF6JGp16sSip+bgPD/rJJy+tWlcdGPYMbmRpL0/jrC7MYNvsk28d1pX++SBUYDZcp4/g07tInbMQLE');
INSERT INTO "specs" VALUES('0000004-270101104328631-rayflow-C','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-01 10:43:28+00:00", "data_time": "2027-01-01 10:43:28+00:00", "mounts": {}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false}');
INSERT INTO "specs" VALUES('0000005-270101104328724-rayflow-W','{"workflow": {"name": "greeting", "start": "ask", "nodes": {"ask": {"name": "ask", "body": {"tag": "shell", "text": "\n            \n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 5}, {"tag": "argument", "text": "name=${who}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 6}, {"tag": "capture-output", "text": "", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 7}], "namespace": "uri:oozie:shell-action:1.0", "line": 4}, "ok": "is-known", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "is-known": {"name": "is-known", "cases": [{"when": "${wf:actionData(''ask'')[''name''] ne ''''}", "to": "greet"}], "default": "fail", "chooser": null, "type": "decision"}, "greet": {"name": "greet", "body": {"tag": "shell", "text": "\n            \n            \n        ", "attributes": {}, "children": [{"tag": "exec", "text": "echo", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 20}, {"tag": "argument", "text": "Hello, ${wf:actionData(''ask'')[''name'']}", "attributes": {}, "children": [], "namespace": "uri:oozie:shell-action:1.0", "line": 21}], "namespace": "uri:oozie:shell-action:1.0", "line": 19}, "ok": "end", "error": "fail", "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 0.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": true, "waits": false, "imports_code": false, "sla": null, "type": "action"}, "fail": {"name": "fail", "message": "nobody to greet", "type": "kill"}, "end": {"name": "end", "type": "end"}}, "result_of": null, "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {"user.name": "tester", "oozie.wf.application.path": "file:///tmp/fixture/greeting", "who": "night"}, "code": {"snapshot": "cb49bc73a5a6992100ca3e8dea7c07d1", "uri": "file:///tmp/fixture/greeting", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-01 01:30:00+00:00", "data_time": "2027-01-01 01:30:00+00:00", "mounts": {}, "source": {"target": "nightly", "params": {}, "options": {}, "app": "nightly", "version": 1, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": "Europe/Berlin", "same_code": false, "triggered": null, "priority": 0, "is_backfill": false}');
INSERT INTO "specs" VALUES('0000006-270101104329481-rayflow-W','{"workflow": {"name": "Sum", "start": "Sum", "nodes": {"Sum": {"name": "Sum", "body": {"tag": "processor", "text": "", "attributes": {"params": "run"}, "children": [{"tag": "class", "text": "jobs.py:Sum", "attributes": {}, "children": [], "namespace": "", "line": null}, {"tag": "concurrency", "text": "1", "attributes": {}, "children": [], "namespace": "", "line": null}], "namespace": "", "line": null}, "ok": "Sum.end", "error": null, "policy": {"retry": {"times": 0, "delay": 0.0, "backoff": 1.0}, "timeout": null, "grace": 5.0, "placement": {"cpus": 1.0, "gpus": 0.0, "memory": 0, "resources": {}, "group": null}, "pool": null, "runtime_env": {}}, "templated": false, "waits": true, "imports_code": true, "sla": null, "type": "action"}, "Sum.end": {"name": "Sum.end", "type": "end"}}, "result_of": "Sum", "sla": null, "on_failure": null, "constants": {}, "secret_properties": []}, "params": {}, "code": {"snapshot": "34ec618db22108c5e3fd0195710c09c3", "uri": "file:///tmp/fixture", "folder": "", "runtime_env": {}}, "nominal_time": "2027-01-01 10:43:29+00:00", "data_time": "2027-01-01 10:43:29+00:00", "mounts": {}, "source": {"target": "/tmp/fixture/jobs.py:Sum", "params": {}, "options": {"concurrency": "1"}, "app": null, "version": null, "restricted": []}, "workdir": "/tmp/fixture", "depth": 0, "zone": null, "same_code": false, "triggered": null, "priority": 0, "is_backfill": false}');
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
INSERT INTO "tokens" VALUES('admin','083b1ceee6becd436aacac3d44e83dd70570940ee26ff6b71d5027d31d976af9','admin','serve',1.79880020184668731691e+09,NULL,'example:/tmp/fixture/home',NULL,'{"812d7d27abc9156e example:/tmp/fixture/home": 1798800231.8469884}');
CREATE TABLE watches (
	run_id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seen TEXT NOT NULL, 
	of_run BOOLEAN NOT NULL, 
	of_actions BOOLEAN NOT NULL, 
	PRIMARY KEY (run_id), 
	FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "watches" VALUES('0000005-270101104328724-rayflow-W','0000004-270101104328631-rayflow-C','{}',0,0);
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
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('audit',3);
INSERT INTO "sqlite_sequence" VALUES('changes',1);
COMMIT;
