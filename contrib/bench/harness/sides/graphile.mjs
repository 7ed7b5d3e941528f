// graphile-worker's process: node graphile.mjs NODE_FOLDER migrate|default|LOCAL_QUEUE_SIZE
import { openSync, writeSync } from "node:fs";
import { createRequire } from "node:module";

const [folder, mode] = process.argv.slice(2);
const { Logger, run, runMigrations } = createRequire(`${folder}/`)("graphile-worker");
const trial = JSON.parse(process.env.BENCH_TRIAL);
const logger = new Logger(() => (level, message) => level === "error" && console.error(message));
const common = { connectionString: trial.url, logger };

// Node cannot map the stopwatch's file, and a write for each job would slow it down. So start times
// are collected, and written once for each turn of the event loop. hrtime is Python's monotonic.
const stopwatch = openSync(trial.stopwatch, "r+");
const starts = new Float64Array(400_000 * Math.ceil(trial.scale));
let unwritten = [];

function noop({ n }) {
  const [seconds, nanoseconds] = process.hrtime();
  starts[n] = seconds + nanoseconds / 1e9;
  if (unwritten.push(n) === 1) setImmediate(writeStarts);
}

// Only runs of consecutive jobs are written together: the gaps belong to another process.
function writeStarts() {
  const jobs = Uint32Array.from(unwritten).sort();
  unwritten = [];
  let first = 0;
  for (let next = 1; next <= jobs.length; next++) {
    if (jobs[next] === jobs[next - 1] + 1) continue;
    writeSync(stopwatch, starts, 8 * jobs[first], 8 * (next - first), 8 * jobs[first]);
    first = next;
  }
}

if (mode === "migrate") {
  await runMigrations(common);
} else {
  const batched = {
    concurrentJobs: 24,
    maxPoolSize: 25,
    localQueue: { size: Number(mode) },
    completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
  };
  const preset = { worker: mode === "default" ? {} : batched };
  const runner = await run({ ...common, taskList: { noop }, crontab: "", preset });
  await runner.promise;
}
