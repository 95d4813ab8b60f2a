#include "clients/cli/rpc/client.h"

#include <algorithm>
#include <csignal>

#include "clients/cli/rpc/job.h"
#include "clients/cli/rpc/prompts.h"
#include "clients/cli/rpc/remote_error.h"

namespace koine::cli {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

/// How long the daemon has to stop a script and say so, after a deadline or a cancel.
constexpr seconds grace{5};
/// How long a job gets for its exit hooks when the command is cut short.
constexpr seconds last_words{2};

/// Where --timeout is shorter than the usual wait for a connection, it holds for that too.
Deadline greeting_deadline(const Options& options) { return std::min(soon(), deadline_for(options)); }

Deadline with_grace(Deadline deadline) { return deadline == never ? never : deadline + grace; }

/// Never 0 for a real deadline, as the daemon reads that as none.
long timeout_ms(Deadline deadline) {
  return deadline == never ? 0 : std::max<long>(1, std::chrono::ceil<milliseconds>(deadline - Clock::now()).count());
}

int status_after(const PrivateDaemon::Ending& ending) {
  if (ending.signal == 0) return ending.status;
  throw Failure(ending.status, std::string("the private daemon died: ") + strsignal(ending.signal));
}

/// Null once the connection has ended.
Json parsed(const std::optional<std::string>& text) {
  if (!text) return nullptr;
  Json message = parse_message(*text);
  if (message.is_object()) return message;
  if (text->starts_with("Content-Length")) throw Unreachable("this listener needs ?framing=lsp after its address");
  if (text->starts_with("HTTP/")) throw Unreachable("this listener speaks HTTP; start its address with http:");
  throw Unreachable("what answers at this address is no Koine daemon");
}

}  // namespace

Client::Client(const Invocation& invocation)
    : Client(invocation, open_link(invocation, greeting_deadline(invocation.options))) {}

Client::Client(const Invocation& invocation, Link link) : invocation_(invocation), link_(std::move(link)) {
  if (link_.daemon) {
    // So that its start does not count against a timeout.
    request("ping", Json::object(), never);
  } else if (!link_.token.empty()) {
    request("auth", {{"token", link_.token}}, greeting_deadline(options_));
  }
}

Client::~Client() {
  if (!has_job_) return;
  on_output = nullptr;
  try {
    finish_job(true, Clock::now() + last_words);
  } catch (const std::exception&) {
    // The hang-up ends it, and what cut the command short has been reported.
    return;
  }
}

Json Client::request(std::string_view method, const Json& params, Deadline deadline) {
  return result_of(start(method, params, deadline), deadline);
}

int Client::start(std::string_view method, const Json& params, Deadline deadline) {
  send({{"jsonrpc", "2.0"}, {"id", ++last_id_}, {"method", method}, {"params", params}}, deadline);
  return last_id_;
}

