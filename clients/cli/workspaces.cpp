// The command that manages named workspaces.

#include <algorithm>
#include <filesystem>

#include "clients/cli/base/failure.h"
#include "clients/cli/commands.h"
#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/job.h"
#include "clients/cli/rpc/results.h"

namespace koine::cli {
namespace {

void print_workspaces(const Options& options, const Json& rows) {
  std::vector<std::string> columns{"name", "busy", "queued", "handles", "template", "pid", "memory_bytes"};
  if (std::ranges::any_of(rows, [](const Json& row) { return row.contains("node"); })) columns.emplace_back("node");
  print_rows(options, columns, rows);
}

Json limits_in(const Options& options) {
  Json limits = Json::object();
  for (const std::string& entry : options.limits) {
    const auto equals = entry.find('=');
    if (equals == std::string::npos) throw UsageError("--limit takes NAME=NUMBER, not '" + entry + "'");
    limits[entry.substr(0, equals)] = typed_value(entry.substr(equals + 1));
  }
  return limits;
}

Json open_named(Client& client, const Options& options) {
  const bool here = runs_here(options, client.link());
  Json params = opening_params(options, here);
  params["workspace"] = options.operands.at(1);
  params["args"] = std::vector(options.operands.begin() + 2, options.operands.end());
  if (options.folder) {
    const bool is_local = client.link().unix_socket != nullptr;
    params["cwd"] = is_local ? std::filesystem::absolute(*options.folder).string() : *options.folder;
  }
  if (!options.limits.empty()) params["limits"] = limits_in(options);
  if (options.idle && options.idle->count() > 0) params["idle_ms"] = options.idle->count();
  return client.open_workspace(params, {});
}

void check_operands(const Options& options) {
  const std::vector<std::string>& words = options.operands;
  const std::string& action = words.front();
  const std::size_t needed = action == "list" ? 1 : 2;
  if (words.size() < needed) throw UsageError("workspace " + action + " needs a name");
  if (action == "open") return;
  if (words.size() > needed) throw UsageError("'" + words[needed] + "' is one too many");
  if (options.isolated || options.folder || options.idle || !options.limits.empty() || !options.environment.empty()) {
    throw UsageError("--template, --node, --here, --cwd, --env, --limit and --idle are only for `workspace open`");
  }
}

}  // namespace

int workspace(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::string& action = options.operands.front();
  check_operands(options);
  Client client(invocation);
  const Deadline deadline = usual_deadline(options);
  Json result;
  if (action == "open") {
    result = open_named(client, options);
  } else if (action == "list") {
    print_workspaces(options, client.request("workspace.list", Json::object(), deadline));
    return exit_status::success;
  } else {
    const std::string& name = options.operands.back();
    result = client.request(action == "close" ? "workspace.close" : "cancel", {{"workspace", name}}, deadline);
    if (action == "close" && result == false) throw Failure(exit_status::error, "there is no workspace '" + name + "'");
  }
  if (options.json) print_line(serialize(result));
  return exit_status::success;
}

}  // namespace koine::cli
