// The commands that make one request and print its result.

#include "clients/cli/base/text.h"
#include "clients/cli/commands.h"
#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/remote_error.h"
#include "clients/cli/rpc/results.h"

namespace koine::cli {
namespace {

/// The operand itself, or standard input for "-".
std::string operand_text(const std::string& operand) {
  return operand == "-" ? std::string(without_byte_order_mark(read_input(operand))) : operand;
}

Json keywords_in(const Options& options) {
  Json keywords = Json::object();
  for (const std::string& entry : options.keywords) {
    const auto equals = entry.find('=');
    if (equals == std::string::npos) throw UsageError("--kwarg takes NAME=VALUE, not '" + entry + "'");
    keywords[entry.substr(0, equals)] = value_in(options, entry.substr(equals + 1));
  }
  return keywords;
}

std::string status_lines(const Json& status) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : status.get_ref<const Json::object_t&>()) {
    if (name == "engines") {
      std::vector<std::string> engines;
      for (const Json& engine : value)
        engines.push_back(display(engine.at("name")) + ' ' + display(engine.at("version")));
      lines.push_back("engines: " + join(engines, ", "));
    } else if (name == "cluster" && value.is_object()) {
      lines.push_back("cluster:");
      const std::string details = status_lines(value);
      for (const std::string_view line : split(details, "\n")) lines.push_back("  " + std::string(line));
    } else if (value.is_array() && !value.empty()) {
      lines.push_back(name + ':');
      for (const Json& row : value) lines.push_back("  " + display(row));
    } else {
      lines.push_back(name + ": " + display(value));
    }
  }
  return join(lines, "\n");
}

}  // namespace

int eval(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (!options.language) throw UsageError("eval needs a language, as in: koine eval -l python '1 + 1'");
  Json params{{"language", *options.language}, {"code", operand_text(options.operands.front())}};
  Client client(invocation);
  client.prepare_workspace();
  const Deadline deadline = usual_deadline(options);
  try {
    if (options.detach) return print_job(options, client.detach("evaluate", std::move(params)));
    print_result(client, options, client.run_code("evaluate", std::move(params), deadline));
  } catch (const RemoteError& error) {
    if (error.is(ErrorCode::timed_out)) throw;
    // All that `evaluate` itself looks up is the language.
    if (error.is(ErrorCode::not_found)) throw UsageError(error.what());
    error.report(options.json);
    const int hooks = client.finish_early(deadline);
    return hooks != exit_status::success ? hooks : error.status();
  }
  return client.finish(deadline);
}

int call(const Invocation& invocation) {
  const Options& options = invocation.options;
  Json params = place_in(options);
  for (std::size_t index = 1; index < options.operands.size(); ++index) {
    params["args"].push_back(value_in(options, options.operands[index]));
  }
  if (!options.keywords.empty()) params["kwargs"] = keywords_in(options);
  Client client(invocation);
  if (options.detach) return print_job(options, client.detach("call", std::move(params)));
  print_result(client, options, client.run_code("call", std::move(params), usual_deadline(options)));
  return exit_status::success;
}

int get(const Invocation& invocation) {
  const Options& options = invocation.options;
  Json params = place_in(options);
  if (options.fresh) params["fresh"] = true;
  Client client(invocation);
  print_value(client, options, client.request_in_workspace("get", std::move(params), usual_deadline(options)));
  return exit_status::success;
}

int set(const Invocation& invocation) {
  const Options& options = invocation.options;
  Json params = place_in(options);
  params["value"] = value_in(options, operand_text(options.operands.back()));
  Client client(invocation);
  print_result(client, options, client.request_in_workspace("set", std::move(params), usual_deadline(options)));
  return exit_status::success;
}

int keys(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Json keys = Client(invocation).request_in_workspace("keys", place_in(options), usual_deadline(options));
  if (options.json) {
    print_line(serialize(keys));
    return exit_status::success;
  }
  std::string lines;
  for (const Json& key : keys) lines += display(key) + '\n';
  write_text(STDOUT_FILENO, lines);
  return exit_status::success;
}

int status(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Json status = Client(invocation).request("status", Json::object(), usual_deadline(options));
  print_line(options.json ? serialize(status) : status_lines(status));
  return exit_status::success;
}

}  // namespace koine::cli
