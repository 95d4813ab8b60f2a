// The commands that make one request and print its result.

#include "clients/cli/base/text.h"
#include "clients/cli/commands.h"
#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/remote_error.h"

namespace koine::cli {
namespace {

Deadline usual_deadline(const Options& options) { return deadline_for(options, std::chrono::seconds(60)); }

void print_value(Client& client, const Options& options, const Json& value) {
  if (options.json) {
    print_line(serialize(value));
  } else if (is_handle(value) && client.keeps_handles()) {
    print_line(client.run_script("get", {{"target", value}, {"as", "repr"}}, usual_deadline(options)));
  } else {
    print_line(display(value));
  }
  // A named workspace would keep the handle for good, and only wire JSON lets the user send it back.
  if (!options.json && options.workspace && is_handle(value)) {
    client.request("release", client.with_workspace({{"refs", Json::array({value})}}), soon());
  }
}

/// Null prints nothing, as most code that gives it was run for its effect.
void print_result(Client& client, const Options& options, const Json& value) {
  if (options.json || !value.is_null()) print_value(client, options, value);
}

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
    print_result(client, options, client.run_script("evaluate", std::move(params), deadline));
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
  print_result(client, options, client.run_script("call", std::move(params), usual_deadline(options)));
  return exit_status::success;
}

int get(const Invocation& invocation) {
  const Options& options = invocation.options;
  Client client(invocation);
  print_value(client, options, client.request_in_workspace("get", place_in(options), usual_deadline(options)));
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
