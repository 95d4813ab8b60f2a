#include "clients/cli/rpc/client.h"

#include <algorithm>
#include <cstdlib>

#include "clients/cli/rpc/remote_error.h"

namespace koine::cli {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

/// How long the daemon has to stop a script and say so, after a deadline or a cancel.
constexpr seconds grace{5};

/// Where --timeout is shorter than the usual wait for a connection, it holds for that too.
Deadline greeting_deadline(const Options& options) { return std::min(soon(), deadline_for(options)); }

Deadline with_grace(Deadline deadline) { return deadline == never ? never : deadline + grace; }

/// Never 0 for a real deadline, as the daemon reads that as none.
long timeout_ms(Deadline deadline) {
  return deadline == never ? 0 : std::max<long>(1, std::chrono::ceil<milliseconds>(deadline - Clock::now()).count());
}

Json script_environment(const std::vector<std::string>& entries) {
  Json variables = Json::object();
  for (const std::string& entry : entries) {
    const auto equals = entry.find('=');
    const char* const value = equals == std::string::npos ? std::getenv(entry.c_str()) : &entry[equals + 1];
    if (equals == 0) throw UsageError("--env " + entry + " has no name");
    if (value == nullptr) throw UsageError("--env " + entry + " has no value, and no such variable is set");
    variables[entry.substr(0, equals)] = value;
  }
  return variables;
}

int status_after(const PrivateDaemon::Ending& ending) {
  if (ending.signal == 0) return ending.status;
  throw Failure(ending.status, std::string("the private daemon died: ") + strsignal(ending.signal));
}

}  // namespace

Client::Client(const Invocation& invocation)
    : options_(invocation.options), link_(open_link(invocation, greeting_deadline(options_))) {
  if (link_.daemon) {
    // So that its start does not count against a timeout.
    request("ping", Json::object(), never);
  } else if (!link_.token.empty()) {
    request("auth", {{"token", link_.token}}, greeting_deadline(options_));
  }
}

