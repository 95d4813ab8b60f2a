// Runs submitted commands, two at a time, and keeps their progress in shared.board.
// The underscore keeps a function out of shared.runner.
const { execFile: _execFile } = require("node:child_process");

const AT_ONCE = 2;
const ROWS_KEPT = 15;
/** @type {Set<import("node:child_process").ChildProcess>} */
const running = new Set();

/** @param {string[]} command */
function _check(command) {
  if (!Array.isArray(command) || command.length === 0 || !command.every((word) => typeof word === "string")) {
    throw new TypeError('a command is a list of words, such as ["make", "test"]');
  }
}

/**
 * Names a command that members and webhooks may start.
 * @param {string} job
 * @param {string[]} command The program and its arguments.
 */
function define(job, command) {
  _check(command);
  shared.commands.set(job, command);
  shared.board.jobs = [...shared.commands.keys()].sort();
}

/** @param {string} job */
function start(job) {
  const command = shared.commands.get(job);
  if (!command) throw new RangeError(`there is no job named ${job}`);
  submit(job, koine.copy(command));
}

/**
 * Queues a build of any command.
 * @param {string} name
 * @param {string[]} command The program and its arguments.
 */
function submit(name, command) {
  _check(command);
  const build = { name, command, by: koine.caller?.user ?? "", state: "queued", seconds: 0, summary: "" };
  koine.patch("board", [
    { op: "add", path: "/builds/-", value: build },
    { op: "replace", path: "/idle", value: false },
  ]);
}

// Other threads may run during any use of `shared`, so all of the runner's work takes turns on Node's loop.
// A job belongs to this module, whereas a timer set by an observer would end with the client that wrote.
function _schedule() {
  koine.post(() => setImmediate(_advance));
}

function _advance() {
  const builds = shared.board.builds;
  while (builds.length > ROWS_KEPT && ["passed", "failed"].includes(builds[0].state)) builds.shift();
  for (const build of builds) {
    if (build.state === "queued" && running.size < AT_ONCE) _run(build);
  }
  if (running.size === 0) _declareIdle(koine.copy(builds));
}

/** @param {Build[]} seen */
function _declareIdle(seen) {
  if (seen.some((build) => build.state === "queued")) return;
  try {
    koine.patch("board", [
      { op: "test", path: "/builds", value: seen },
      { op: "replace", path: "/idle", value: true },
    ]);
  } catch {
    // A build came in meanwhile, and the observer sees to it.
  }
}

/** @param {Build} build A live row of the board. */
function _run(build) {
  const started = Date.now();
  const elapsed = () => Math.round((Date.now() - started) / 100) / 10;
  const clock = koine.every(200, () => (build.seconds = elapsed()));
  const [program, ...words] = build.command;
  const child = _execFile(program, words, { maxBuffer: 64 << 20 }, (error, stdout, stderr) => {
    clock.cancel();
    running.delete(child);
    build.seconds = elapsed();
    build.summary = shared.build_log.summarise(stdout + stderr || (error?.message ?? ""), !error);
    build.state = error ? "failed" : "passed";
    koine.emit("build.done", koine.copy(build));
    _advance();
  });
  running.add(child);
  build.state = "running";
}

function on_start() {
  shared.board ??= { builds: [], jobs: [], trends: {}, idle: true };
  shared.commands ??= {};
  // These were running when the last daemon, or the last version of this module, ended.
  for (const build of shared.board.builds) {
    if (build.state === "running") Object.assign(build, { state: "failed", summary: "interrupted" });
  }
  koine.observe(shared, "board.idle", (change) => {
    if (change.new === false) _schedule();
  });
  _schedule();
}

function on_stop() {
  for (const child of running) child.kill();
}