Json Client::result_of(int id, Deadline deadline) {
  Json reply;
  try {
    reply = await_reply(id, deadline, true);
  } catch (const TimedOut&) {
    throw TimedOut("timed out: the daemon does not answer");
  } catch (const Failure&) {
    // Hanging up would not stop the work of a named workspace.
    cancel(id);
    throw;
  }
  if (reply.is_null()) mourn();
  if (!reply.contains("error")) return std::move(reply["result"]);
  if (const RemoteError error(reply["error"]); has_job_ && error.is(ErrorCode::ended)) mourn_job(error);
  throw RemoteError(std::move(reply["error"]));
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

Json Client::run_code(std::string_view method, Json params, Deadline deadline) {
  try {
    if (relays_input_) params["input"] = true;
    return run_script(method, params, deadline);
  } catch (const RemoteError& error) {
    if (!error.denies("input") && !error.lacks("input")) throw;
  }
  relays_input_ = false;
  params.erase("input");
  return run_script(method, std::move(params), deadline);
}

Json Client::detach(std::string_view method, Json params) {
  params["detach"] = true;
  // The job's clock starts when the daemon has it.
  if (options_.timeout) params["timeout_ms"] = options_.timeout->count();
  return request(method, with_workspace(std::move(params)), soon());
}

Json Client::run_script(std::string_view method, Json params, Deadline deadline) {
  try {
    if (!shares_output_) return run_with_output(method, params, deadline);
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
    Json message = parsed(link_.channel->receive(deadline));
    if (message.is_null()) mourn();
    if (message["method"] == method) return std::move(message["params"]);
  }
}

Json Client::with_workspace(Json params) const {
  if (workspace_) params["workspace"] = *workspace_;
  return params;
}

void Client::prepare_workspace() {
  if (!link_.daemon && start_job()) return;
  // A new workspace has none, but a named one may have an earlier command's.
  if (!invocation_.command->converses && options_.script_arguments.empty() && options_.environment.empty()) return;
  Json params{{"args", options_.script_arguments}, {"env", script_environment(options_)}};
  // It waits its turn behind other jobs.
  if (options_.detach) return notify("workspace.configure", with_workspace(std::move(params)), soon());
  request("workspace.configure", with_workspace(std::move(params)), with_grace(deadline_for(options_)));
}

/// Whether the command is to have an isolated workspace, and now has it.
bool Client::start_job() {
  const bool by_default = invocation_.command->isolates && !options_.workspace && !options_.common;
  if (!options_.isolated && !by_default) return false;
  const bool here = runs_here(options_, link_);
  Json params = opening_params(options_, here);
  params["args"] = options_.script_arguments;
  params["late_output"] = "next";
  try {
    open_workspace(std::move(params), here ? job_streams(invocation_) : std::vector<Descriptor>());
  } catch (const RemoteError& error) {
    if (!error.is(ErrorCode::no_method)) throw;
    if (!options_.isolated) return false;
    throw Failure(exit_status::error, "the daemon is too old to have isolated workspaces");
  }
  has_job_ = true;
  // A line editor has its own use for these.
  if (here && !invocation_.command->edits_lines) {
    relay_.emplace({SIGTSTP, SIGWINCH}, [this](int number, bool to_group) { signal(number, to_group); });
  }
  return true;
}

Json Client::open_workspace(Json params, const std::vector<Descriptor>& streams) {
  if (!streams.empty()) {
    params["streams"] = true;
    shares_output_ = streams.size() > STDOUT_FILENO;
    relays_input_ = !shares_input(invocation_);
  }
  // A template may have to start first, which a short --timeout is not meant to limit.
  const Deadline deadline = std::max(soon(), deadline_for(options_));
  Json opened;
  while (opened.is_null()) {
    if (!streams.empty()) link_.unix_socket->enclose(copies_of(streams));
    try {
      opened = request("workspace.open", params, deadline);
    } catch (const RemoteError& error) {
      if (error.denies("replace_env") && params.erase("replace_env") > 0) {
        // A sandbox gets only the variables of --env.
        params["env"] = script_environment(options_);
      } else if (!error.denies("timeout_ms") || params.erase("timeout_ms") == 0) {
        throw;
      }
    }
  }
  workspace_ = opened.at("workspace");
  if (params.contains("replace_env") && !options_.environment.empty()) {
    request("workspace.configure", with_workspace({{"env", script_environment(options_)}}), soon());
  }
  return opened;
}

void Client::signal(int number, bool to_group) const {
  notify("workspace.signal", with_workspace({{"signal", number}, {"group", to_group}}), soon());
}

int Client::finish(Deadline deadline) { return await_end(false, deadline); }

int Client::finish_early(Deadline deadline) { return await_end(true, with_grace(deadline)); }

int Client::await_end(bool abandon, Deadline deadline) {
  try {
    if (has_job_) return finish_job(abandon, deadline);
    if (!link_.daemon) return exit_status::success;
    if (abandon) notify("abandon", Json::object(), soon());
    return status_after(link_.daemon->finish(deadline));
  } catch (const Failure& failure) {
    if (failure.status() != exit_status::timeout) throw;
    throw TimedOut("timed out waiting for the scripts' timers, threads and exit hooks");
  }
}

int Client::finish_job(bool abandon, Deadline deadline) {
  try {
    const Json result = run_script("workspace.finish", {{"abandon", abandon}}, deadline);
    has_job_ = false;
    return result.at("status");
  } catch (const RemoteError& error) {
    if (const auto status = error.own_exit()) return *status;
    // A stop that an earlier request ignored took the process, and that request has said so.
    if (abandon && error.reason() == "stopped") return exit_status::success;
    throw;
  }
}

void Client::notify(std::string_view method, Json params, Deadline deadline) const {
  send({{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}}, deadline);
}

void Client::send(const Json& message, Deadline deadline) const {
  const WholeMessage whole;
  link_.channel->send(serialize(message), deadline);
}

Json Client::await_reply(int id, Deadline deadline, bool answers_prompts) {
  if (auto early = early_replies_.extract(id)) return std::move(early.mapped());
  Prompts prompts(*link_.channel,
                  [this](const std::string& stream, const std::string& text) { pass_on(stream, text); });
  for (;;) {
    Json message = parsed(prompts.receive(deadline));
    if (message.is_null()) return message;
    if (!message.contains("method")) {
      // A message that the daemon could not read is answered with no id.
      if (message["id"] == id || !message["id"].is_number()) return message;
      const int other = message["id"];
      early_replies_.emplace(other, std::move(message));
    } else if (message["method"] == "output") {
      pass_on(message["params"].at("stream"), message["params"].at("text"));
    } else if (message["method"] == "display") {
      pass_on_display(message["params"].at("data"));
    } else if (message["method"] == "input" && answers_prompts && message["params"]["request"] == id) {
      prompts.add(std::move(message));
    }
  }
}

void Client::cancel(int id) {
  if (link_.posts) return;
  const Deadline deadline = Clock::now() + grace;
  try {
    notify("cancel", {{"id", id}}, deadline);
    await_reply(id, deadline, false);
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

void Client::pass_on_display(const Json& bundle) const { pass_on("stdout", bundle.value("text/plain", "") + '\n'); }

void Client::pass_on_captured(const Json& holder) const {
  for (const char* const stream : {"stdout", "stderr"}) pass_on(stream, holder.value(stream, ""));
  for (const Json& bundle : holder.value("displays", Json::array())) pass_on_display(bundle);
}

void Client::check_on_job() {
  try {
    if (has_job_) request("workspace.configure", with_workspace(Json::object()), soon());
  } catch (const RemoteError& error) {
    if (!error.is(ErrorCode::ended)) throw;
  }
}

void Client::mourn_job(const RemoteError& error) {
  has_job_ = false;
  has_lost_process_ = true;
  // There is nothing to say of a success, or of a reader that has gone.
  const std::optional<int> status = error.own_exit();
  if (status == exit_status::success || status == exit_status::signal_base + SIGPIPE) throw Failure(*status, "");
}

void Client::mourn() {
  has_job_ = false;
  has_lost_process_ = link_.daemon != nullptr;
  if (!link_.daemon) throw Unreachable("the daemon closed the connection");
  // A script ended the process, or the daemon has said why it could not start.
  throw Failure(status_after(link_.daemon->finish(never)), "");
}

Deadline deadline_for(const Options& options, Timeout usual) {
  if (!options.timeout) return deadline_after(usual);
  return *options.timeout == milliseconds::zero() ? never : deadline_after(options.timeout);
}

Deadline usual_deadline(const Options& options) { return deadline_for(options, seconds(60)); }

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