Json Client::request(std::string_view method, const Json& params, Deadline deadline) {
  const Json id = ++last_id_;
  link_.channel->send(serialize({{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", params}}), deadline);
  Json reply;
  try {
    reply = await_reply(id, deadline);
  } catch (const TimedOut&) {
    throw TimedOut("timed out: the daemon does not answer");
  } catch (const Failure&) {
    // Hanging up would not stop the work of a named workspace.
    cancel(id);
    throw;
  }
  if (reply.is_null()) mourn();
  if (reply.contains("error")) throw RemoteError(std::move(reply["error"]));
  return std::move(reply["result"]);
}

Json Client::request_in_workspace(std::string_view method, Json params, Deadline deadline) {
  params = with_workspace(std::move(params));
  params["timeout_ms"] = timeout_ms(deadline);
  try {
    return request(method, params, with_grace(deadline));
  } catch (const RemoteError& error) {
    // A limit that the user did not ask for gives way to the daemon's shorter one.
    if (options_.timeout || !error.denies("timeout_ms")) throw;
  }
  params.erase("timeout_ms");
  return request(method, params, with_grace(deadline));
}

Json Client::run_script(std::string_view method, Json params, Deadline deadline) {
  try {
    if (!link_.daemon) return run_with_output(method, params, deadline);
  } catch (const RemoteError& error) {
    if (!error.denies("output")) throw;
  }
  return request_in_workspace(method, std::move(params), deadline);
}

Json Client::run_with_output(std::string_view method, Json params, Deadline deadline) {
  if (!link_.posts) {
    params["output"] = "stream";
    return request_in_workspace(method, std::move(params), deadline);
  }
  params["output"] = "capture";
  try {
    Json captured = request_in_workspace(method, std::move(params), deadline);
    pass_on_captured(captured);
    return std::move(captured["value"]);
  } catch (const RemoteError& error) {
    pass_on_captured(error.json().value("data", Json::object()));
    throw;
  }
}

Json Client::await_notification(std::string_view method, Deadline deadline) {
  for (;;) {
    Json message = receive(deadline);
    if (message.is_null()) mourn();
    if (message["method"] == method) return std::move(message["params"]);
  }
}

Json Client::with_workspace(Json params) const {
  if (options_.workspace) params["workspace"] = *options_.workspace;
  return params;
}

void Client::configure_workspace() {
  Json params{{"args", options_.script_arguments}, {"env", script_environment(options_.environment)}};
  request("workspace.configure", with_workspace(std::move(params)), with_grace(deadline_for(options_)));
}

int Client::finish(Deadline deadline) {
  try {
    return link_.daemon ? status_after(link_.daemon->finish(deadline)) : exit_status::success;
  } catch (const TimedOut&) {
    throw TimedOut("timed out waiting for the scripts' timers, threads and exit hooks");
  }
}

int Client::finish_early(Deadline deadline) {
  if (link_.daemon) notify("abandon", Json::object(), soon());
  return finish(with_grace(deadline));
}

void Client::notify(std::string_view method, Json params, Deadline deadline) const {
  link_.channel->send(serialize({{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}}), deadline);
}

/// Null once the connection has ended.
Json Client::receive(Deadline deadline) {
  const std::optional<std::string> text = link_.channel->receive(deadline);
  if (!text) return nullptr;
  Json message = parse_message(*text);
  if (message.is_object()) return message;
  if (text->starts_with("Content-Length")) throw Unreachable("this listener needs ?framing=lsp after its address");
  if (text->starts_with("HTTP/")) throw Unreachable("this listener speaks HTTP; start its address with http:");
  throw Unreachable("what answers at this address is no Koine daemon");
}

Json Client::await_reply(const Json& id, Deadline deadline) {
  for (;;) {
    Json message = receive(deadline);
    if (message.is_null()) return message;
    if (!message.contains("method")) {
      // A message that the daemon could not read is answered with no id.
      if (message["id"] == id || message["id"].is_null()) return message;
    } else if (message["method"] == "output") {
      pass_on(message["params"].at("stream"), message["params"].at("text"));
    }
  }
}

void Client::cancel(const Json& id) {
  if (link_.posts) return;
  const Deadline deadline = Clock::now() + grace;
  try {
    notify("cancel", {{"id", id}}, deadline);
    await_reply(id, deadline);
  } catch (const Failure&) {
    // The failure that led here is the one to report.
    return;
  }
}

void Client::pass_on(const std::string& stream, const std::string& text) const {
  const int descriptor = stream == "stdout" ? STDOUT_FILENO : STDERR_FILENO;
  if (on_output) on_output(descriptor, text);
  write_text(options_.json ? STDERR_FILENO : descriptor, text);
}

void Client::pass_on_captured(const Json& holder) const {
  for (const char* const stream : {"stdout", "stderr"}) pass_on(stream, holder.value(stream, ""));
}

void Client::mourn() {
  if (!link_.daemon) throw Unreachable("the daemon closed the connection");
  // A script ended the process, or the daemon has said why it could not start.
  throw Failure(status_after(link_.daemon->finish(never)), "");
}

Deadline deadline_for(const Options& options, Timeout usual) {
  if (!options.timeout) return deadline_after(usual);
  return *options.timeout == milliseconds::zero() ? never : deadline_after(options.timeout);
}

Deadline soon() { return Clock::now() + seconds(30); }

Json place_in(const Options& options) {
  Json place = Json::object();
  if (options.language) place["language"] = *options.language;
  if (!options.operands.empty() && !options.operands.front().empty()) {
    place["path"] = typed_path(options.operands.front());
  }
  return place;
}

Json value_in(const Options& options, const std::string& text) {
  return options.strings ? Json(text) : typed_value(text);
}

}  // namespace koine::cli
