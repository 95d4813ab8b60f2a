#include "clients/cli/syntax.h"

#include <algorithm>
#include <limits>

#include "clients/cli/commands.h"
#include "clients/cli/copy/copy.h"
#include "clients/cli/interpreter/interpreter.h"
#include "clients/cli/run/run.h"
#include "clients/cli/types/types.h"

namespace koine::cli {
namespace {

constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

/// A command's own flags, and then those of every command that talks to a daemon.
std::vector<Flag> addressed(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {{"--connect", "-c", "ADDRESS",
        "The daemon: unix:PATH, or HOST:PORT after tcp:, tls:, http:, https:, ws: or wss:", &Options::address},
       {"--token-file", "", "FILE", "The file that holds the token for a network address", &Options::token_file},
       {"--ca-file", "", "FILE", "Trust these certificates in place of the system's", &Options::ca_file}});
  return flags;
}

/// As `addressed`, for a command that works in a workspace.
std::vector<Flag> connected(std::vector<Flag> flags) {
  flags.push_back(
      {"--workspace", "-w", "NAME", "Use this named workspace, which outlives the command", &Options::workspace});
  return addressed(std::move(flags));
}

Flag variable() {
  return {
      "--env", "-e", "NAME[=VALUE]",
      "Add to koine.env, and to the environment of an isolated or private process; a bare NAME takes your own variable",
      &Options::environment};
}

Flag from_template(std::string help) { return {"--template", "", "NAME", std::move(help), &Options::template_name}; }

Flag on_node(std::string help) { return {"--node", "", "NAME", std::move(help), &Options::node}; }

Flag engines() { return {"--engines", "", "LIST", "Start a private daemon, with only these engines", ForDaemon{}}; }

Flag engine_option() {
  return {"--engine-option", "", "NAME.SETTING=VALUE", "Start a private daemon, with this setting of an engine",
          ForDaemon{}};
}

Flag modules() {
  return {"--modules", "", "DIR", "Start a private daemon, with the modules in this folder", ForDaemon{}};
}

/// As `connected`, with those of every command that runs scripts.
std::vector<Flag> scripted(std::vector<Flag> flags) {
  flags.insert(
      flags.end(),
      {variable(),
       {"--isolated", "", "", "Run in an isolated workspace, which is a process of its own", &Options::isolated},
       from_template("Fork the process from this template; implies --isolated"),
       on_node("In a cluster, run on this node and not the least loaded; implies --isolated"),
       {"--here", "", "",
        "Give the process your folder, environment, umask and standard streams, as when no address is given; implies "
        "--isolated",
        &Options::here},
       {"--private", "", "", "Start a daemon for this command alone", &Options::private_daemon},
       engines(),
       engine_option(),
       modules()});
  return connected(std::move(flags));
}

Flag language(std::string help) { return {"--language", "-l", "LANGUAGE", std::move(help), &Options::language}; }

Command stand_in(const std::string& name, std::string language, std::vector<std::string> examples) {
  return {.name = name,
          .operands = "[ARGUMENT...]",
          .summary = "Run what " + name + " would, in a process forked from a warm template",
          .details =
              "All that follows " + name +
              " is the interpreter's, --help included. The program has your folder, "
              "environment and standard streams. The stock interpreter runs it instead where you have no daemon on a "
              "Unix socket, or where the result could differ.",
          .examples = std::move(examples),
          .flags = {from_template("Fork the process from this template"),
                    {"--connect", "-c", "ADDRESS", "The daemon: unix:PATH", &Options::address}},
          .perform = interpret,
          .runs_scripts = true,
          .language = std::move(language)};
}

std::vector<Command> declare_commands() {
  const Flag scope = language("Look in this language's top-level scope, not in the registry");
  const Flag json{"--json", "", "", "Print only JSON on standard output", &Options::json};
  const Flag strings{"--string", "-s", "", "Take values as strings, even where they read as JSON", &Options::strings};
  const Flag timeout{"--timeout", "-t", "SECONDS", "The time limit (default none)", &Options::timeout};
  const Flag usual_timeout{"--timeout", "-t", "SECONDS", "The time limit (default 60; 0 for none)", &Options::timeout};
  const Flag detach{"--detach", "-d", "",
                    "Print a job's id at once, and leave the work to go on with no usual time limit; needs --workspace",
                    &Options::detach};
  const std::string paths = "PATH is dotted, or a JSON array of keys. ";
  const std::string values = "A value is JSON, or else a string. ";
  return {
      {.name = "eval",
       .operands = "CODE [-- ARGUMENT...]",
       .least_operands = 1,
       .most_operands = 1,
       .summary = "Evaluate code and print its value",
       .details = "CODE is - for standard input. A null value prints nothing.",
       .examples = {"koine eval -l python '2 ** 100'", "koine eval -l js --json '({ now: new Date() })'"},
       .flags =
           scripted({language("The language of the code, such as js, python or ruby"), usual_timeout, detach, json}),
       .perform = eval,
       .runs_scripts = true},
      {.name = "run",
       .operands = "[FILE...] [-- ARGUMENT...]",
       .most_operands = any_number,
       .summary = "Run scripts and Markdown files in one workspace",
       .details =
           "With no FILE, or with -, it reads standard input. In Markdown, each fenced block in a known "
           "language runs, unless it is tagged norun. The arguments become koine.args. On a daemon the workspace is "
           "isolated, and ends as an interpreter does.",
       .examples = {"koine run report.md -- ~/project", "koine run --keep-going --junit report.xml checks/*"},
       .flags = scripted(
           {language("The language, or markdown, of input with no known ending"),
            timeout,
            {"--keep-going", "-k", "", "Go on after a failure", &Options::keep_going},
            {"--junit", "", "FILE", "Write a JUnit report, with a case per block or script", &Options::junit_file},
            {"--common", "", "", "Run in the common process of the daemon, not in an isolated workspace",
             &Options::common},
            detach,
            json}),
       .perform = run,
       .runs_scripts = true,
       .converses = true,
       .isolates = true},
      stand_in("python", "python", {"koine python -m pytest -q", "koine --template tests python check.py"}),
      stand_in("node", "js", {"koine node build.ts"}),
      stand_in("ruby", "ruby", {"koine ruby -Itest test/all.rb"}),
      {.name = "repl",
       .operands = "[-- ARGUMENT...]",
       .summary = "Evaluate interactively, in any language",
       .details = "Type .py, .js or .rb to switch language, and .help for the rest.",
       .examples = {"koine repl -l python"},
       .flags = scripted({language("The language to start in"), timeout}),
       .perform = repl,
       .runs_scripts = true,
       .converses = true,
       .edits_lines = true},
      {.name = "call",
       .operands = "PATH [VALUE...]",
       .least_operands = 1,
       .most_operands = any_number,
       .summary = "Call a function and print its result",
       .details = paths + values,
       .examples = {"koine call board.start api 3", "koine call -w lab -l python fit '[1, 2, 3]' --kwarg degree=2"},
       .flags = connected({scope,
                           {"--kwarg", "", "NAME=VALUE", "Pass a keyword argument", &Options::keywords},
                           strings,
                           usual_timeout,
                           detach,
                           json}),
       .perform = call},
      {.name = "get",
       .operands = "[PATH]",
       .most_operands = 1,
       .summary = "Print the value at a path",
       .details = paths + "A string prints bare.",
       .examples = {"koine get build.state", "koine get -w lab -l python total"},
       .flags = connected(
           {scope,
            {"--fresh", "", "", "In a cluster, see every write that any node has acknowledged", &Options::fresh},
            usual_timeout,
            json}),
       .perform = get},
      {.name = "set",
       .operands = "PATH VALUE",
       .least_operands = 2,
       .most_operands = 2,
       .summary = "Write the value at a path",
       .details = paths + values + "VALUE is - for standard input.",
       .examples = {"koine set build.state done", "koine set limits - < limits.json"},
       .flags = connected({scope, strings, usual_timeout, json}),
       .perform = set},
      {.name = "keys",
       .operands = "[PATH]",
       .most_operands = 1,
       .summary = "List the keys or members at a path",
       .details = paths,
       .examples = {"koine keys", "koine keys -w lab -l ruby"},
       .flags = connected({scope, usual_timeout, json}),
       .perform = keys},
      {.name = "watch",
       .operands = "[PATH]",
       .most_operands = 1,
       .summary = "Print the value at a path, and again after each change",
       .details = paths,
       .examples = {"koine watch build", "koine watch --patches build"},
       .flags = connected(
           {scope, {"--patches", "", "", "Print each change as a JSON Patch", &Options::patches}, timeout, json}),
       .perform = watch,
       .converses = true},
      {.name = "wait",
       .operands = "PATH VALUE",
       .least_operands = 2,
       .most_operands = 2,
       .summary = "Wait until a path holds a value",
       .details = paths + values + "A path with nothing at it holds null.",
       .examples = {"koine wait build.state done --timeout 600"},
       .flags = connected({scope, strings, timeout, json}),
       .perform = wait,
       .converses = true},
      {.name = "workspace",
       .operands = "list | open NAME [-- ARGUMENT...] | close NAME | cancel NAME",
       .least_operands = 1,
       .most_operands = any_number,
       .choices = {"list", "open", "close", "cancel"},
       .summary = "List, open, close or interrupt named workspaces",
       .details = "open makes an isolated workspace, which --workspace NAME then uses until it is closed. cancel stops "
                  "what runs in a workspace, and keeps its state.",
       .examples = {"koine workspace open lab --template data --limit memory_bytes=2000000000", "koine workspace list"},
       .flags =
           addressed({from_template("Fork the process from this template"),
                      on_node("In a cluster, open it on this node and not the least loaded"),
                      {"--here", "", "", "Give it your folder, environment and umask, as when no address is given",
                       &Options::here},
                      {"--cwd", "", "DIR", "Its working folder", &Options::folder},
                      variable(),
                      {"--limit", "", "NAME=NUMBER", "Limit its memory_bytes, cpu_seconds, processes or open_files",
                       &Options::limits},
                      {"--idle", "", "SECONDS", "End it after so long with no request (default never)", &Options::idle},
                      usual_timeout,
                      json}),
       .perform = workspace},
      {.name = "job",
       .operands = "list | wait ID... | logs ID... | cancel ID...",
       .least_operands = 1,
       .most_operands = any_number,
       .choices = {"list", "wait", "logs", "cancel"},
       .summary = "List, wait for, read or cancel detached jobs",
       .details = "--detach starts one. wait prints its result or error, and ends with its status. logs prints what it "
                  "has printed. Neither stops the job if it times out or is interrupted.",
       .examples = {"job=$(koine call --detach -w lab -l python train)", "koine job wait --follow $job"},
       .flags = addressed(
           {{"--follow", "-f", "", "Print the job's output as it comes, until the job ends", &Options::follow},
            timeout,
            json}),
       .perform = job,
       .converses = true},
      {.name = "cp",
       .operands = "SOURCE... TARGET",
       .least_operands = 2,
       .most_operands = any_number,
       .summary = "Copy files and folders into or out of a workspace",
       .details = "One side is WORKSPACE:PATH, which starts at that workspace's folder. A source goes into a target "
                  "that is a folder or ends in a slash, and FOLDER/. stands for a folder's contents. - is standard "
                  "input or output. A file is replaced only once its copy is whole.",
       .examples = {"koine cp data lab:", "koine cp lab:out/report.pdf ."},
       .flags = connected(
           {{"--recursive", "-r", "", "Changes nothing: a folder is always copied whole", Unread{}}, timeout}),
       .perform = copy,
       .converses = true},
      {.name = "types",
       .summary = "Print TypeScript declarations of the modules' functions",
       .details = "They make the JavaScript client's call typed, for the functions that the token may call.",
       .examples = {"koine types > koine.d.ts", "koine types --modules modules > koine.d.ts"},
       .flags = addressed({usual_timeout, engines(), engine_option(), modules()}),
       .perform = types,
       .converses = true},
      {.name = "backup",
       .operands = "FILE",
       .least_operands = 1,
       .most_operands = 1,
       .summary = "Copy the daemon's state into a file",
       .details = "The copy holds the registry's plain data and the issued tokens, at one moment. A daemon starts from "
                  "it with --state-file. FILE is replaced only once the copy is whole.",
       .examples = {"koine backup monday.db"},
       .flags = addressed({timeout}),
       .perform = backup,
       .converses = true},
      {.name = "restore",
       .operands = "FILE",
       .least_operands = 1,
       .most_operands = 1,
       .summary = "Load a backup into an empty registry",
       .details = "It brings back the plain data and the issued tokens, in a cluster for every node. FILE is - for "
                  "standard input.",
       .examples = {"koine restore monday.db"},
       .flags = addressed({timeout, json}),
       .perform = restore,
       .converses = true},
      {.name = "status",
       .summary = "Show the daemon's version, engines, load and cluster",
       .examples = {"koine status --connect tls:koine.example:7400 --token-file token"},
       .flags = connected({usual_timeout, json}),
       .perform = status},
      {.name = "kernel",
       .operands = "install",
       .choices = {"install"},
       .summary = "Register Koine as a Jupyter kernel",
       .details = "Each notebook gets an isolated workspace. `koine kernel install --help` lists every option.",
       .examples = {"koine kernel install", "koine kernel install --connect tls:koine.example:7400 --token-file token"},
       .flags = addressed({from_template("Fork each notebook's process from this template"),
                           language("The language of a cell that names none"), engines(), engine_option(), modules()}),
       .perform = kernel,
       .is_front_end = true},
      {.name = "mcp",
       .summary = "Serve an agent by the Model Context Protocol",
       .details =
           "It speaks on the standard streams unless it is told to listen. `koine mcp --help` lists every option.",
       .examples = {"koine mcp --template guest", "koine mcp --listen http:127.0.0.1:7420 --token-file token"},
       .flags = addressed({from_template("Fork the agent's process from this template"),
                           {"--listen", "", "http:HOST:PORT", "Serve Streamable HTTP there", Unread{}},
                           engines(),
                           engine_option(),
                           modules()}),
       .perform = mcp,
       .is_front_end = true},
      {.name = "completions",
       .operands = "SHELL",
       .least_operands = 1,
       .most_operands = 1,
       .choices = {"bash", "zsh", "fish"},
       .summary = "Print the completion script for bash, zsh or fish",
       .examples = {"source <(koine completions bash)"},
       .perform = completions},
  };
}

}  // namespace

const std::vector<Command>& commands() {
  static const std::vector<Command> declared = declare_commands();
  return declared;
}

const Command* find_command(std::string_view name) {
  const auto found = std::ranges::find(commands(), name, &Command::name);
  return found == commands().end() ? nullptr : &*found;
}

}  // namespace koine::cli
