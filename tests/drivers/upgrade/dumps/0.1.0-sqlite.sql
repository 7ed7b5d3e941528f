PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE queuety_attempts (
	id INTEGER NOT NULL, 
	job_id BIGINT NOT NULL, 
	number INTEGER NOT NULL, 
	started_at DOUBLE NOT NULL, 
	finished_at DOUBLE NOT NULL, 
	outcome TEXT NOT NULL, 
	worker TEXT, 
	error_class TEXT, 
	message TEXT, 
	traceback TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "queuety_attempts" VALUES(1,21,1,1.71724320137290906908e+09,1.71724320137341284753e+09,'failed','old-host:5185','Fail','It is doomed.','Traceback (most recent call last):
  File "jobs.py", line 146, in handle
    raise Fail("It is doomed.")
queuety_core.control.Fail: It is doomed.
');
INSERT INTO "queuety_attempts" VALUES(2,2,1,1.71724320139424085612e+09,1.7172432013944981098e+09,'error','old-host:5185','ValueError','It went wrong: é€😀','Traceback (most recent call last):
  File "jobs.py", line 43, in act
    raise ValueError("It went wrong: é€😀")
ValueError: It went wrong: é€😀
');
INSERT INTO "queuety_attempts" VALUES(3,2,2,1.71724320139744305617e+09,1.71724320139765715591e+09,'error','old-host:5185','ValueError','It went wrong: é€😀','Traceback (most recent call last):
  File "jobs.py", line 43, in act
    raise ValueError("It went wrong: é€😀")
ValueError: It went wrong: é€😀
');
INSERT INTO "queuety_attempts" VALUES(4,3,1,1.71724320140225768086e+09,1.71724320140247964858e+09,'error','old-host:5185','ValueError','It went wrong: é€😀','Traceback (most recent call last):
  File "jobs.py", line 43, in act
    raise ValueError("It went wrong: é€😀")
ValueError: It went wrong: é€😀
');
INSERT INTO "queuety_attempts" VALUES(5,4,1,1.7172432014090163707e+09,1.71724320141014337535e+09,'failed','old-host:5185','Fail','It cannot work.','Traceback (most recent call last):
  File "jobs.py", line 45, in act
    raise Fail("It cannot work.")
queuety_core.control.Fail: It cannot work.
');
INSERT INTO "queuety_attempts" VALUES(6,5,1,1.71724320141577482226e+09,1717243201.41727,'skipped','old-host:5185',NULL,'jobs.act: Not needed.',NULL);
INSERT INTO "queuety_attempts" VALUES(7,11,1,1.7172432014337427616e+09,1.71724320143441796298e+09,'error','old-host:5185','ConnectionError','No answer.','Traceback (most recent call last):
  File "jobs.py", line 61, in patient
    raise ConnectionError("No answer.")
ConnectionError: No answer.
');
INSERT INTO "queuety_attempts" VALUES(8,20,1,1.71724320144255542756e+09,1.7172432014426910877e+09,'failed','old-host:5185','Fail','It is doomed.','Traceback (most recent call last):
  File "jobs.py", line 146, in handle
    raise Fail("It is doomed.")
queuety_core.control.Fail: It is doomed.
');
INSERT INTO "queuety_attempts" VALUES(9,28,1,1.71724320145384764667e+09,1.7172432014540281296e+09,'failed','old-host:5185','Fail','It cannot work.','Traceback (most recent call last):
  File "jobs.py", line 45, in act
    raise Fail("It cannot work.")
queuety_core.control.Fail: It cannot work.
');
INSERT INTO "queuety_attempts" VALUES(10,43,1,1.71724320147773766524e+09,1.71724320147929811479e+09,'error','old-host:5185','ConnectionError','The supplier is down.','Traceback (most recent call last):
  File "__init__.py", line 76, in handle
    return next(job)
           ^^^^^^^^^
  File "descent.py", line 57, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "descent.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 196, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 175, in call_supplier
    raise ConnectionError("The supplier is down.")
ConnectionError: The supplier is down.
');
INSERT INTO "queuety_attempts" VALUES(11,44,1,1.71724320148090720179e+09,1.71724320148160290722e+09,'error','old-host:5185','ConnectionError','The supplier is down.','Traceback (most recent call last):
  File "__init__.py", line 76, in handle
    return next(job)
           ^^^^^^^^^
  File "descent.py", line 57, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "descent.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 196, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 175, in call_supplier
    raise ConnectionError("The supplier is down.")
ConnectionError: The supplier is down.
');
INSERT INTO "queuety_attempts" VALUES(12,62,1,1.71724320263994479178e+09,1.71724320264492321015e+09,'error','old-host:5185','ConnectionError','No answer.','Traceback (most recent call last):
  File "jobs.py", line 225, in pay
    step("request", request)
  File "steps.py", line 34, in step
    value = _not_awaitable(function(), f''The step "{name}"'')
                           ^^^^^^^^^^
  File "jobs.py", line 223, in request
    raise ConnectionError("No answer.")
ConnectionError: No answer.
');
CREATE TABLE queuety_cells (
	"key" TEXT NOT NULL, 
	expires_at DOUBLE, 
	value TEXT, 
	PRIMARY KEY ("key")
)
 WITHOUT ROWID

;
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000045',NULL,'{"seed":"14ba5c4665cf402b96688577323ea52d","entries":2,"undos_owed":1,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000046',NULL,'{"seed":"727d367fced54a17a029f3e11e75a8da","entries":2,"undos_owed":1,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000047',NULL,'{"seed":"fafdfa797e6f4bf0b4f0cce94cf7cee7","entries":2,"undos_owed":1,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000048',NULL,'{"seed":"0d7f1e2383244b98bdd7ddcb8cab057c","entries":2,"undos_owed":1,"retries":0,"stopped":true,"deleted":false,"undo_job":63,"undoing":true,"undo_misses":0}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000049',NULL,'{"seed":"8c2fca05d1674c94b81652e658aaad65","entries":2,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000061',NULL,'{"seed":"32d2fc6693c641e6806d7bfb04b20b05","entries":2,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000062',NULL,'{"seed":"73573df878a04db2bbe0c4b01dc0eca5","entries":0,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:45:step:charge',NULL,'{"number":1,"at":1717243201.4840474,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:45:value:charge',NULL,'{"charge":45,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:45:wait:approved',NULL,'{"number":2,"at":1717243201.4840255,"until":17485243201.484024,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:46:step:charge',NULL,'{"number":1,"at":1717243201.4870405,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:46:value:charge',NULL,'{"charge":46,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:46:wait:approved',NULL,'{"number":2,"at":1717243201.488029,"until":17485243201.48803,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:signal:approved',NULL,'{"by":["Bo",1]}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:step:charge',NULL,'{"number":1,"at":1717243201.4910402,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:value:charge',NULL,'{"charge":47,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:wait:approved',NULL,'{"number":2,"at":1717243201.4910269,"until":17485243201.491028,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:48:step:charge',NULL,'{"number":1,"at":1717243201.4990401,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:48:value:charge',NULL,'{"charge":48,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:48:wait:approved',NULL,'{"number":2,"at":1717243201.501036,"until":17485243201.501034,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:49:sleep:nap',NULL,'{"number":2,"at":1717243201.5070257,"until":17485243201.507027,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:49:step:before',NULL,'{"number":1,"at":1717243201.5070443,"owes_undo":false,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:49:value:before',NULL,'null');
INSERT INTO "queuety_cells" VALUES('durable:of:61:sleep:nap',NULL,'{"number":2,"at":1717243202.6320393,"until":1717243262.632038,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:61:step:before',NULL,'{"number":1,"at":1717243202.631075,"owes_undo":false,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:61:value:before',NULL,'null');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702d6fdcd9:part:000001',NULL,'{"name":"jobs.add","state":"done","before":1,"job":23,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702d6fdcd9:part:000002',NULL,'{"name":"jobs.add","after":1,"before":1,"awaits":"jobs.add","job":24,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702d6fdcd9:part:000003',NULL,'{"name":"jobs.add","after":1,"awaits":"jobs.add","unmet":1,"job":25}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702d6fdcd9:result:1',NULL,'1');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702dea03b6:always:0',NULL,'{"name":"jobs.add","payload":"{\"number\":20}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702dea03b6:part:000001',NULL,'{"name":"jobs.add","state":"done","job":26,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702dea03b6:part:000002',NULL,'{"name":"jobs.add","job":27,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702dea03b6:result:1',NULL,'1');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702dea03b6:then:0',NULL,'{"name":"jobs.add","payload":"{\"number\":10}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e28858e:catch:0',NULL,'{"name":"jobs.add","payload":"{\"number\":30}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e28858e:part:000001',NULL,'{"name":"jobs.act","state":"failed","job":28,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e28858e:part:000002',NULL,'{"name":"jobs.add","job":29,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e28858e:then:0',NULL,'{"name":"jobs.add","payload":"{\"number\":10}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:after:2:0',NULL,'[1]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:after:3:0',NULL,'[1]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:after:4:0',NULL,'[2,3]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:before:1:0',NULL,'[2,3]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:before:2:0',NULL,'[4]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:before:3:0',NULL,'[4]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:part:000001',NULL,'{"name":"jobs.add","state":"done","before":2,"job":30,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:part:000002',NULL,'{"kind":"batch","after":1,"before":1,"awaits":"jobs.add","is_read":true,"first":5,"size":2,"open":1,"jobs":2,"done":1}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:part:000003',NULL,'{"name":"jobs.add","state":"done","after":1,"before":1,"awaits":"jobs.add","job":33,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:part:000004',NULL,'{"name":"jobs.add","after":2,"awaits":"a batch of 2 jobs and jobs.add","unmet":1,"job":34,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:part:000005',NULL,'{"name":"jobs.add","parent":2,"state":"done","job":31,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:part:000006',NULL,'{"name":"jobs.add","parent":2,"job":32,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:result:1',NULL,'1');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:result:3',NULL,'9');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:result:5',NULL,'3');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702e67057b:then:0',NULL,'{"name":"jobs.add","payload":"{\"number\":0}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702ee4044a:part:000001',NULL,'{"name":"jobs.quote","state":"done","before":1,"job":35,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702ee4044a:part:000002',NULL,'{"name":"jobs.show_results","after":1,"awaits":"jobs.quote","job":36,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702ee4044a:result:1',NULL,'["1.10","2030-01-02"]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702ee4044a:then:0',NULL,'{"name":"jobs.update","payload":"{\"who\":{\"fullName\":\"\",\"email\":null,\"homeAddress\":{\"street\":\"Töölönkatu 1\",\"floor\":null,\"postCode\":\"00100\"},\"others\":[{\"street\":\"A\",\"floor\":null,\"postCode\":\"2\"},{\"street\":\"B\\\"\\t:\",\"floor\":null,\"postCode\":\"00100\"}],\"by_role\":{\"billing\":{\"street\":\"C\",\"floor\":null,\"postCode\":\"00100\"}}},\"note\":\"moved\",\"urgent\":true}","queue":"default","priority":0,"max_attempts":5,"meta":"{\"trace\":\"t\"}","status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702ee4091f:part:000001',NULL,'{"name":"jobs.act","state":"done","before":1,"job":37,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d702ee4091f:part:000002',NULL,'{"name":"jobs.show_results","after":1,"awaits":"jobs.act","job":38}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fd11bf6e0',NULL,'{"kind":"chain","first":1,"size":2,"open":1,"jobs":2,"done":1,"parts":3,"stored":2,"created_at":1717243201.3840435}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fd11bfbb5',NULL,'{"kind":"chain","first":1,"size":2,"open":1,"jobs":2,"done":1,"callbacks":{"then":null},"parts":3,"stored":2,"created_at":1717243201.3840468}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fd198fa84',NULL,'{"kind":"graph","name":"Diamond","first":1,"size":4,"open":2,"jobs":5,"done":3,"callbacks":{"then":null},"parts":7,"stored":5,"created_at":1717243201.382051}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fd1d77a71',NULL,'{"kind":"batch","first":1,"size":2,"open":1,"bad":1,"jobs":2,"failed":1,"callbacks":{"then":null,"catch":null},"parts":3,"stored":2,"created_at":1717243201.3810499}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fd215fc49',NULL,'{"kind":"batch","first":1,"size":2,"open":1,"jobs":2,"done":1,"callbacks":{"then":null,"always":null},"parts":3,"stored":2,"created_at":1717243201.3800547}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fd2902326',NULL,'{"kind":"chain","first":1,"size":3,"open":2,"jobs":3,"done":1,"parts":4,"stored":3,"unique":"chain","created_at":1717243201.3781004}');
INSERT INTO "queuety_cells" VALUES('flows:unique:chain',NULL,'"619d2d702d6fdcd9"');
INSERT INTO "queuety_cells" VALUES('mine:expiring',1.74852432013710021967e+10,'"later"');
INSERT INTO "queuety_cells" VALUES('mine:kept',NULL,'{"list":[1,2.5,null]}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:rate_limited:15768000000.0:rare',17485243201.471,'{"label": "the rate limit \"rare\" (3 per 1.5768e+10 s)", "capacity": 3, "holders": {}, "oldest": [], "newest": [17485243201.471, 17485243201.473, 17485243201.475], "first_chunk": 0, "next_chunk": 0, "last_lapse": 17485243201.475, "waiting": true, "promised": 0, "promised_until": 0.0}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:rate_limited:60.0:brief',1.71724326260200095169e+09,'{"label": "the rate limit \"brief\" (2 per 60 s)", "capacity": 2, "holders": {}, "oldest": [], "newest": [1717243262.602001, 1717243262.6080008], "first_chunk": 0, "next_chunk": 0, "last_lapse": 1717243262.6080008, "waiting": true, "promised": 0, "promised_until": 0.0}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:without_overlapping:single',NULL,'{"label": "the lock \"single\"", "capacity": 1, "holders": {"51": [1121331365369013413, null]}, "oldest": [], "newest": [], "first_chunk": 0, "next_chunk": 0, "last_lapse": 0.0, "waiting": true, "promised": 0, "promised_until": 0.0}');
INSERT INTO "queuety_cells" VALUES('queuety:paused:paused',NULL,'true');
INSERT INTO "queuety_cells" VALUES('queuety:worker:old-host:5271:4128',1717243802.091,'{"host": "old-host", "pid": 5271, "queues": ["busy", "ticks"], "processes": 1, "threads": 8, "started_at": 1717243202.09, "seen_at": 1717243202.091}');
INSERT INTO "queuety_cells" VALUES('schedule:millennial',NULL,'{"timetable":"every 31000000000 s","handled_until":1717243202.4582872,"last_job":19}');
INSERT INTO "queuety_cells" VALUES('schedule:nightly',NULL,'{"timetable":"30 3 * * * (Europe/Helsinki)","handled_until":1717243202.4581285,"last_job":null}');
INSERT INTO "queuety_cells" VALUES('schedule:often',NULL,'{"timetable":"every 0.5 s","handled_until":1717243202.5,"last_job":55}');
INSERT INTO "queuety_cells" VALUES('throttles_exceptions:15768000000.0:supplier',1.7485243201481021881e+10,'{"count":2,"max":2,"until":17485243201.481007}');
CREATE TABLE queuety_jobs (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	status TEXT NOT NULL, 
	queue TEXT NOT NULL, 
	name TEXT NOT NULL, 
	priority INTEGER DEFAULT 0 NOT NULL, 
	attempts INTEGER DEFAULT 0 NOT NULL, 
	losses INTEGER DEFAULT 0 NOT NULL, 
	max_attempts INTEGER, 
	unique_until_started BOOLEAN DEFAULT 0 NOT NULL, 
	cancelling BOOLEAN DEFAULT 0 NOT NULL, 
	begun BOOLEAN DEFAULT 0 NOT NULL, 
	alone BOOLEAN DEFAULT 0 NOT NULL, 
	created_at DOUBLE NOT NULL, 
	available_at DOUBLE NOT NULL, 
	token BIGINT, 
	lease_until DOUBLE, 
	started_at DOUBLE, 
	finished_at DOUBLE, 
	unfit_since DOUBLE, 
	progress DOUBLE, 
	unique_key TEXT, 
	wait_key TEXT, 
	worker TEXT, 
	holds TEXT, 
	note TEXT, 
	error_class TEXT, 
	error TEXT, 
	progress_message TEXT, 
	meta TEXT, 
	payload TEXT NOT NULL, 
	result TEXT
);
INSERT INTO "queuety_jobs" VALUES(1,'done','default','jobs.act',0,1,0,2,0,0,0,0,1717243201.325,1717243201.325,830188968001153440,1717243216.39,1.71724320139092278486e+09,1.71724320139139342315e+09,NULL,0.5,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,'Halfway','{"trace":"return"}','{"what":"return"}','{"did":"return"}');
INSERT INTO "queuety_jobs" VALUES(2,'failed','default','jobs.act',0,2,0,2,0,0,1,0,1717243201.326,1.7172432013950004577e+09,NULL,NULL,1717243201.396,1.71724320139800047876e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'ValueError','ValueError: It went wrong: é€😀',NULL,'{"trace":"raise"}','{"what":"raise"}',NULL);
INSERT INTO "queuety_jobs" VALUES(3,'done','default','jobs.act',0,2,0,2,0,0,1,0,1717243201.326,1.71724320140300059324e+09,3660304058135279622,1717243216.405,1.71724320140585565565e+09,1.71724320140629982942e+09,NULL,0.5,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,'Halfway','{"trace":"raise once"}','{"what":"raise once"}','{"did":"raise once"}');
INSERT INTO "queuety_jobs" VALUES(4,'failed','default','jobs.act',0,1,0,2,0,0,1,0,1717243201.326,1717243201.326,NULL,NULL,1717243201.409,1.7172432014110007286e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'Fail','Fail: It cannot work.',NULL,'{"trace":"fail"}','{"what":"fail"}',NULL);
INSERT INTO "queuety_jobs" VALUES(5,'skipped','default','jobs.act',0,0,0,2,0,0,1,0,1717243201.327,1717243201.327,NULL,NULL,1717243201.416,1.71724320141900038717e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,'jobs.act: Not needed.',NULL,NULL,NULL,'{"trace":"skip"}','{"what":"skip"}',NULL);
INSERT INTO "queuety_jobs" VALUES(6,'waiting','default','jobs.act',0,0,0,2,0,0,1,0,1717243201.327,1717243201.327,NULL,NULL,1717243201.424,NULL,NULL,NULL,NULL,'mine:awaited','old-host:5185',NULL,'It is waiting for a cell.',NULL,NULL,NULL,'{"trace":"wait"}','{"what":"wait"}',NULL);
INSERT INTO "queuety_jobs" VALUES(7,'done','default','jobs.act',0,1,0,2,0,0,0,0,1717243201.327,1717243201.327,1620294639341215622,1717243216.428,1.71724320142864131932e+09,1.71724320142914080615e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,'Its result was not stored. The result cannot be written as JSON: Unable to serialize unknown type: <class ''object''>',NULL,NULL,NULL,'{"trace":"unstorable"}','{"what":"unstorable"}',NULL);
INSERT INTO "queuety_jobs" VALUES(8,'cancelled','default','jobs.act',0,0,0,2,0,0,0,0,1717243201.328,1717243201.328,NULL,NULL,NULL,1.71724320133100104334e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"cancelled"}',NULL);
INSERT INTO "queuety_jobs" VALUES(9,'delayed','default','jobs.act',0,0,0,2,0,0,0,0,1717243201.333,17485243201.333,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"delayed"}',NULL);
INSERT INTO "queuety_jobs" VALUES(10,'delayed','default','jobs.act',0,0,0,2,0,0,0,0,1717243201.334,1717246801.334,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"due"}',NULL);
INSERT INTO "queuety_jobs" VALUES(11,'delayed','default','jobs.patient',0,1,0,5,0,0,1,0,1717243201.334,17485243201.435,NULL,NULL,1717243201.433,NULL,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'ConnectionError','ConnectionError: No answer.',NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(12,'ready','later','jobs.act',5,0,0,2,0,0,0,0,1717243201.335,1717243201.335,NULL,NULL,NULL,NULL,NULL,NULL,'key',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"unique"}',NULL);
INSERT INTO "queuety_jobs" VALUES(13,'ready','later','jobs.Parcel',0,0,0,5,0,0,0,0,1717243201.337,1717243201.337,NULL,NULL,NULL,NULL,NULL,NULL,'78c00f6f3d2e3496fa9fdb86bd1ab92cb986f6b868efa0e8a2f7b6bdde7703b9',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"00000000-0000-0000-0000-000000000007","sent":"2030-01-02T03:04:05.000006Z","keep_for":"P2DT1S","price":"1.10","weight":"Infinity","label":"AP8=","size":"large","tags":[1,2,3],"to":{"street":"Töölönkatu 1","floor":null,"postCode":"00250"}}',NULL);
INSERT INTO "queuety_jobs" VALUES(14,'done','default','jobs.update',0,1,0,5,0,0,0,0,1717243201.339,1717243201.339,4578501987065681649,1717243216.436,1.71724320143705773359e+09,1.71724320143785929683e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,NULL,'{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}},"note":"moved","urgent":true}','{"given":{"full_name":"","email":null,"home_address":{"street":"Töölönkatu 1","floor":null,"post_code":"00100"},"others":[{"street":"A","floor":null,"post_code":"2"},{"street":"B\"\t:","floor":null,"post_code":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"post_code":"00100"}}},"all":{"full_name":"","email":null,"home_address":{"street":"Töölönkatu 1","floor":null,"post_code":"00100"},"others":[{"street":"A","floor":null,"post_code":"2"},{"street":"B\"\t:","floor":null,"post_code":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"post_code":"00100"}}},"note":"moved","urgent":true,"positional":0}');
INSERT INTO "queuety_jobs" VALUES(15,'ready','later','jobs.update',0,0,0,5,0,0,0,0,1717243201.34,1717243201.34,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}},"note":"moved","urgent":true}',NULL);
INSERT INTO "queuety_jobs" VALUES(16,'waiting','default','elsewhere.job',0,0,0,NULL,0,0,0,0,1717243201.344,1717243201.344,NULL,NULL,1717243201.44,NULL,NULL,NULL,NULL,'queuety:unknown:elsewhere.job','old-host:5185',NULL,'No worker knows the job ''elsewhere.job''. It waits for one that imports it.','UnknownJob','UnknownJob: No worker knows the job ''elsewhere.job''. It waits for one that imports it.',NULL,NULL,'{"n":1}',NULL);
INSERT INTO "queuety_jobs" VALUES(17,'delayed','unfit','jobs.act',0,0,0,2,0,0,0,0,1717243201.344,1.71724321636100125312e+09,NULL,NULL,1717243201.352,NULL,1.71724320136100125312e+09,NULL,NULL,NULL,'old-host:5185',NULL,'Its payload does not fit, so it waits for newer code. jobs.act: Field "what" is missing.','PayloadError','PayloadError: jobs.act: Field "what" is missing.',NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(18,'ready','paused','jobs.act',0,0,0,2,0,0,0,0,1717243201.368,1717243201.368,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"paused"}',NULL);
INSERT INTO "queuety_jobs" VALUES(19,'done','default','jobs.tick',0,1,0,5,0,0,0,0,1717243201.37,1717243201.37,873133882547681830,1717243216.441,1.71724320144066262242e+09,1.71724320144090485573e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"schedule":"millennial","scheduled_for":"2024-06-01T12:00:01.369000+00:00"}','{}',NULL);
INSERT INTO "queuety_jobs" VALUES(20,'failed','default','jobs.Doomed',0,1,0,5,0,0,1,0,1717243201.371,1717243201.371,NULL,NULL,1717243201.442,1.717243201443000555e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'Fail','Fail: It is doomed.',NULL,'{"trace":"t"}','{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}}}',NULL);
INSERT INTO "queuety_jobs" VALUES(21,'failed','doomed','jobs.Doomed',0,1,0,5,0,0,1,0,1717243201.372,1717243201.372,NULL,NULL,1717243201.373,1.71724320137400078773e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'Fail','Fail: It is doomed.',NULL,'{"trace":"t"}','{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}}}',NULL);
INSERT INTO "queuety_jobs" VALUES(22,'ready','doomed','jobs.Doomed:failed',2147483647,0,0,NULL,0,0,0,0,1717243201.376,1717243201.376,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"id": 21, "attempt": 1, "meta": "{\"trace\":\"t\"}", "error": ["Fail", "It is doomed.", "Traceback (most recent call last):\n  File \"jobs.py\", line 146, in handle\n    raise Fail(\"It is doomed.\")\nqueuety_core.control.Fail: It is doomed.\n"]}','{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}}}',NULL);
INSERT INTO "queuety_jobs" VALUES(23,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.379,1717243201.379,470300400453965999,1717243216.446,1.7172432014464917183e+09,1.71724320144689655302e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702d6fdcd9", "flow_part": 1}','{"number":1}','1');
INSERT INTO "queuety_jobs" VALUES(24,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.379,1717243201.379,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d702d6fdcd9:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702d6fdcd9", "flow_part": 2}','{"number":2}',NULL);
INSERT INTO "queuety_jobs" VALUES(25,'waiting','default','jobs.add',0,0,0,5,0,0,0,0,1717243201.379,1717243201.379,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d702d6fdcd9:turn:3',NULL,NULL,'It is waiting for jobs.add in flow 619d2d702d6fdcd9.',NULL,NULL,NULL,'{"flow": "619d2d702d6fdcd9", "flow_part": 3}','{"number":4}',NULL);
INSERT INTO "queuety_jobs" VALUES(26,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.38,1717243201.38,2951505730183312885,1717243216.451,1.71724320145146393777e+09,1.71724320145189547539e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702dea03b6", "flow_part": 1}','{"number":1}','1');
INSERT INTO "queuety_jobs" VALUES(27,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.38,1717243201.38,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702dea03b6", "flow_part": 2}','{"number":2}',NULL);
INSERT INTO "queuety_jobs" VALUES(28,'failed','default','jobs.act',0,1,0,2,0,0,1,0,1717243201.382,1717243201.382,NULL,NULL,1717243201.453,1.717243201455000639e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'Fail','Fail: It cannot work.',NULL,'{"flow": "619d2d702e28858e", "flow_part": 1}','{"what":"fail"}',NULL);
INSERT INTO "queuety_jobs" VALUES(29,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.382,1717243201.382,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702e28858e", "flow_part": 2}','{"number":2}',NULL);
INSERT INTO "queuety_jobs" VALUES(30,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.382,1717243201.382,171149294085362135,1717243216.456,1.71724320145657587044e+09,1.71724320145690894125e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702e67057b", "flow_part": 1}','{"number":1}','1');
INSERT INTO "queuety_jobs" VALUES(31,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.382,1717243201.382,1636737860838021447,1717243216.46,1.7172432014604287147e+09,1.71724320146090745926e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702e67057b", "flow_part": 5}','{"number":2}','3');
INSERT INTO "queuety_jobs" VALUES(32,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.382,1717243201.382,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d702e67057b:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702e67057b", "flow_part": 6}','{"number":4}',NULL);
INSERT INTO "queuety_jobs" VALUES(33,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.382,1717243201.382,91606549708472928,1717243216.462,1.7172432014625127316e+09,1.71724320146291065209e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702e67057b", "flow_part": 3}','{"number":8}','9');
INSERT INTO "queuety_jobs" VALUES(34,'waiting','default','jobs.add',0,0,0,5,0,0,0,0,1717243201.382,1717243201.382,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d702e67057b:turn:4',NULL,NULL,'It is waiting for a batch of 2 jobs and jobs.add in flow 619d2d702e67057b.',NULL,NULL,NULL,'{"flow": "619d2d702e67057b", "flow_part": 4}','{"number":100}',NULL);
INSERT INTO "queuety_jobs" VALUES(35,'done','default','jobs.quote',0,1,0,5,0,0,0,0,1717243201.384,1717243201.384,2726617750684616407,1717243216.464,1.71724320146472668653e+09,1.7172432014648616314e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702ee4044a", "flow_part": 1}','{}','["1.10","2030-01-02"]');
INSERT INTO "queuety_jobs" VALUES(36,'ready','later','jobs.show_results',0,0,0,5,0,0,0,0,1717243201.384,1717243201.384,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d702ee4044a:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702ee4044a", "flow_part": 2}','{}',NULL);
INSERT INTO "queuety_jobs" VALUES(37,'done','default','jobs.act',0,1,0,2,0,0,0,0,1717243201.385,1717243201.385,1463127183477320570,1717243216.466,1.71724320146650576588e+09,1.71724320146666455276e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,'Its result was not stored. The result cannot be written as JSON: Unable to serialize unknown type: <class ''object''>',NULL,NULL,NULL,'{"flow": "619d2d702ee4091f", "flow_part": 1}','{"what":"unstorable"}',NULL);
INSERT INTO "queuety_jobs" VALUES(38,'ready','later','jobs.show_results',0,0,0,5,0,0,0,0,1717243201.385,1717243201.385,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d702ee4091f:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d702ee4091f", "flow_part": 2}','{}',NULL);
INSERT INTO "queuety_jobs" VALUES(39,'done','default','jobs.rare',0,1,0,5,0,0,0,0,1717243201.386,1717243201.386,414556350766628629,1717243216.468,1.71724320146820616725e+09,1.71724320147188210484e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(40,'done','default','jobs.rare',0,1,0,5,0,0,0,0,1717243201.386,1717243201.386,1206880666815769419,1717243216.472,1.717243201473259449e+09,1.7172432014738957882e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(41,'done','default','jobs.rare',0,1,0,5,0,0,0,0,1717243201.386,1717243201.386,2238130816964443989,1717243216.474,1.71724320147423934932e+09,1.71724320147489714627e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(42,'waiting','default','jobs.rare',0,0,0,5,0,0,0,0,1717243201.386,1717243201.386,NULL,NULL,1717243201.476,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:15768000000.0:rare','old-host:5185',NULL,'It is waiting for the rate limit "rare" (3 per 1.5768e+10 s).',NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(43,'failed','default','jobs.call_supplier',0,1,0,1,0,0,1,0,1717243201.387,1717243201.387,NULL,NULL,1717243201.477,1.71724320148000049587e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'ConnectionError','ConnectionError: The supplier is down.',NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(44,'failed','default','jobs.call_supplier',0,1,0,1,0,0,1,0,1717243201.387,1717243201.387,NULL,NULL,1717243201.481,1.71724320148200058932e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'ConnectionError','ConnectionError: The supplier is down.',NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(45,'delayed','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.387,1.74852432014849586486e+10,NULL,NULL,1717243201.483,NULL,NULL,NULL,NULL,'durable:of:45:signal:approved','old-host:5185',NULL,'It is waiting for the signal "approved".',NULL,NULL,NULL,'{"trace":"to approve"}','{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}}}',NULL);
INSERT INTO "queuety_jobs" VALUES(46,'delayed','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.388,1.74852432014889717102e+10,NULL,NULL,1717243201.486,NULL,NULL,NULL,NULL,'durable:of:46:signal:approved','old-host:5185',NULL,'It is waiting for the signal "approved".',NULL,NULL,NULL,'{"trace":"to turn down"}','{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}}}',NULL);
INSERT INTO "queuety_jobs" VALUES(47,'ready','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.388,1717243202.649,NULL,NULL,1717243201.49,NULL,NULL,NULL,NULL,'durable:of:47:signal:approved','old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"trace":"approved"}','{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}}}',NULL);
INSERT INTO "queuety_jobs" VALUES(48,'cancelled','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.389,1.74852432015019607549e+10,NULL,NULL,1717243201.498,1.71724320265700078009e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,'{"trace":"owed an undo"}','{"who":{"fullName":"","email":null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode":"00100"},"others":[{"street":"A","floor":null,"postCode":"2"},{"street":"B\"\t:","floor":null,"postCode":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"postCode":"00100"}}}}',NULL);
INSERT INTO "queuety_jobs" VALUES(49,'delayed','default','jobs.nap',0,0,0,5,0,0,1,0,1717243201.389,1.74852432015089683534e+10,NULL,NULL,1717243201.504,NULL,NULL,NULL,NULL,NULL,'old-host:5185',NULL,'It is sleeping at "nap".',NULL,NULL,NULL,NULL,'{"seconds":15768000000.0}',NULL);
INSERT INTO "queuety_jobs" VALUES(51,'processing','busy','jobs.single',0,0,0,5,0,0,0,0,1717243201.512,1717243201.512,1121331365369013413,1717243802.456,1717243202.456,NULL,NULL,NULL,NULL,NULL,'old-host:5271:4128','["queuety:gate:without_overlapping:single"]',NULL,NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(52,'waiting','busy','jobs.single',0,0,0,5,0,0,0,0,1717243201.512,1717243201.512,NULL,NULL,1717243202.456,NULL,NULL,NULL,NULL,'queuety:gate:without_overlapping:single','old-host:5271:4128',NULL,'It is waiting for the lock "single".',NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(53,'waiting','busy','jobs.single',0,0,0,5,0,0,0,0,1717243201.512,1717243201.512,NULL,NULL,1717243202.456,NULL,NULL,NULL,NULL,'queuety:gate:without_overlapping:single','old-host:5271:4128',NULL,'It is waiting for the lock "single".',NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(54,'processing','busy','jobs.act',0,0,0,2,0,0,0,0,1717243201.513,1717243201.513,1121331365369013413,1717243802.456,1717243202.456,NULL,NULL,NULL,NULL,NULL,'old-host:5271:4128',NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"hang"}',NULL);
INSERT INTO "queuety_jobs" VALUES(56,'processing','cancelling','jobs.act',0,0,0,2,0,1,0,0,1717243202.584,1717243202.584,4611686018427387903,1717243802.588,1717243202.588,NULL,NULL,NULL,NULL,NULL,'old-host:1',NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"cancelling"}',NULL);
INSERT INTO "queuety_jobs" VALUES(57,'done','default','jobs.brief',0,1,0,5,0,0,0,0,1717243202.592,1717243202.592,101322260645713515,1717243217.6,1.71724320260165596013e+09,1.7172432026027965546e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(58,'done','default','jobs.brief',0,1,0,5,0,0,0,0,1717243202.592,1717243202.592,310201220430659156,1717243217.606,1.71724320260621356962e+09,1.71724320260785174368e+09,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(59,'waiting','default','jobs.brief',0,0,0,5,0,0,0,0,1717243202.592,1717243202.592,NULL,NULL,1717243202.61,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:60.0:brief','old-host:5185',NULL,'It is waiting for the rate limit "brief" (2 per 60 s).',NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(60,'waiting','default','jobs.brief',0,0,0,5,0,0,0,0,1717243202.592,1717243202.592,NULL,NULL,1717243202.618,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:60.0:brief','old-host:5185',NULL,'It is waiting for the rate limit "brief" (2 per 60 s).',NULL,NULL,NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(61,'delayed','default','jobs.nap',0,0,0,5,0,0,1,0,1717243202.593,1.71724326263395142555e+09,NULL,NULL,1717243202.624,NULL,NULL,NULL,NULL,NULL,'old-host:5185',NULL,'It is sleeping at "nap".',NULL,NULL,NULL,NULL,'{"seconds":60.0}',NULL);
INSERT INTO "queuety_jobs" VALUES(62,'delayed','default','jobs.pay',0,1,0,5,0,0,1,0,1717243202.594,1.71724326264600062365e+09,NULL,NULL,1717243202.636,NULL,NULL,NULL,NULL,NULL,'old-host:5185',NULL,NULL,'ConnectionError','ConnectionError: No answer.',NULL,NULL,'{}',NULL);
INSERT INTO "queuety_jobs" VALUES(63,'ready','default','queuety:undo',0,0,0,10,0,0,0,0,1717243202.657,1717243202.657,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"trace": "owed an undo", "undoes": 48}','{"job_id": 48, "name": "jobs.order", "payload": {"who": {"fullName": "", "email": null, "homeAddress": {"street": "T\u00f6\u00f6l\u00f6nkatu 1", "floor": null, "postCode": "00100"}, "others": [{"street": "A", "floor": null, "postCode": "2"}, {"street": "B\"\t:", "floor": null, "postCode": "00100"}], "by_role": {"billing": {"street": "C", "floor": null, "postCode": "00100"}}}}, "meta": {"trace": "owed an undo"}}',NULL);
CREATE TABLE queuety_schema (
	version INTEGER NOT NULL
);
INSERT INTO "queuety_schema" VALUES(1);
CREATE INDEX queuety_attempts_job ON queuety_attempts (job_id);
CREATE INDEX queuety_delayed ON queuety_jobs (available_at, queue) WHERE status = 'delayed';
CREATE INDEX queuety_ended ON queuety_jobs (status, queue, finished_at) WHERE status = 'done' OR status = 'failed' OR status = 'skipped' OR status = 'cancelled';
CREATE INDEX queuety_expiring ON queuety_cells (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX queuety_parked ON queuety_jobs (wait_key, priority DESC, id, status, queue) WHERE wait_key IS NOT NULL AND (status = 'delayed' OR status = 'waiting');
CREATE INDEX queuety_processing ON queuety_jobs (id) WHERE status = 'processing';
CREATE INDEX queuety_ready ON queuety_jobs (queue, priority DESC, id) WHERE status = 'ready';
CREATE UNIQUE INDEX queuety_unique ON queuety_jobs (unique_key) WHERE unique_key IS NOT NULL AND (status = 'ready' OR status = 'delayed' OR status = 'waiting' OR status = 'processing');
CREATE INDEX queuety_unsuccessful ON queuety_jobs (status, id) WHERE status = 'failed' OR status = 'skipped' OR status = 'cancelled';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('queuety_jobs',64);
COMMIT;
