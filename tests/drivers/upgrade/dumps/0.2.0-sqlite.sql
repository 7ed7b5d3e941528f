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
INSERT INTO "queuety_attempts" VALUES(1,21,1,1.71724320139990806579e+09,1717243201.40439,'failed','old-host:5209','Fail','It is doomed.','Traceback (most recent call last):
  File "middleware.py", line 20, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "jobs.py", line 146, in handle
    raise Fail("It is doomed.")
queuety_core.model.control.Fail: It is doomed.
');
INSERT INTO "queuety_attempts" VALUES(2,11,1,1.7172432015280394554e+09,1.71724320152833151821e+09,'error','old-host:5209','ConnectionError','No answer.','Traceback (most recent call last):
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 61, in patient
    raise ConnectionError("No answer.")
ConnectionError: No answer.
');
INSERT INTO "queuety_attempts" VALUES(3,2,1,1.71724320153231763833e+09,1.71724320153531432153e+09,'error','old-host:5209','ValueError','It went wrong: é€😀','Traceback (most recent call last):
  File "middleware.py", line 20, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 43, in act
    raise ValueError("It went wrong: é€😀")
ValueError: It went wrong: é€😀
');
INSERT INTO "queuety_attempts" VALUES(4,2,2,1.71724320156165337564e+09,1.71724320156276106835e+09,'error','old-host:5209','ValueError','It went wrong: é€😀','Traceback (most recent call last):
  File "middleware.py", line 20, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 43, in act
    raise ValueError("It went wrong: é€😀")
ValueError: It went wrong: é€😀
');
INSERT INTO "queuety_attempts" VALUES(5,3,1,1.71724320157344603537e+09,1.71724320157640814778e+09,'error','old-host:5209','ValueError','It went wrong: é€😀','Traceback (most recent call last):
  File "middleware.py", line 20, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 43, in act
    raise ValueError("It went wrong: é€😀")
ValueError: It went wrong: é€😀
');
INSERT INTO "queuety_attempts" VALUES(6,4,1,1.71724320160773181913e+09,1.71724320161230731016e+09,'failed','old-host:5209','Fail','It cannot work.','Traceback (most recent call last):
  File "middleware.py", line 20, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 45, in act
    raise Fail("It cannot work.")
queuety_core.model.control.Fail: It cannot work.
');
INSERT INTO "queuety_attempts" VALUES(7,5,1,1.7172432016220498085e+09,1.71724320162781977656e+09,'skipped','old-host:5209',NULL,'jobs.act: Not needed.',NULL);
INSERT INTO "queuety_attempts" VALUES(8,28,1,1.71724320162968754769e+09,1.71724320163145041467e+09,'failed','old-host:5209','Fail','It cannot work.','Traceback (most recent call last):
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 45, in act
    raise Fail("It cannot work.")
queuety_core.model.control.Fail: It cannot work.
');
INSERT INTO "queuety_attempts" VALUES(9,20,1,1.71724320166939496993e+09,1.71724320167275047296e+09,'failed','old-host:5209','Fail','It is doomed.','Traceback (most recent call last):
  File "middleware.py", line 20, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "jobs.py", line 146, in handle
    raise Fail("It is doomed.")
queuety_core.model.control.Fail: It is doomed.
');
INSERT INTO "queuety_attempts" VALUES(10,43,1,1.71724320184201931956e+09,1.71724320184733819961e+09,'error','old-host:5209','ConnectionError','The supplier is down.','Traceback (most recent call last):
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "__init__.py", line 92, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 175, in call_supplier
    raise ConnectionError("The supplier is down.")
ConnectionError: The supplier is down.
');
INSERT INTO "queuety_attempts" VALUES(11,44,1,1.71724320186315059658e+09,1.71724320187175154683e+09,'error','old-host:5209','ConnectionError','The supplier is down.','Traceback (most recent call last):
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 32, in through
    self._call(layers, job)
  File "middleware_chain.py", line 67, in _call
    returned = handle(job, next)
               ^^^^^^^^^^^^^^^^^
  File "__init__.py", line 92, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 175, in call_supplier
    raise ConnectionError("The supplier is down.")
ConnectionError: The supplier is down.
');
INSERT INTO "queuety_attempts" VALUES(12,110,1,1.71724320983691430093e+09,1.71724320983830690389e+09,'error','old-host:5209','ConnectionError','No answer.','Traceback (most recent call last):
  File "capture.py", line 34, in handle
    return next(job)
           ^^^^^^^^^
  File "middleware_chain.py", line 58, in next
    return self.through(layers[1:], job)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "middleware_chain.py", line 36, in through
    self.result = self.awaited(job.handle())
                               ^^^^^^^^^^^^
  File "dispatchable.py", line 148, in handle
    return function(**{name: getattr(self, name) for name in signature.parameters})
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "jobs.py", line 225, in pay
    step("request", request)
  File "steps.py", line 35, in step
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
INSERT INTO "queuety_cells" VALUES('debounce:key:doc',NULL,'{"newest":86,"first_push":1717243208.408238,"earlier":75}');
INSERT INTO "queuety_cells" VALUES('debounce:key:put off',NULL,'{"newest":56,"first_push":1717243201.4920237,"earlier":null}');
INSERT INTO "queuety_cells" VALUES('debounce:key:soon',NULL,'{"newest":55,"first_push":1717243201.462017,"earlier":null}');
INSERT INTO "queuety_cells" VALUES('debounce:timer:doc',1.71724326840829896929e+09,'60.0');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000045',NULL,'{"seed":"e18496eb3bd94c31adebef4275ac6c02","entries":2,"undos_owed":1,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000046',NULL,'{"seed":"ef3f5113e35c4f0d8289a419ecb94ffc","entries":2,"undos_owed":1,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000047',NULL,'{"seed":"1f6bcd43034a4c139f335b67bbb941b7","entries":2,"undos_owed":1,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000048',NULL,'{"seed":"3882416743fc4278972d303e2e815216","entries":2,"undos_owed":1,"retries":0,"stopped":true,"deleted":false,"undo_job":116,"undoing":true,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000049',NULL,'{"seed":"aa11b45f8bbc4c62a40357f529e24057","entries":2,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000060',NULL,'{"seed":"8a3a0e9fbd574ba5b32469643617f590","entries":2,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000061',NULL,'{"seed":"81c7111549f44342923e7096c8d2cfff","entries":2,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":true}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000062',NULL,'{"seed":"3191e67b49c04a79bba0a56ea86593cf","entries":1,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":true}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000063',NULL,'{"seed":"1b163e08d2b44ab685ad0c555582f448","entries":1,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":true}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000064',NULL,'{"seed":"704a884b690b4065b23563fa3407ad60","entries":2,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":true}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000109',NULL,'{"seed":"29cbd10afe104596a76a6f713fae2ce1","entries":2,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:job:0000000000000000110',NULL,'{"seed":"0e0331da40e64b448403cd6c9537a575","entries":0,"undos_owed":0,"retries":0,"stopped":false,"deleted":false,"undo_job":null,"undoing":false,"undo_misses":0,"has_children":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:109:sleep:nap',NULL,'{"number":2,"at":1717243209.8350563,"until":1717243269.8350556,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:109:step:before',NULL,'{"number":1,"at":1717243209.833496,"owes_undo":false,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:109:value:before',NULL,'null');
INSERT INTO "queuety_cells" VALUES('durable:of:110:tried:request',NULL,'true');
INSERT INTO "queuety_cells" VALUES('durable:of:45:step:charge',NULL,'{"number":1,"at":1717243201.696,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:45:value:charge',NULL,'{"charge":45,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:45:wait:approved',NULL,'{"number":2,"at":1717243201.705095,"until":17485243201.705093,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:46:step:charge',NULL,'{"number":1,"at":1717243201.7374854,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:46:value:charge',NULL,'{"charge":46,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:46:wait:approved',NULL,'{"number":2,"at":1717243201.7400763,"until":17485243201.740074,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:signal:approved',NULL,'{"by":["Bo",1]}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:step:charge',NULL,'{"number":1,"at":1717243201.7637618,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:value:charge',NULL,'{"charge":47,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:47:wait:approved',NULL,'{"number":2,"at":1717243201.7680686,"until":17485243201.768066,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:48:step:charge',NULL,'{"number":1,"at":1717243201.8003073,"owes_undo":true,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:48:value:charge',NULL,'{"charge":48,"on":"2030-01-02","lines":[1,2]}');
INSERT INTO "queuety_cells" VALUES('durable:of:48:wait:approved',NULL,'{"number":2,"at":1717243201.802067,"until":17485243201.802067,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:49:sleep:nap',NULL,'{"number":2,"at":1717243201.8821633,"until":17485243201.882164,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:49:step:before',NULL,'{"number":1,"at":1717243201.8808017,"owes_undo":false,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:49:value:before',NULL,'null');
INSERT INTO "queuety_cells" VALUES('durable:of:60:step:first',NULL,'{"number":1,"at":1717243201.9461427,"owes_undo":false,"undone":false,"times_undone":0}');
INSERT INTO "queuety_cells" VALUES('durable:of:60:value:first',NULL,'null');
INSERT INTO "queuety_cells" VALUES('durable:of:60:wait:go',NULL,'{"number":2,"at":1717243201.9480708,"until":null,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:61:child:work',NULL,'{"number":1,"at":1717243201.961125,"until":null,"retries":0,"job":66,"flow":null,"owes_retry":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:61:ending:work',NULL,'{"state":"done","reason":""}');
INSERT INTO "queuety_cells" VALUES('durable:of:61:result:work',NULL,'["1.10","2030-01-02"]');
INSERT INTO "queuety_cells" VALUES('durable:of:61:wait:go',NULL,'{"number":2,"at":1717243202.0010574,"until":null,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:62:child:work',NULL,'{"number":1,"at":1717243201.9728498,"until":null,"retries":0,"job":67,"flow":null,"owes_retry":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:63:child:work',NULL,'{"number":1,"at":1717243201.978086,"until":null,"retries":0,"job":null,"flow":"619d2d70bfee846f","owes_retry":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:64:child:work',NULL,'{"number":1,"at":1717243201.9870872,"until":null,"retries":0,"job":70,"flow":null,"owes_retry":false}');
INSERT INTO "queuety_cells" VALUES('durable:of:64:ending:work',NULL,'{"state":"unstored","reason":"The result cannot be written as JSON: Error serializing to JSON: ValueError: Unable to serialize unknown type: <class ''object''>"}');
INSERT INTO "queuety_cells" VALUES('durable:of:64:wait:go',NULL,'{"number":2,"at":1717243202.0346446,"until":null,"retries":0,"timed_out":false}');
INSERT INTO "queuety_cells" VALUES('expiry:job:15',4.87084320133109951013e+09,'[15]');
INSERT INTO "queuety_cells" VALUES('expiry:job:53',1.71724680145507168768e+09,'[53]');
INSERT INTO "queuety_cells" VALUES('expiry:job:54',4870843201.45809,'[54]');
INSERT INTO "queuety_cells" VALUES('expiry:job:6',4.87084320130005455013e+09,'[6]');
INSERT INTO "queuety_cells" VALUES('expiry:job:74',4.87084320204814338666e+09,'[74]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7036790279:part:000001',NULL,'{"name":"jobs.add","state":"done","before":1,"job":23,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7036790279:part:000002',NULL,'{"name":"jobs.add","after":1,"before":1,"awaits":"jobs.add","job":24,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7036790279:part:000003',NULL,'{"name":"jobs.add","after":1,"awaits":"jobs.add","unmet":1,"job":25}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7036790279:result:1',NULL,'1');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037310093:always:0',NULL,'{"name":"jobs.add","payload":"{\"number\":20}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037310093:part:000001',NULL,'{"name":"jobs.add","state":"done","job":26,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037310093:part:000002',NULL,'{"name":"jobs.add","job":27,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037310093:result:1',NULL,'1');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037310093:then:0',NULL,'{"name":"jobs.add","payload":"{\"number\":10}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037ae09f2:catch:0',NULL,'{"name":"jobs.add","payload":"{\"number\":30}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037ae09f2:part:000001',NULL,'{"name":"jobs.act","state":"failed","job":28,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037ae09f2:part:000002',NULL,'{"name":"jobs.add","job":29,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7037ae09f2:then:0',NULL,'{"name":"jobs.add","payload":"{\"number\":10}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:after:2:0',NULL,'[1]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:after:3:0',NULL,'[1]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:after:4:0',NULL,'[2,3]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:before:1:0',NULL,'[2,3]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:before:2:0',NULL,'[4]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:before:3:0',NULL,'[4]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:part:000001',NULL,'{"name":"jobs.add","state":"done","before":2,"job":30,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:part:000002',NULL,'{"kind":"batch","after":1,"before":1,"awaits":"jobs.add","is_read":true,"first":5,"size":2,"open":1,"jobs":2,"done":1}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:part:000003',NULL,'{"name":"jobs.add","state":"done","after":1,"before":1,"awaits":"jobs.add","job":33,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:part:000004',NULL,'{"name":"jobs.add","after":2,"awaits":"a batch of 2 jobs and jobs.add","unmet":1,"job":34,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:part:000005',NULL,'{"name":"jobs.add","parent":2,"state":"done","job":31,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:part:000006',NULL,'{"name":"jobs.add","parent":2,"job":32,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:result:1',NULL,'1');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:result:3',NULL,'9');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:result:5',NULL,'3');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70386983f5:then:0',NULL,'{"name":"jobs.add","payload":"{\"number\":0}","queue":"default","priority":0,"max_attempts":5,"meta":null,"status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7038e68c51:part:000001',NULL,'{"name":"jobs.quote","state":"done","before":1,"job":35,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7038e68c51:part:000002',NULL,'{"name":"jobs.show_results","after":1,"awaits":"jobs.quote","job":36,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7038e68c51:result:1',NULL,'["1.10","2030-01-02"]');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7038e68c51:then:0',NULL,'{"name":"jobs.update","payload":"{\"who\"\t\t:{\"fullName\"\t:\"\",\"email\"\t:null,\"homeAddress\":{\"street\":\"Töölönkatu 1\",\"floor\":null,\"postCode\"\t:\"00100\"},\"others\":[{\"street\":\"A\",\"floor\"\t:null,\"postCode\":\"2\"},{\"street\":\"B\\\"\\t:\",\"floor\"\t:null,\"postCode\"\t:\"00100\"}],\"by_role\":{\"billing\":{\"street\":\"C\",\"floor\"\t:null,\"postCode\"\t:\"00100\"}}},\"note\"\t\t:\"moved\",\"urgent\":true}","queue":"default","priority":0,"max_attempts":5,"meta":"{\"trace\":\"t\",\"queuety:group\":\"tenant é\",\"queuety:options\":{\"expires\":\"2500-01-01T00:00:00+00:00\"}}","status":"ready","delay":0.0,"at":null}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7039638985:part:000001',NULL,'{"name":"jobs.act","state":"done","before":1,"job":37,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7039638985:part:000002',NULL,'{"name":"jobs.show_results","after":1,"awaits":"jobs.act","job":38}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d7039638985:unstored:1',NULL,'"The result cannot be written as JSON: Error serializing to JSON: ValueError: Unable to serialize unknown type: <class ''object''>"');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70bfee846f:part:000001',NULL,'{"name":"jobs.quote","state":"done","job":68,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70bfee846f:part:000002',NULL,'{"name":"jobs.add","job":69,"is_read":true}');
INSERT INTO "queuety_cells" VALUES('flows:619d2d70bfee846f:result:1',NULL,'["1.10","2030-01-02"]');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28f40117b90',NULL,'{"kind":"batch","is_read":true,"first":1,"size":2,"open":1,"jobs":2,"done":1,"parts":3,"stored":3,"owner":"durable:of:63:ending:work","created_at":1717243201.9781265}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fc69c767a',NULL,'{"kind":"chain","first":1,"size":2,"open":1,"jobs":2,"done":1,"parts":3,"stored":2,"created_at":1717243201.427053}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fc71973ae',NULL,'{"kind":"chain","first":1,"size":2,"open":1,"jobs":2,"done":1,"callbacks":{"then":null},"parts":3,"stored":2,"created_at":1717243201.425053}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fc7967c0a',NULL,'{"kind":"graph","name":"Diamond","first":1,"size":4,"open":2,"jobs":5,"done":3,"callbacks":{"then":null},"parts":7,"stored":5,"created_at":1717243201.4230595}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fc851f60d',NULL,'{"kind":"batch","first":1,"size":2,"open":1,"bad":1,"jobs":2,"failed":1,"callbacks":{"then":null,"catch":null},"parts":3,"stored":2,"created_at":1717243201.4200575}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fc8ceff6c',NULL,'{"kind":"batch","first":1,"size":2,"open":1,"jobs":2,"done":1,"callbacks":{"then":null,"always":null},"parts":3,"stored":2,"created_at":1717243201.4180634}');
INSERT INTO "queuety_cells" VALUES('flows:root:9e62d28fc986fd86',NULL,'{"kind":"chain","first":1,"size":3,"open":2,"jobs":3,"done":1,"parts":4,"stored":3,"unique":"chain","created_at":1717243201.4151115}');
INSERT INTO "queuety_cells" VALUES('flows:unique:chain',NULL,'"619d2d7036790279"');
INSERT INTO "queuety_cells" VALUES('history:day:001717243200:jobs.tick',1717333200.0,'{"runs":10,"failed":0,"wait":{"-37":2.0,"-38":1.0,"-55":2.0,"-57":1.0,"-45":1.0,"-54":1.0,"-51":1.0,"-56":1.0},"run":{"-88":2.0,"-86":2.0,"-87":3.0,"-77":1.0,"-89":1.0,"-74":1.0}}');
INSERT INTO "queuety_cells" VALUES('history:hour:001717243200:jobs.tick',1717247100.0,'{"runs":10,"failed":0,"wait":{"-37":2.0,"-38":1.0,"-55":2.0,"-57":1.0,"-45":1.0,"-54":1.0,"-51":1.0,"-56":1.0},"run":{"-88":2.0,"-86":2.0,"-87":3.0,"-77":1.0,"-89":1.0,"-74":1.0}}');
INSERT INTO "queuety_cells" VALUES('history:names',1717869600.0,'{"jobs.tick": 1717869600}');
INSERT INTO "queuety_cells" VALUES('history:week:001717243200:jobs.tick',1717869600.0,'{"runs":10,"failed":0,"wait":{"-37":2.0,"-38":1.0,"-55":2.0,"-57":1.0,"-45":1.0,"-54":1.0,"-51":1.0,"-56":1.0},"run":{"-88":2.0,"-86":2.0,"-87":3.0,"-77":1.0,"-89":1.0,"-74":1.0}}');
INSERT INTO "queuety_cells" VALUES('mine:expiring',17485243201.368,'"later"');
INSERT INTO "queuety_cells" VALUES('mine:kept',NULL,'{"list":[1,2.5,null]}');
INSERT INTO "queuety_cells" VALUES('queuety:commit:109',1.7172432698351309299e+09,'"a4ecff9af004bf25"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:114',1.71724326985000514981e+09,'"5bcc435b46bb041b"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:43',1.71724326184408187861e+09,'"e6a040fee9887f03"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:44',1.71724326186511206627e+09,'"2fcf2b1ed85bb112"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:45',1.71724326170528316499e+09,'"bfaee2f4cdf55d21"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:46',1.71724326174015903476e+09,'"7cd847fde0a3c523"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:47',1.71724326176815462107e+09,'"8a6d6f9f42198962"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:48',1.71724326180215263373e+09,'"0660eab5ac18a5f2"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:49',1.71724326188252043728e+09,'"46b7abe37a1c6c4d"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:59',1.71724326192000818248e+09,'"800ebaa36b64ba45"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:60',1.71724326194816660881e+09,'"bb07322a21616669"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:61',1.71724326200113296507e+09,'"30bc7dc728358a07"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:62',1.71724326197298645972e+09,'"557d7c80bb149f5d"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:63',1.71724326197961592679e+09,'"ae7059ae71a99bdd"');
INSERT INTO "queuety_cells" VALUES('queuety:commit:64',1717243262.03475,'"497813b8c120af20"');
INSERT INTO "queuety_cells" VALUES('queuety:costs:closed',NULL,'{"spent": [], "closed_until": 17485243201.92003, "promised": {}, "next_cost": 1, "next_rank": [0, 59]}');
INSERT INTO "queuety_cells" VALUES('queuety:costs:rate_limited:15768000000.0:tokens',NULL,'{"spent": [[17502480000.0, 7]], "closed_until": 0.0, "promised": {}, "next_cost": 8, "next_rank": [0, 58]}');
INSERT INTO "queuety_cells" VALUES('queuety:costs:rate_limited:60.0:refusing',NULL,'{"spent": [], "closed_until": 1717246809.8500218, "promised": {}, "next_cost": 1, "next_rank": [0, 115]}');
INSERT INTO "queuety_cells" VALUES('queuety:costs:rate_limited:60.0:tokens a minute',NULL,'{"spent": [[1717243269.8999999, 7]], "closed_until": 0.0, "promised": {}, "next_cost": 6, "next_rank": [0, 112]}');
INSERT INTO "queuety_cells" VALUES('queuety:entries:0000000000000000060:events:0',NULL,'[[1,1717243201.946,{"word":"one"}]]');
INSERT INTO "queuety_cells" VALUES('queuety:entries:0000000000000000060:logs:0',NULL,'[[1,1717243201.947,["warning","shop","Said one"]]]');
INSERT INTO "queuety_cells" VALUES('queuety:gate:closed',1.74852432019200286863e+10,'{"label": "the closed limit", "capacity": 100, "holders": {"0": [0, null]}, "oldest": [], "newest": [17485243201.917], "first_chunk": 0, "next_chunk": 0, "last_lapse": 17485243201.917, "waiting": true, "promised": 0, "promised_until": 1717243202.940187}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:rate_limited:15768000000.0:rare',17485243201.782,'{"label": "the rate limit \"rare\" (3 per 1.5768e+10 s)", "capacity": 3, "holders": {}, "oldest": [], "newest": [17485243201.782, 17485243201.812, 17485243201.822], "first_chunk": 0, "next_chunk": 0, "last_lapse": 17485243201.822, "waiting": true, "promised": 0, "promised_until": 1717243202.8371434}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:rate_limited:15768000000.0:tokens',17502480000.0,'{"label": "the rate limit \"tokens\" (10 per 1.5768e+10 s)", "capacity": 10, "holders": {"0": [0, null]}, "oldest": [], "newest": [], "first_chunk": 0, "next_chunk": 0, "last_lapse": 0.0, "waiting": true, "promised": 0, "promised_until": 1717243202.9042168}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:rate_limited:60.0:brief',1.7172432698260006905e+09,'{"label": "the rate limit \"brief\" (2 per 60 s)", "capacity": 2, "holders": {}, "oldest": [], "newest": [1717243269.8260007, 1717243269.8280005], "first_chunk": 0, "next_chunk": 0, "last_lapse": 1717243269.8280005, "waiting": true, "promised": 0, "promised_until": 1717243210.8330846}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:rate_limited:60.0:refusing',1.71724680985002183921e+09,'{"label": "the rate limit \"refusing\" (100 per 60 s)", "capacity": 100, "holders": {"0": [0, null]}, "oldest": [], "newest": [1717243269.8500004], "first_chunk": 0, "next_chunk": 0, "last_lapse": 1717243269.8500004, "waiting": true, "promised": 0, "promised_until": 1717243210.8520722}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:rate_limited:60.0:tokens a minute',1.71724326989999985697e+09,'{"label": "the rate limit \"tokens a minute\" (10 per 60 s)", "capacity": 10, "holders": {"0": [0, null]}, "oldest": [], "newest": [], "first_chunk": 0, "next_chunk": 0, "last_lapse": 0.0, "waiting": true, "promised": 0, "promised_until": 1717243210.8470778}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:without_overlapping:account 2',NULL,'{"label": "the lock \"account 2\"", "capacity": 1, "holders": {"99": [2867203854467975055, null]}, "oldest": [], "newest": [], "first_chunk": 0, "next_chunk": 0, "last_lapse": 0.0, "waiting": false, "promised": 0, "promised_until": 0.0}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:without_overlapping:account 3',NULL,'{"label": "the lock \"account 3\"", "capacity": 1, "holders": {"100": [2867203854467975055, null]}, "oldest": [], "newest": [], "first_chunk": 0, "next_chunk": 0, "last_lapse": 0.0, "waiting": false, "promised": 0, "promised_until": 0.0}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:without_overlapping:account 4',NULL,'{"label": "the lock \"account 4\"", "capacity": 1, "holders": {"101": [2867203854467975055, null]}, "oldest": [], "newest": [], "first_chunk": 0, "next_chunk": 0, "last_lapse": 0.0, "waiting": false, "promised": 0, "promised_until": 0.0}');
INSERT INTO "queuety_cells" VALUES('queuety:gate:without_overlapping:single',NULL,'{"label": "the lock \"single\"", "capacity": 1, "holders": {"71": [2358624460932284840, null]}, "oldest": [], "newest": [], "first_chunk": 0, "next_chunk": 0, "last_lapse": 0.0, "waiting": true, "promised": 0, "promised_until": 1717243204.4932375}');
INSERT INTO "queuety_cells" VALUES('queuety:paused:paused',NULL,'true');
INSERT INTO "queuety_cells" VALUES('queuety:stream:0000000000000000060:events',NULL,'{"length": 1, "size": 38, "is_full": false, "token": 1398897404628538422, "sequence": 1}');
INSERT INTO "queuety_cells" VALUES('queuety:stream:0000000000000000060:logs',NULL,'{"length": 1, "size": 53, "is_full": false, "token": 1398897404628538422, "sequence": 2}');
INSERT INTO "queuety_cells" VALUES('queuety:turns:busy',NULL,'{"last":[[0,""]]}');
INSERT INTO "queuety_cells" VALUES('queuety:turns:default',NULL,'{"last":[[0,"tenant é"]]}');
INSERT INTO "queuety_cells" VALUES('queuety:turns:doomed',NULL,'{"last":[[0,"tenant é"]]}');
INSERT INTO "queuety_cells" VALUES('queuety:worker:old-host:5327:45f7',1717243807.135,'{"host": "old-host", "pid": 5327, "queues": ["busy", "ticks"], "processes": 1, "threads": 8, "started_at": 1717243203.037, "version": "0.2.0", "seen_at": 1717243207.135, "locked": []}');
INSERT INTO "queuety_cells" VALUES('queuety:worker:old-host:5671:d20c',1717243809.372,'{"host": "old-host", "pid": 5671, "queues": ["books"], "processes": 1, "threads": 1, "started_at": 1717243209.372, "version": "0.2.0", "seen_at": 1717243209.372, "locked": []}');
INSERT INTO "queuety_cells" VALUES('schedule:millennial',NULL,'{"timetable":"every 31000000000 s","handled_until":1717243203.396361,"last_job":19}');
INSERT INTO "queuety_cells" VALUES('schedule:nightly',NULL,'{"timetable":"30 3 * * * (Europe/Helsinki)","handled_until":1717243203.3963125,"last_job":null}');
INSERT INTO "queuety_cells" VALUES('schedule:often',NULL,'{"timetable":"every 0.5 s","handled_until":1717243209.5,"last_job":96}');
INSERT INTO "queuety_cells" VALUES('schedules:definition:resting',NULL,'{"schedule":{"name":"resting","cron":"0 4 * * *","every":null,"timezone":"Asia/Tokyo","overlap":"skip","jitter":0.0},"job":{"payload":"{}","name":"jobs.tick","max_attempts":5}}');
INSERT INTO "queuety_cells" VALUES('schedules:definition:stored',NULL,'{"schedule":{"name":"stored","cron":null,"every":86400.0,"timezone":"UTC","overlap":"skip","jitter":0.0},"job":{"payload":"{\"who\"\t\t:{\"fullName\"\t:\"\",\"email\"\t:null,\"homeAddress\":{\"street\":\"Töölönkatu 1\",\"floor\":null,\"postCode\"\t:\"00100\"},\"others\":[{\"street\":\"A\",\"floor\"\t:null,\"postCode\":\"2\"},{\"street\":\"B\\\"\\t:\",\"floor\"\t:null,\"postCode\"\t:\"00100\"}],\"by_role\":{\"billing\":{\"street\":\"C\",\"floor\"\t:null,\"postCode\"\t:\"00100\"}}},\"note\"\t\t:\"moved\",\"urgent\":true}","name":"jobs.update","queue":"stored","max_attempts":5,"meta":"{\"trace\":\"t\",\"queuety:group\":\"tenant é\",\"queuety:options\":{\"expires\":\"2500-01-01T00:00:00+00:00\"}}"}}');
INSERT INTO "queuety_cells" VALUES('schedules:due:001717286400000000:stored',NULL,'422');
INSERT INTO "queuety_cells" VALUES('schedules:state:millennial',NULL,'{"timetable":"every 31000000000 s","handled_until":1717243203.396361,"paused":false,"last_job":19,"last_run":1717243201.3650212,"last_state":null,"index_key":null}');
INSERT INTO "queuety_cells" VALUES('schedules:state:nightly',NULL,'{"timetable":"30 3 * * * (Europe/Helsinki)","handled_until":1717243203.3963125,"paused":false,"last_job":null,"last_run":null,"last_state":null,"index_key":null}');
INSERT INTO "queuety_cells" VALUES('schedules:state:often',NULL,'{"timetable":"every 0.5 s","handled_until":1717243209.5,"paused":false,"last_job":96,"last_run":1717243209.6130455,"last_state":null,"index_key":null}');
INSERT INTO "queuety_cells" VALUES('schedules:state:resting',NULL,'{"timetable":"0 4 * * * (Asia/Tokyo)","handled_until":1717243209.821079,"paused":true,"last_job":null,"last_run":null,"last_state":null,"index_key":null}');
INSERT INTO "queuety_cells" VALUES('schedules:state:stored',NULL,'{"timetable":"every 86400 s","handled_until":1717243209.8201203,"paused":false,"last_job":null,"last_run":null,"last_state":null,"index_key":"schedules:due:001717286400000000:stored"}');
INSERT INTO "queuety_cells" VALUES('throttles_cause:15768000000.0:supplier',1.74852432018651046752e+10,'"ConnectionError: The supplier is down."');
INSERT INTO "queuety_cells" VALUES('throttles_exceptions:15768000000.0:supplier',1.74852432018650627131e+10,'{"count":2,"max":2,"until":17485243201.865036}');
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
, group_key TEXT);
INSERT INTO "queuety_jobs" VALUES(1,'done','default','jobs.act',0,1,0,2,0,0,0,0,1717243201.296,1717243201.296,169952431967020300,1717243216.512,1.71724320151272821432e+09,1.71724320151351690297e+09,NULL,0.5,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,'Halfway','{"trace":"return","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"return"}','{"did":"return"}','tenant é');
INSERT INTO "queuety_jobs" VALUES(2,'failed','default','jobs.act',0,2,0,2,0,0,1,0,1717243201.298,1.71724320153600072862e+09,NULL,NULL,1717243201.561,1.71724320156600070001e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'ValueError','ValueError: It went wrong: é€😀',NULL,'{"trace":"raise","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"raise"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(3,'done','default','jobs.act',0,2,0,2,0,0,1,0,1717243201.298,1.717243201577000618e+09,1027249836943434833,1717243216.581,1.71724320158247256281e+09,1.71724320158469533916e+09,NULL,0.5,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,'Halfway','{"trace":"raise once","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"raise once"}','{"did":"raise once"}','tenant é');
INSERT INTO "queuety_jobs" VALUES(4,'failed','default','jobs.act',0,1,0,2,0,0,1,0,1717243201.299,1717243201.299,NULL,NULL,1717243201.604,1.71724320161600065232e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'Fail','Fail: It cannot work.',NULL,'{"trace":"fail","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"fail"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(5,'skipped','default','jobs.act',0,0,0,2,0,0,1,0,1717243201.3,1717243201.3,NULL,NULL,1717243201.622,1.71724320162800049779e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,'jobs.act: Not needed.',NULL,NULL,NULL,'{"trace":"skip","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"skip"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(6,'waiting','default','jobs.act',0,0,0,2,0,0,1,0,1717243201.3,1717243201.3,NULL,NULL,1717243201.633,NULL,NULL,NULL,NULL,'mine:awaited','old-host:5209',NULL,'It is waiting for a cell.',NULL,NULL,NULL,'{"trace":"wait","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"wait"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(7,'done','default','jobs.act',0,1,0,2,0,0,0,0,1717243201.3,1717243201.3,3967456241012446429,1717243216.655,1.7172432016560213566e+09,1.71724320165815591814e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,'Its result was not stored. The result cannot be written as JSON: Error serializing to JSON: ValueError: Unable to serialize unknown type: <class ''object''>',NULL,NULL,NULL,'{"trace":"unstorable","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"unstorable"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(8,'cancelled','default','jobs.act',0,0,0,2,0,0,0,0,1717243201.301,1717243201.301,NULL,NULL,NULL,1.71724320130300092701e+09,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"cancelled"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(9,'delayed','default','jobs.act',0,0,0,2,0,0,0,0,1717243201.314,17485243201.314,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"delayed"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(10,'delayed','default','jobs.act',0,0,0,2,0,0,0,0,1717243201.315,1717246801.315,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"due"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(11,'delayed','default','jobs.patient',0,1,0,5,0,0,1,0,1717243201.319,17485243201.529,NULL,NULL,1717243201.524,NULL,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'ConnectionError','ConnectionError: No answer.',NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(12,'ready','later','jobs.act',5,0,0,2,0,0,0,0,1717243201.32,1717243201.32,NULL,NULL,NULL,NULL,NULL,NULL,'key',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"unique"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(13,'ready','later','jobs.Parcel',0,0,0,5,0,0,0,0,1717243201.325,1717243201.325,NULL,NULL,NULL,NULL,NULL,NULL,'78c00f6f3d2e3496fa9fdb86bd1ab92cb986f6b868efa0e8a2f7b6bdde7703b9',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"id":"00000000-0000-0000-0000-000000000007","sent":"2030-01-02T03:04:05.000006Z","keep_for":"P2DT1S","price":"1.10","weight":"Infinity","label":"AP8=","size":"large","tags":[1,2,3],"to":{"street":"Töölönkatu 1","floor":null,"postCode":"00250"}}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(14,'done','default','jobs.update',0,1,0,5,0,0,0,0,1717243201.329,1717243201.329,2832723168304738172,1717243216.541,1.71724320154408669467e+09,1.71724320155333399768e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{"who"		:{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}},"note"		:"moved","urgent":true}','{"given":{"home_address":{"street":"Töölönkatu 1","floor":null},"others":[{"street":"A","post_code":"2"},{"street":"B\"\t:"}],"by_role":{"billing":{"street":"C"}}},"all":{"full_name":"","email":null,"home_address":{"street":"Töölönkatu 1","floor":null,"post_code":"00100"},"others":[{"street":"A","floor":null,"post_code":"2"},{"street":"B\"\t:","floor":null,"post_code":"00100"}],"by_role":{"billing":{"street":"C","floor":null,"post_code":"00100"}}},"note":"moved","urgent":true,"positional":2}',NULL);
INSERT INTO "queuety_jobs" VALUES(15,'ready','later','jobs.update',0,0,0,5,0,0,0,0,1717243201.331,1717243201.331,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"who"		:{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}},"note"		:"moved","urgent":true}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(16,'waiting','default','elsewhere.job',0,0,0,NULL,0,0,0,0,1717243201.333,1717243201.333,NULL,NULL,1717243201.569,NULL,NULL,NULL,NULL,'queuety:unknown:elsewhere.job','old-host:5209',NULL,'No worker knows the job ''elsewhere.job''. It waits for one that imports it.','UnknownJob','UnknownJob: No worker knows the job ''elsewhere.job''. It waits for one that imports it.',NULL,NULL,'{"n":1}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(17,'delayed','unfit','jobs.act',0,0,0,2,0,0,0,0,1717243201.335,1.71724321636100077633e+09,NULL,NULL,1717243201.352,NULL,1.71724320136100077629e+09,NULL,NULL,NULL,'old-host:5209',NULL,'Its payload does not fit, so it waits for newer code. jobs.act: Field "what" is missing.','PayloadError','PayloadError: jobs.act: Field "what" is missing.',NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(18,'ready','paused','jobs.act',0,0,0,2,0,0,0,0,1717243201.363,1717243201.363,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"paused"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(19,'done','default','jobs.tick',0,1,0,5,0,0,0,0,1717243201.366,1717243201.366,4050733110988304500,1717243216.578,1.71724320157816529269e+09,1.71724320157989454268e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"schedule": "millennial", "scheduled_for": "2024-06-01T12:00:01.365021+00:00"}','{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(20,'failed','default','jobs.Doomed',0,1,0,5,0,0,1,0,1717243201.372,1717243201.372,NULL,NULL,1717243201.668,1.7172432016740005016e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'Fail','Fail: It is doomed.',NULL,'{"trace":"t","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(21,'failed','doomed','jobs.Doomed',0,1,0,5,0,0,1,0,1717243201.374,1717243201.374,NULL,NULL,1717243201.397,1.71724320140700078014e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'Fail','Fail: It is doomed.',NULL,'{"trace":"t","queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(22,'ready','doomed','jobs.Doomed:failed',2147483647,0,0,NULL,0,0,0,0,1717243201.409,1717243201.409,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"id": 21, "attempt": 1, "meta": "{\"trace\":\"t\",\"queuety:group\":\"tenant \u00e9\",\"queuety:options\":{\"expires\":\"2500-01-01T00:00:00+00:00\"}}", "error": ["Fail", "It is doomed.", "Traceback (most recent call last):\n  File \"middleware.py\", line 20, in handle\n    return next(job)\n           ^^^^^^^^^\n  File \"middleware_chain.py\", line 58, in next\n    return self.through(layers[1:], job)\n           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^\n  File \"middleware_chain.py\", line 32, in through\n    self._call(layers, job)\n  File \"middleware_chain.py\", line 67, in _call\n    returned = handle(job, next)\n               ^^^^^^^^^^^^^^^^^\n  File \"capture.py\", line 34, in handle\n    return next(job)\n           ^^^^^^^^^\n  File \"middleware_chain.py\", line 58, in next\n    return self.through(layers[1:], job)\n           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^\n  File \"middleware_chain.py\", line 36, in through\n    self.result = self.awaited(job.handle())\n                               ^^^^^^^^^^^^\n  File \"jobs.py\", line 146, in handle\n    raise Fail(\"It is doomed.\")\nqueuety_core.model.control.Fail: It is doomed.\n"]}','{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(23,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.417,1717243201.417,3089194402846252076,1717243216.588,1.71724320158870172496e+09,1.7172432015918381214e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7036790279", "flow_part": 1}','{"number":1}','1',NULL);
INSERT INTO "queuety_jobs" VALUES(24,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.417,1717243201.417,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d7036790279:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7036790279", "flow_part": 2}','{"number":2}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(25,'waiting','default','jobs.add',0,0,0,5,0,0,0,0,1717243201.417,1717243201.417,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d7036790279:turn:3',NULL,NULL,'It is waiting for jobs.add in flow 619d2d7036790279.',NULL,NULL,NULL,'{"flow": "619d2d7036790279", "flow_part": 3}','{"number":4}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(26,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.419,1717243201.419,1910975073525006115,1717243216.617,1.71724320161938643451e+09,1717243201.61988,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7037310093", "flow_part": 1}','{"number":1}','1',NULL);
INSERT INTO "queuety_jobs" VALUES(27,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.419,1717243201.419,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7037310093", "flow_part": 2}','{"number":2}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(28,'failed','default','jobs.act',0,1,0,2,0,0,1,0,1717243201.421,1717243201.421,NULL,NULL,1717243201.629,1.71724320163200044634e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'Fail','Fail: It cannot work.',NULL,'{"flow": "619d2d7037ae09f2", "flow_part": 1}','{"what":"fail"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(29,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.421,1717243201.421,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7037ae09f2", "flow_part": 2}','{"number":2}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(30,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.423,1717243201.423,1153329792888480223,1717243216.641,1.71724320164084458349e+09,1.71724320164382815356e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d70386983f5", "flow_part": 1}','{"number":1}','1',NULL);
INSERT INTO "queuety_jobs" VALUES(31,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.423,1717243201.423,3528625329878026413,1717243216.661,1.71724320166434073447e+09,1.71724320166688156127e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d70386983f5", "flow_part": 5}','{"number":2}','3',NULL);
INSERT INTO "queuety_jobs" VALUES(32,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.423,1717243201.423,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d70386983f5:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d70386983f5", "flow_part": 6}','{"number":4}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(33,'done','default','jobs.add',0,1,0,5,0,0,0,0,1717243201.423,1717243201.423,3638425197864999241,1717243216.682,1.71724320168242812153e+09,1.7172432016846985817e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d70386983f5", "flow_part": 3}','{"number":8}','9',NULL);
INSERT INTO "queuety_jobs" VALUES(34,'waiting','default','jobs.add',0,0,0,5,0,0,0,0,1717243201.423,1717243201.423,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d70386983f5:turn:4',NULL,NULL,'It is waiting for a batch of 2 jobs and jobs.add in flow 619d2d70386983f5.',NULL,NULL,NULL,'{"flow": "619d2d70386983f5", "flow_part": 4}','{"number":100}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(35,'done','default','jobs.quote',0,1,0,5,0,0,0,0,1717243201.425,1717243201.425,1379342170463759433,1717243216.721,1.71724320172363829613e+09,1.71724320172842383385e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7038e68c51", "flow_part": 1}','{}','["1.10","2030-01-02"]',NULL);
INSERT INTO "queuety_jobs" VALUES(36,'ready','later','jobs.show_results',0,0,0,5,0,0,0,0,1717243201.425,1717243201.425,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d7038e68c51:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7038e68c51", "flow_part": 2}','{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(37,'done','default','jobs.act',0,1,0,2,0,0,0,0,1717243201.429,1717243201.429,2810025234266750388,1717243216.751,1.71724320175430297851e+09,1.71724320175459790232e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,'Its result was not stored. The result cannot be written as JSON: Error serializing to JSON: ValueError: Unable to serialize unknown type: <class ''object''>',NULL,NULL,NULL,'{"flow": "619d2d7039638985", "flow_part": 1}','{"what":"unstorable"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(38,'ready','later','jobs.show_results',0,0,0,5,0,0,0,0,1717243201.429,1717243201.429,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'flows:619d2d7039638985:turn:2',NULL,NULL,NULL,NULL,NULL,NULL,'{"flow": "619d2d7039638985", "flow_part": 2}','{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(39,'done','default','jobs.rare',0,1,0,5,0,0,0,0,1717243201.431,1717243201.431,2563529678592412418,1717243216.776,1.71724320177935957905e+09,1717243201.78746,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(40,'done','default','jobs.rare',0,1,0,5,0,0,0,0,1717243201.431,1717243201.431,816175128392613913,1717243216.807,1.71724320181055665015e+09,1.71724320181313347809e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(41,'done','default','jobs.rare',0,1,0,5,0,0,0,0,1717243201.431,1717243201.431,4143884823845252634,1717243216.821,1.71724320182128834724e+09,1.71724320182387161256e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(42,'waiting','default','jobs.rare',0,0,0,5,0,0,0,0,1717243201.431,1717243201.431,NULL,NULL,1717243201.828,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:15768000000.0:rare','old-host:5209',NULL,'It is waiting for the rate limit "rare" (3 per 1.5768e+10 s).',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(43,'failed','default','jobs.call_supplier',0,1,0,1,0,0,1,0,1717243201.431,1717243201.431,NULL,NULL,1717243201.84,1.71724320185600066186e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'ConnectionError','ConnectionError: The supplier is down.',NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(44,'failed','default','jobs.call_supplier',0,1,0,1,0,0,1,0,1717243201.431,1717243201.431,NULL,NULL,1717243201.858,1.71724320187800049784e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'ConnectionError','ConnectionError: The supplier is down.',NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(45,'delayed','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.433,1.7485243201714820862e+10,NULL,NULL,1717243201.688,NULL,NULL,NULL,NULL,'durable:of:45:signal:approved','old-host:5209',NULL,'It is waiting for the signal "approved".',NULL,NULL,NULL,'{"trace":"to approve","queuety:group":"tenant é"}','{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(46,'delayed','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.434,1.74852432017479209906e+10,NULL,NULL,1717243201.736,NULL,NULL,NULL,NULL,'durable:of:46:signal:approved','old-host:5209',NULL,'It is waiting for the signal "approved".',NULL,NULL,NULL,'{"trace":"to turn down","queuety:group":"tenant é"}','{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(47,'ready','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.436,1717243209.853,NULL,NULL,1717243201.76,NULL,NULL,NULL,NULL,'durable:of:47:signal:approved','old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"trace":"approved","queuety:group":"tenant é"}','{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(48,'cancelled','default','jobs.order',0,0,0,5,0,0,1,0,1717243201.437,1.74852432018049201963e+10,NULL,NULL,1717243201.796,1.71724320985300040248e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"trace":"owed an undo","queuety:group":"tenant é"}','{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(49,'delayed','default','jobs.nap',0,0,0,5,0,0,1,0,1717243201.438,1.74852432018836822505e+10,NULL,NULL,1717243201.879,NULL,NULL,NULL,NULL,NULL,'old-host:5209',NULL,'It is sleeping at "nap".',NULL,NULL,NULL,NULL,'{"seconds":15768000000.0}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(50,'ready','later','more_jobs.describe',0,0,0,5,0,0,0,0,1717243201.439,1717243201.439,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"trace":"t","queuety:group":"a"}','{"text":"grouped"}',NULL,'a');
INSERT INTO "queuety_jobs" VALUES(51,'ready','later','more_jobs.describe',0,0,0,5,0,0,0,0,1717243201.44,1717243201.44,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"trace":"t","queuety:group":"a"}','{"text":"grouped"}',NULL,'a');
INSERT INTO "queuety_jobs" VALUES(52,'ready','later','more_jobs.describe',0,0,0,5,0,0,0,0,1717243201.45,1717243201.45,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"trace":"t","queuety:group":"tenant é"}','{"text":"grouped"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(53,'ready','unserved','more_jobs.describe',0,0,0,5,0,0,0,0,1717243201.455,1717243201.455,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"queuety:options":{"expires":"2024-06-01T13:00:01.455000+00:00"}}','{"text":"expired"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(54,'ready','later','more_jobs.describe',0,0,0,5,0,0,0,0,1717243201.458,1717243201.458,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"text":"lasting"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(55,'delayed','default','more_jobs.describe',0,0,0,5,0,0,0,0,1717243201.462,1.71724680149603438372e+09,NULL,NULL,NULL,NULL,NULL,NULL,'soon',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"queuety:group":"tenant é","queuety:options":{"debounce":{"seconds":3600.0,"key":"soon"}}}','{"text":"last"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(56,'delayed','default','more_jobs.describe',0,0,0,5,0,0,0,0,1717243201.492,1.74852432015000305168e+10,NULL,NULL,NULL,NULL,NULL,NULL,'put off',NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"queuety:options":{"debounce":{"seconds":15768000000.0,"key":"put off"}}}','{"text":"last"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(57,'done','default','more_jobs.Ask',0,1,0,5,0,0,0,0,1717243201.502,1717243201.502,2805713045346934638,1717243216.887,1.71724320188687896732e+09,1.71724320189286398883e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{"tokens":7}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(58,'waiting','default','more_jobs.Ask',0,0,0,5,0,0,0,0,1717243201.502,1717243201.502,NULL,NULL,1717243201.896,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:15768000000.0:tokens','old-host:5209',NULL,'It is waiting for the rate limit "tokens" (10 per 1.5768e+10 s). Its cost is 8.',NULL,NULL,NULL,NULL,'{"tokens":8}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(59,'waiting','default','more_jobs.shut_out',0,0,0,5,0,0,1,0,1717243201.503,1.71724320192300057411e+09,NULL,NULL,1717243201.925,NULL,NULL,NULL,NULL,'queuety:gate:closed','old-host:5209',NULL,'It is waiting for the closed limit.',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(60,'waiting','default','more_jobs.talk',0,0,0,5,0,0,1,0,1717243201.505,1717243201.505,NULL,NULL,1717243201.944,NULL,NULL,NULL,NULL,'durable:of:60:signal:go','old-host:5209',NULL,'It is waiting for the signal "go".',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(61,'waiting','default','more_jobs.parent',0,0,0,5,0,0,1,0,1717243201.506,1717243201.506,NULL,NULL,1717243201.996,NULL,NULL,NULL,NULL,'durable:of:61:signal:go','old-host:5209',NULL,'It is waiting for the signal "go".',NULL,NULL,NULL,NULL,'{"kind":"done"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(62,'waiting','default','more_jobs.parent',0,0,0,5,0,0,1,0,1717243201.507,1717243201.507,NULL,NULL,1717243201.967,NULL,NULL,NULL,NULL,'durable:of:62:ending:work','old-host:5209',NULL,'It is waiting for its child "work" (job 67).',NULL,NULL,NULL,NULL,'{"kind":"pending"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(63,'waiting','default','more_jobs.parent',0,0,0,5,0,0,1,0,1717243201.508,1717243201.508,NULL,NULL,1717243201.975,NULL,NULL,NULL,NULL,'durable:of:63:ending:work','old-host:5209',NULL,'It is waiting for its child "work" (flow 619d2d70bfee846f).',NULL,NULL,NULL,NULL,'{"kind":"flow"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(64,'waiting','default','more_jobs.parent',0,0,0,5,0,0,1,0,1717243201.51,1717243201.51,NULL,NULL,1717243202.03,NULL,NULL,NULL,NULL,'durable:of:64:signal:go','old-host:5209',NULL,'It is waiting for the signal "go".',NULL,NULL,NULL,NULL,'{"kind":"unstored"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(66,'done','default','jobs.quote',0,1,0,5,0,0,0,0,1717243201.961,1717243201.961,1470290684829403578,1717243216.994,1.71724320199367737772e+09,1.71724320199386978154e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"durable:parent": {"job": 61, "name": "work"}}','{}','["1.10","2030-01-02"]',NULL);
INSERT INTO "queuety_jobs" VALUES(67,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.972,1717243201.972,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"durable:parent": {"job": 62, "name": "work"}}','{"number":5}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(68,'done','default','jobs.quote',0,1,0,5,0,0,0,0,1717243201.979,1717243201.979,1426503754472413709,1717243217.003,1.71724320201244568819e+09,1.71724320201379036907e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,'{"durable:parent": {"job": 63, "name": "work", "in_flow": true}, "flow": "619d2d70bfee846f", "flow_part": 1}','{}','["1.10","2030-01-02"]',NULL);
INSERT INTO "queuety_jobs" VALUES(69,'ready','later','jobs.add',0,0,0,5,0,0,0,0,1717243201.979,1717243201.979,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"durable:parent": {"job": 63, "name": "work", "in_flow": true}, "flow": "619d2d70bfee846f", "flow_part": 2}','{"number":6}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(70,'done','default','jobs.act',0,1,0,2,0,0,0,0,1717243201.988,1717243201.988,3163884037835621159,1717243217.019,1.71724320202207636834e+09,1.71724320202272200588e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,'Its result was not stored. The result cannot be written as JSON: Error serializing to JSON: ValueError: Unable to serialize unknown type: <class ''object''>',NULL,NULL,NULL,'{"durable:parent": {"job": 64, "name": "work"}}','{"what":"unstorable"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(71,'processing','busy','jobs.single',0,0,0,5,0,0,0,0,1717243202.045,1717243202.045,2358624460932284840,1717243807.135,1717243203.384,NULL,NULL,NULL,NULL,NULL,'old-host:5327:45f7','["queuety:gate:without_overlapping:single"]',NULL,NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(72,'waiting','busy','jobs.single',0,0,0,5,0,0,0,0,1717243202.045,1717243202.045,NULL,NULL,1717243203.384,NULL,NULL,NULL,NULL,'queuety:gate:without_overlapping:single','old-host:5327:45f7',NULL,'It is waiting for the lock "single".',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(73,'waiting','busy','jobs.single',0,0,0,5,0,0,0,0,1717243202.045,1717243202.045,NULL,NULL,1717243203.384,NULL,NULL,NULL,NULL,'queuety:gate:without_overlapping:single','old-host:5327:45f7',NULL,'It is waiting for the lock "single".',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(74,'processing','busy','jobs.act',0,0,0,2,0,0,0,0,1717243202.048,1717243202.048,2358624460932284840,1717243807.135,1717243203.384,NULL,NULL,NULL,NULL,NULL,'old-host:5327:45f7',NULL,NULL,NULL,NULL,NULL,'{"queuety:group":"tenant é","queuety:options":{"expires":"2500-01-01T00:00:00+00:00"}}','{"what":"hang"}',NULL,'tenant é');
INSERT INTO "queuety_jobs" VALUES(75,'processing','busy','more_jobs.describe',0,0,0,5,0,0,0,0,1717243202.054,1.71724320205402112009e+09,2913446720592533925,1717243807.135,1717243203.453,NULL,NULL,NULL,NULL,NULL,'old-host:5327:45f7',NULL,NULL,NULL,NULL,NULL,'{"queuety:options":{"debounce":{"seconds":0.0,"key":"doc"}}}','{"text":"hang"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(86,'waiting','busy','more_jobs.describe',0,0,0,5,0,0,0,0,1717243208.408,1.71724320941302275658e+09,NULL,NULL,NULL,NULL,NULL,NULL,'doc','debounce:wait:doc',NULL,NULL,'It is waiting for job 75, which has the same key, to end.',NULL,NULL,NULL,'{"queuety:options":{"debounce":{"seconds":1.0,"key":"doc"}}}','{"text":"newest"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(87,'processing','cancelling','jobs.act',0,0,0,2,0,1,0,0,1717243208.423,1717243208.423,4611686018427387903,1717243808.426,1717243208.426,NULL,NULL,NULL,NULL,NULL,'old-host:1',NULL,NULL,NULL,NULL,NULL,NULL,'{"what":"cancelling"}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(96,'ready','ticks','jobs.tick',0,0,0,5,0,0,0,0,1717243209.614,1717243209.614,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"schedule": "often", "scheduled_for": "2024-06-01T12:00:09.500000+00:00"}','{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(99,'processing','books','more_jobs.Book',0,0,0,5,0,0,0,0,1717243209.792,1717243209.792,2867203854467975055,1717243809.798,1717243209.798,NULL,NULL,NULL,NULL,NULL,'old-host:5671:d20c','["queuety:gate:without_overlapping:account 2"]',NULL,NULL,NULL,NULL,NULL,'{"account":2}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(100,'processing','books','more_jobs.Book',0,0,0,5,0,0,0,0,1717243209.792,1717243209.792,2867203854467975055,1717243809.798,1717243209.798,NULL,NULL,NULL,NULL,NULL,'old-host:5671:d20c','{"queuety:gate:without_overlapping:account 3": "reserved"}',NULL,NULL,NULL,NULL,NULL,'{"account":3}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(101,'processing','books','more_jobs.Book',0,0,0,5,0,0,0,0,1717243209.792,1717243209.792,2867203854467975055,1717243809.798,1717243209.798,NULL,NULL,NULL,NULL,NULL,'old-host:5671:d20c','{"queuety:gate:without_overlapping:account 4": "reserved"}',NULL,NULL,NULL,NULL,NULL,'{"account":4}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(102,'ready','books','more_jobs.Book',0,0,0,5,0,0,0,0,1717243209.792,1717243209.792,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"account":5}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(103,'ready','books','more_jobs.Book',0,0,0,5,0,0,0,0,1717243209.792,1717243209.792,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"account":6}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(104,'ready','books','more_jobs.Book',0,0,0,5,0,0,0,0,1717243209.792,1717243209.792,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"account":7}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(105,'done','default','jobs.brief',0,1,0,5,0,0,0,0,1717243209.823,1717243209.823,367290617984901482,1717243224.826,1.71724320982603049275e+09,1.71724320982684135433e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(106,'done','default','jobs.brief',0,1,0,5,0,0,0,0,1717243209.823,1717243209.823,2522241955002718941,1717243224.828,1.71724320982831764217e+09,1.71724320982889270778e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(107,'waiting','default','jobs.brief',0,0,0,5,0,0,0,0,1717243209.823,1717243209.823,NULL,NULL,1717243209.829,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:60.0:brief','old-host:5209',NULL,'It is waiting for the rate limit "brief" (2 per 60 s).',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(108,'waiting','default','jobs.brief',0,0,0,5,0,0,0,0,1717243209.823,1717243209.823,NULL,NULL,1717243209.831,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:60.0:brief','old-host:5209',NULL,'It is waiting for the rate limit "brief" (2 per 60 s).',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(109,'delayed','default','jobs.nap',0,0,0,5,0,0,1,0,1717243209.823,1.71724326983592844009e+09,NULL,NULL,1717243209.833,NULL,NULL,NULL,NULL,NULL,'old-host:5209',NULL,'It is sleeping at "nap".',NULL,NULL,NULL,NULL,'{"seconds":60.0}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(110,'delayed','default','jobs.pay',0,1,0,5,0,0,1,0,1717243209.824,1.7172432698390004635e+09,NULL,NULL,1717243209.837,NULL,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,'ConnectionError','ConnectionError: No answer.',NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(111,'done','default','more_jobs.AskBriefly',0,1,0,5,0,0,0,0,1717243209.824,1717243209.824,1496934539457713469,1717243224.84,1.71724320984029269216e+09,1.71724320984090042118e+09,NULL,NULL,NULL,NULL,'old-host:5209',NULL,NULL,NULL,NULL,NULL,NULL,'{"tokens":7}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(112,'waiting','default','more_jobs.AskBriefly',0,0,0,5,0,0,0,0,1717243209.824,1717243209.824,NULL,NULL,1717243209.845,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:60.0:tokens a minute','old-host:5209',NULL,'It is waiting for the rate limit "tokens a minute" (10 per 60 s). Its cost is 6.',NULL,NULL,NULL,NULL,'{"tokens":6}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(113,'waiting','default','more_jobs.AskBriefly',0,0,0,5,0,0,0,0,1717243209.824,1717243209.824,NULL,NULL,1717243209.846,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:60.0:tokens a minute','old-host:5209',NULL,'It is waiting for the rate limit "tokens a minute" (10 per 60 s). Its cost is 4.',NULL,NULL,NULL,NULL,'{"tokens":4}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(114,'delayed','default','more_jobs.refused',0,0,0,5,0,0,1,0,1717243209.825,1.71724680985000038141e+09,NULL,NULL,1717243209.849,NULL,NULL,NULL,NULL,NULL,'old-host:5209',NULL,'The service asked for a pause.',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(115,'waiting','default','more_jobs.refused',0,0,0,5,0,0,0,0,1717243209.825,1717243209.825,NULL,NULL,1717243209.851,NULL,NULL,NULL,NULL,'queuety:gate:rate_limited:60.0:refusing','old-host:5209',NULL,'It is waiting for the rate limit "refusing" (100 per 60 s).',NULL,NULL,NULL,NULL,'{}',NULL,NULL);
INSERT INTO "queuety_jobs" VALUES(116,'ready','default','queuety:undo',0,0,0,10,0,0,0,0,1717243209.854,1717243209.854,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'{"trace":"owed an undo","undoes":48,"queuety:group":"tenant é"}','{"payload":{"who":{"fullName"	:"","email"	:null,"homeAddress":{"street":"Töölönkatu 1","floor":null,"postCode"	:"00100"},"others":[{"street":"A","floor"	:null,"postCode":"2"},{"street":"B\"\t:","floor"	:null,"postCode"	:"00100"}],"by_role":{"billing":{"street":"C","floor"	:null,"postCode"	:"00100"}}}},"job_id": 48, "name": "jobs.order", "meta": {"trace": "owed an undo"}}',NULL,'tenant é');
CREATE TABLE queuety_schema (
	version INTEGER NOT NULL
, additions INTEGER DEFAULT 1 NOT NULL);
INSERT INTO "queuety_schema" VALUES(1,3);
CREATE INDEX queuety_attempts_job ON queuety_attempts (job_id);
CREATE INDEX queuety_delayed ON queuety_jobs (available_at, queue) WHERE status = 'delayed';
CREATE INDEX queuety_ended ON queuety_jobs (status, queue, finished_at) WHERE status = 'done' OR status = 'failed' OR status = 'skipped' OR status = 'cancelled';
CREATE INDEX queuety_expiring ON queuety_cells (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX queuety_parked ON queuety_jobs (wait_key, priority DESC, id, status, queue) WHERE wait_key IS NOT NULL AND (status = 'delayed' OR status = 'waiting');
CREATE INDEX queuety_processing ON queuety_jobs (id) WHERE status = 'processing';
CREATE INDEX queuety_ready ON queuety_jobs (queue, priority DESC, id) WHERE status = 'ready';
CREATE UNIQUE INDEX queuety_unique ON queuety_jobs (unique_key) WHERE unique_key IS NOT NULL AND (status = 'ready' OR status = 'delayed' OR status = 'waiting' OR status = 'processing');
CREATE INDEX queuety_unsuccessful ON queuety_jobs (status, id) WHERE status = 'failed' OR status = 'skipped' OR status = 'cancelled';
CREATE INDEX queuety_grouped ON queuety_jobs (queue, priority DESC, group_key, id) WHERE group_key IS NOT NULL AND status || '' = 'ready';
CREATE INDEX queuety_ungrouped ON queuety_jobs (queue, priority DESC, id) WHERE group_key IS NULL AND status || '' = 'ready';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('queuety_jobs',117);
COMMIT;
