#include <csignal>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/sandboxes.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/path.h"

namespace koine {
namespace {

using Type = Value::Type;

/// What the system takes for a name or an argument.
std::string c_text(const Value& value, std::string_view param) {
  if (!value.is(Type::string) && !value.is(Type::bytes)) wrong_param(param, "hold only strings or bytes");
  const std::string& text = value.is(Type::string) ? value.as_string() : value.as_bytes();
  if (text.find('\0') != std::string::npos) wrong_param(param, "hold no NUL character");
  return text;
}

std::vector<Entry> entries_of(const Value& map, std::string_view param) {
  if (!map.is_null() && !map.is(Type::map)) wrong_param(param, "be an object");
  return map.is_null() ? std::vector<Entry>() : map.as_map().entries;
}

ProcessLimits limits_of(Request& request) {
  ProcessLimits limits;
  const std::map<std::string, std::optional<std::int64_t>*, std::less<>> known{{"memory_bytes", &limits.memory_bytes},
                                                                               {"cpu_seconds", &limits.cpu_seconds},
                                                                               {"processes", &limits.processes},
                                                                               {"open_files", &limits.open_files},
                                                                               {"disk_bytes", &limits.disk_bytes}};
  for (const auto& [name, value] : entries_of(request.decoded("limits"), "limits")) {
    const auto found = name.is(Type::string) ? known.find(name.as_string()) : known.end();
    if (found == known.end())
      wrong_param("limits",
                  "hold only memory_bytes, cpu_seconds, processes, open_files and disk_bytes, not " + to_text(name));
    if (value.is_null()) continue;
    if (!value.is(Type::integer) || value.as_integer() < 1)
      wrong_param("limits." + found->first, "be an integer from 1");
    *found->second = value.as_integer();
  }
  return limits;
}

TokenScope::Paths granted_paths(const Value& listed, const std::string& param) {
  if (!listed.is(Type::list)) wrong_param(param, "be an array of paths");
  TokenScope::Paths paths;
  for (const Value& path : listed.as_list().items) {
    if (!path.is(Type::string) && !path.is(Type::list))
      wrong_param(param, "hold only dotted strings and arrays of keys");
    auto& keys = paths.emplace_back();
    for (const Value& key : parse_path(path)) {
      if (!key.is(Type::string) && !index_in(key)) wrong_param(param, "have only strings and indices as keys");
      keys.push_back(path_text({&key, 1}));
    }
  }
  return paths;
}

TokenScope rights_of(Request& request, const std::string& template_name) {
  const Settings& settings = request.services().settings;
  if (request.params().has("rights") && settings.templates.contains(template_name) &&
      !is_sandboxed(settings, template_name)) {
    wrong_param("rights", "go with a template that has a sandbox, since any other workspace may do everything");
  }
  TokenScope rights;
  const std::map<std::string, TokenScope::Paths*> known{{"read", &rights.read},
                                                        {"write", &rights.write},
                                                        {"call", &rights.call},
                                                        {"subscribe", &rights.subscribe},
                                                        {"emit", &rights.emit}};
  for (const auto& [name, listed] : entries_of(request.decoded("rights"), "rights")) {
    const auto found = name.is(Type::string) ? known.find(name.as_string()) : known.end();
    if (found == known.end())
      wrong_param("rights", "hold only read, write, call, subscribe and emit, not " + to_text(name));
    *found->second = granted_paths(listed, "rights." + found->first);
  }
  return rights;
}

std::string template_of(Request& request) {
  const TokenScope* const scope = request.connection().admission().scope;
  const std::string usual = scope != nullptr ? scope->template_name : "default";
  return std::string(request.params().string("template", usual));
}

bool opens_sandbox(Request& request) { return is_sandboxed(request.services().settings, template_of(request)); }

ProcessWishes wishes_of(Request& request, const std::vector<Entry>& variables) {
  const Params& params = request.params();
  ProcessWishes wishes{.template_name = template_of(request),
                       .replaces_environment = params.boolean("replace_env", false),
                       .limits = limits_of(request)};
  if (wishes.replaces_environment && opens_sandbox(request)) {
    RpcError refusal(Error(Fault::denied, "a sandbox takes no caller's whole environment; leave out replace_env"));
    refusal.data.emplace_back("parameter", "replace_env");
    throw RpcError(refusal);
  }
  if (const Value folder = request.decoded("cwd"); !folder.is_null()) {
    wishes.folder = c_text(folder, "cwd");
    if (wishes.folder.empty()) wrong_param("cwd", "not be empty");
  }
  for (const auto& [key, value] : variables) {
    const std::string name = c_text(key, "env");
    if (name.empty() || name.find('=') != std::string::npos)
      wrong_param("env", "have no name that is empty or holds '='");
    wishes.variables.emplace_back(name, value.is_null() ? std::nullopt : std::optional(c_text(value, "env")));
  }
  if (params.has("umask")) {
    if (params.count("umask", 0) > 0777) wrong_param("umask", "be at most 511, which is 777 in octal");
    wishes.umask = params.count("umask", 0);
  }
  return wishes;
}

Value open(Request& request) {
  // A longer wait would overflow the clock.
  constexpr std::int64_t longest_ms = std::int64_t{1} << 40;
  const Params& params = request.params();
  const ClusterSettings& cluster = request.services().settings.cluster;
  if (params.has("node") && !cluster.valkey) wrong_param("node", "be left out, since this daemon is in no cluster");
  std::vector<Entry> variables = entries_of(request.decoded("env"), "env");
  const Value arguments = request.decoded("args");
  if (!arguments.is_null() && !arguments.is(Type::list)) wrong_param("args", "be an array");
  IsolatedWorkspace::Options options{.process = wishes_of(request, variables),
                                     .keeps_late_output = params.string("late_output", "log") == "next"};
  if (const auto ms = params.count("idle_ms", 0); ms > 0)
    options.idle = std::chrono::milliseconds(std::min(ms, longest_ms));

  const PassedDescriptors descriptors = request.take_descriptors();
  if (params.boolean("streams", false)) {
    if (const auto count = descriptors.numbers().size(); count != 1 && count != PassedDescriptors::most)
      wrong_param("streams", "come with three descriptors or one, by SCM_RIGHTS on a Unix socket");
    options.process.streams = descriptors.numbers();
  }

  IsolatedWorkspace& workspace = *request.queue()->isolated();
  const int pid = start_process(request, options, rights_of(request, options.process.template_name));
  std::erase_if(variables,
                [&](const Entry& entry) { return entry.second.is_null() || options.process.replaces_environment; });
  if (!arguments.is_null() || !variables.empty()) {
    workspace.set_invocation(
        {.args = arguments.is_null() ? Value::list() : arguments, .env = Value::map(std::move(variables))});
  }
  std::vector<Entry> opened{{"workspace", request.queue()->name()}, {"pid", pid}};
  if (workspace.is_sandbox()) opened.emplace_back("sandbox", true);
  if (cluster.valkey) opened.emplace_back("node", cluster.node);
  return Value::map(std::move(opened));
}

Value finish(Request& request) {
  WorkspaceQueue& queue = *request.queue();
  const int status =
      queue.isolated()->finish(request.params().boolean("abandon", false), [&] { queue.handles().close(); });
  return Value::map({{"status", status}});
}

Value run(Request& request) {
  WorkspaceQueue& queue = *request.queue();
  const std::string_view language = request.params().string("language");
  const Value given = request.decoded("args");
  if (!given.is(Type::list)) wrong_param("args", "be an array");
  std::vector<std::string> arguments;
  for (const Value& argument : given.as_list().items) arguments.push_back(c_text(argument, "args"));
  if (const auto reason = queue.isolated()->decline_program(language, arguments))
    return Value::map({{"declined", *reason}});
  return Value::map({{"status", queue.isolated()->run_program(language, arguments, [&] { queue.handles().close(); })}});
}

Value signal(Request& request) {
  const Params& params = request.params();
  const std::int64_t number = params.count("signal", 0);
  if (number < 1 || number >= NSIG) wrong_param("signal", "be a signal's number");
  const auto workspace = request.services().workspaces.named(WorkspaceOwner::of(request.connection().admission()),
                                                             params.string("workspace"), Naming::isolated);
  workspace->isolated()->signal(static_cast<int>(number), params.boolean("group", false), workspace->is_opening());
  return {};
}

}  // namespace

void add_isolation_methods(MethodTable& methods) {
  methods.add(
      {.name = "workspace.open",
       .summary = "Start an isolated workspace: a process of its own, forked from a template.",
       .params =
           {{"workspace", ParamType::string, "Its name. Default: a made-up one, which ends with this connection."},
            {"template", ParamType::string, "The template's name. Default: default, or the token's own."},
            {"node", ParamType::string,
             "In a cluster, where it is to be. Default: the least loaded node, or with cwd or streams this one."},
            {"rights", ParamType::map,
             "What a sandbox may read, write, call, subscribe to and emit, each an array of paths. Default: nothing."},
            {"cwd", ParamType::value, "Its working folder, as a string or bytes. Default: the daemon's."},
            {"env", ParamType::map, "Variables to set, also in koine.env. Null removes one."},
            {"replace_env", ParamType::boolean,
             "Whether env is its whole environment, and no part of koine.env. Not for a sandbox."},
            {"args", ParamType::list, "What its scripts see as koine.args."},
            {"umask", ParamType::count, "Its umask. Default: the daemon's."},
            {"streams", ParamType::boolean,
             "Whether descriptors come with this message: its three standard streams, or its input alone."},
            {"limits", ParamType::map, "Any of memory_bytes, cpu_seconds, processes, open_files and disk_bytes."},
            {"idle_ms", ParamType::count, "It ends after so long with no request. Default: never."},
            {"late_output",
             ParamType::string,
             "Where text goes that is printed for no running request. Default: log.",
             false,
             {"log", "next"}},
            timeout_param()},
       .result = "{workspace, pid}, and for a sandbox also sandbox: true. In a cluster also node.",
       .naming = Naming::opening},
      [](Request& request) {
        try {
          return open(request);
        } catch (...) {
          // Before the reply, so that the client may try again at once.
          request.queue()->scripts()->begin_closing();
          if (!opens_sandbox(request)) throw;
          // So that the client does not run the code in some other place.
          RpcError refusal = current_rpc_error();
          refusal.data.emplace_back("sandbox", true);
          throw RpcError(refusal);
        }
      },
      for_own_sandboxes);

  const ParamSpec name{"workspace", ParamType::string, "The isolated workspace.", true};
  methods.add(
      {.name = "workspace.finish",
       .summary = "End an isolated workspace as an interpreter ends: timers, threads, exit hooks and finalizers.",
       .lane = Lane::script,
       .params = {name,
                  {"abandon", ParamType::boolean, "Do not wait for timers and threads, as after a call to exit."},
                  timeout_param(),
                  output_param()},
       .result = "{status}",
       .naming = Naming::isolated},
      finish, for_own_sandboxes);
  methods.add({.name = "workspace.run",
               .summary = "Have a new isolated workspace stand in for a stock interpreter, and then finish it.",
               .lane = Lane::script,
               .params = {name,
                          language_param(),
                          {"args", ParamType::list, "The interpreter's arguments.", true},
                          timeout_param(),
                          output_param()},
               .result = "{status}, or {declined} with the reason why the result could differ from the stock one's.",
               .naming = Naming::isolated},
              run, for_own_sandboxes);
  methods.add(
      {.name = "workspace.signal",
       .summary = "Send a signal to an isolated workspace's process.",
       .lane = Lane::control,
       .params = {name,
                  {"signal", ParamType::count, "Its number.", true},
                  {"group", ParamType::boolean, "Whether its whole process group gets it, as from a terminal."}}},
      signal, for_own_sandboxes);
}

}  // namespace koine
