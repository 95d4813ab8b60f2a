// The command that manages named workspaces.

#include <algorithm>
#include <array>
#include <filesystem>

#include "clients/cli/base/failure.h"
#include "clients/cli/commands.h"
#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/job.h"

namespace koine::cli {
namespace {

std::string table_of(const Json& workspaces) {
  constexpr std::array columns{"name", "busy", "queued", "handles", "template", "pid", "memory_bytes"};
  std::vector<std::string> lines(workspaces.size() + 1);
  std::size_t margin = 0;
  for (const char* const column : columns) {
    for (std::size_t index = 0; index < lines.size(); ++index) {
      const Json cell = index == 0 ? Json(column) : workspaces.at(index - 1).value(column, Json());
      lines[index].resize(margin, ' ');
      lines[index] += cell.is_null() ? "-" : display(cell);
    }
    margin = std::ranges::max(lines, {}, &std::string::size).size() + 2;
  }
  std::string table;
  for (const std::string& line : lines) table += line + '\n';
  return table;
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
    throw UsageError("--template, --here, --cwd, --env, --limit and --idle are only for `workspace open`");
  }
}

}  // namespace

int workspace(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::string& action = options.operands.front();
  check_operands(options);
  Client client(invocation);
  const Deadline deadline = deadline_for(options, std::chrono::seconds(60));
  Json result;
  if (action == "open") {
    result = open_named(client, options);
  } else if (action == "list") {
    result = client.request("workspace.list", Json::object(), deadline);
    if (!options.json) write_text(STDOUT_FILENO, table_of(result));
  } else {
    const std::string& name = options.operands.back();
    result = client.request(action == "close" ? "workspace.close" : "cancel", {{"workspace", name}}, deadline);
    if (action == "close" && result == false) throw Failure(exit_status::error, "there is no workspace '" + name + "'");
  }
  if (options.json) print_line(serialize(result));
  return exit_status::success;
}

}  // namespace koine::cli
