// An isolated workspace from its start to its end. isolated_party.cpp has what its process asks of the daemon.
#include "daemon/isolation/isolated_workspace.h"

#include <tuple>

#include "daemon/isolation/templates.h"
#include "daemon/process/settings.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "peer/commons.h"
#include "peer/link.h"
#include "peer/scopes.h"

namespace koine {
namespace {

using peer::Verb;
using std::chrono::milliseconds;

/// The same, in a form that scripts take for a stop.
Error as_stop(const Error& error) {
  ErrorDetail detail = error.detail();
  detail.fault = Fault::cancelled;
  return Error(std::move(detail));
}

/// Proxies that are only garbage would keep a finished job's process. Jobs that end together share one collection.
void collect_soon(ScriptHost& host) {
  static std::atomic<bool> is_due = false;
  if (is_due.exchange(true)) return;
  host.threads().timers().after(std::chrono::seconds(1), [&host] {
    host.threads().run_script([&host] {
      is_due = false;
      try {
        host.collect();
      } catch (...) {
        log(LogLevel::warn, "a collection failed: " + current_error().report());
      }
    });
  });
}

peer::Link::Limits link_limits(const Limits& limits, bool is_sandbox) {
  // Each observer costs every writer some time.
  constexpr std::size_t most_in_a_sandbox = 1024;
  if (!is_sandbox) return {.listeners = limits.handles, .unsent_bytes = limits.unsent_bytes};
  return {.objects = limits.handles + most_in_a_sandbox,
          .listeners = std::min(limits.handles, most_in_a_sandbox),
          .unsent_bytes = limits.unsent_bytes,
          .guests_message_bytes = limits.message_bytes};
}

/// What to add to the reason for an end: the limit that it means, if any.
std::string limit_behind(const std::string& reason, const ProcessLimits& wished, const ProcessLimits& usual) {
  for (const auto& [cause, name, limit] : {std::tuple{"memory", "memory_bytes", &ProcessLimits::memory_bytes},
                                           {"cpu", "cpu_seconds", &ProcessLimits::cpu_seconds},
                                           {"disk", "disk_bytes", &ProcessLimits::disk_bytes}}) {
    const auto most = wished.*limit ? wished.*limit : usual.*limit;
    if (reason == cause && most) return std::string("the limit ") + name + " is " + std::to_string(*most);
  }
  return "";
}

std::size_t most_printed(const Limits& limits) { return std::min(limits.unsent_bytes, limits.result_bytes / 2); }

}  // namespace

bool is_sandboxed(const Settings& settings, std::string_view template_name) {
  const auto found = settings.templates.find(template_name);
  return found != settings.templates.end() && found->second.sandbox.has_value();
}

IsolatedWorkspace::IsolatedWorkspace(ScriptHost& host, const Settings& settings)
    : LocalWorkspace(host),
      host_(host),
      settings_(settings),
      link_(std::make_shared<peer::Link>(peer::Link::Side::owner)),
      output_(most_printed(settings.limits)) {}

std::shared_ptr<IsolatedWorkspace> IsolatedWorkspace::self() {
  return std::static_pointer_cast<IsolatedWorkspace>(shared_from_this());
}

void IsolatedWorkspace::after(Clock::duration delay, std::function<void(IsolatedWorkspace&)> action) {
  host_.threads().timers().after(delay, [weak = weak_from_this(), action = std::move(action)] {
    if (const auto alive = weak.lock()) action(static_cast<IsolatedWorkspace&>(*alive));
  });
}

int IsolatedWorkspace::start(Templates& templates, const Options& options) {
  if (is_sandboxed(settings_, options.process.template_name) && !options.checkpoint) {
    throw Error(Fault::denied, "the template '" + options.process.template_name +
                                   "' has a sandbox, whose functions cannot be stored in the registry");
  }
  is_sandbox_ = options.checkpoint != nullptr;
  ProcessWishes wishes = options.process;
  wishes.has_callers_output = wishes.streams.size() > 1;
  OutputPipes::Opened output;
  if (!wishes.has_callers_output) {
    output = OutputPipes::open(templates.poller(), host_.threads(),
                               [weak = std::weak_ptr(self())](Stream stream, std::string_view text) {
                                 const auto alive = weak.lock();
                                 alive ? alive->print(stream, text, true) : log_sinks().output(stream, text);
                               });
    for (std::size_t next = wishes.streams.size(); next < output.streams.size(); ++next)
      wishes.streams.push_back(output.streams.at(next).get());
  }
  const auto process = templates.start(wishes);
  const Ref registry = is_sandbox_ ? options.checkpoint->registry() : host_.registry();
  {
    const Lock lock(state_);
    if (end_) throw Error(*end_);
    pipes_ = output.pipes;
    checkpoint_ = options.checkpoint;
    peer::offer_registry(*link_, registry);
    link_->connect(process->take_socket(), host_.threads(), link_limits(settings_.limits, is_sandbox_), self());
    if (is_sandbox_) link_->tell_soon(Verb::limit_messages, {settings_.limits.message_bytes});
    process_ = process;
    for (const auto& [number, to_group] : std::exchange(early_signals_, {})) process->signal(number, to_group);
    template_name_ = options.process.template_name;
    has_started_ = true;
    has_streams_ = wishes.has_callers_output;
    keeps_late_output_ = options.keeps_late_output;
    // A job's callbacks are its user's to wait for.
    if (!has_streams_ && !keeps_late_output_) link_->tell_soon(Verb::limit_callbacks, {settings_.waits.background});
  }
  process->on_end([weak = std::weak_ptr(self()), wished = wishes.limits,
                   usual = settings_.templates.at(wishes.template_name).limits](const ProcessEnd& end) {
    if (const auto alive = weak.lock())
      alive->note_end(Error::ended(end, limit_behind(end.reason, wished, usual)), false);
  });
  if (options.idle) check_idle(*options.idle);
  return process->pid();
}

bool IsolatedWorkspace::has_started() const {
  const Lock lock(state_);
  return has_started_;
}

bool IsolatedWorkspace::lets_in(const KObject& object) const { return has_started() && link_->lets_in(object); }

std::optional<Error> IsolatedWorkspace::end() const {
  const Lock lock(state_);
  return end_;
}

IsolatedWorkspace::Description IsolatedWorkspace::describe() const {
  Lock lock(state_);
  Description description{.template_name = template_name_};
  const auto process = end_ ? nullptr : process_;
  lock.unlock();
  if (!process) return description;
  description.pid = process->pid();
  description.memory_bytes = process->memory_bytes();
  return description;
}

void IsolatedWorkspace::signal(int number, bool to_group, bool is_opening) {
  const Lock lock(state_);
  if (process_) return process_->signal(number, to_group);
  if (!is_opening) throw Error(Fault::not_found, "the workspace has no process");
  early_signals_.emplace(number, to_group);
}

void IsolatedWorkspace::silence() { link_->tell(Verb::silence, {}); }

std::size_t IsolatedWorkspace::awaited_promises() const { return link_->settlements().expected(); }

Value IsolatedWorkspace::ask_about_files(Verb verb, peer::Values values) { return link_->ask(verb, std::move(values)); }

std::shared_ptr<Scope> IsolatedWorkspace::scope(std::string_view language) {
  return peer::make_remote_scope(link_, std::string(language));
}

std::vector<std::shared_ptr<Scope>> IsolatedWorkspace::scopes() const {
  constexpr std::size_t most_languages = 64;
  std::vector<std::string> languages = peer::texts_in(link_->ask(Verb::scopes, {}));
  if (languages.size() > most_languages) peer::Decoder::malformed();
  std::vector<std::shared_ptr<Scope>> found;
  found.reserve(languages.size());
  for (std::string& language : languages) found.push_back(peer::make_remote_scope(link_, std::move(language)));
  return found;
}

void IsolatedWorkspace::set_invocation(Invocation invocation) {
  link_->tell(Verb::set_invocation, {invocation.args, invocation.env});
  LocalWorkspace::set_invocation(std::move(invocation));
}

void IsolatedWorkspace::stop_work(const Error& reason) {
  if (const Lock lock(state_); has_started_ && !end_) link_->tell(Verb::stop_work, {}, reason);
  LocalWorkspace::stop_work(reason);
}

void IsolatedWorkspace::begin_closing() {
  LocalWorkspace::begin_closing();
  if (!end()) kill("closed");
}

void IsolatedWorkspace::close() {
  begin_closing();
  LocalWorkspace::close();
}

void IsolatedWorkspace::check_idle(milliseconds longest) {
  Lock lock(state_);
  if (end_) return;
  const Clock::duration left = visits_.empty() ? last_visit_ + longest - Clock::now() : longest;
  lock.unlock();
  if (left <= Clock::duration::zero()) return kill("idle");
  after(left, [longest](IsolatedWorkspace& self) { self.check_idle(longest); });
}

int IsolatedWorkspace::finish(bool abandon, FunctionRef<void()> let_go) {
  return conclude([&] { return static_cast<int>(link_->ask(Verb::wind_down, {abandon}).as_integer()); }, let_go);
}

std::optional<std::string> IsolatedWorkspace::decline_program(std::string_view language,
                                                              const std::vector<std::string>& arguments) {
  const Value reason = link_->ask(Verb::decline_program, {language, peer::as_list(arguments)});
  return reason.is_null() ? std::nullopt : std::optional(reason.as_string());
}

int IsolatedWorkspace::run_program(std::string_view language, const std::vector<std::string>& arguments,
                                   FunctionRef<void()> let_go) {
  // The rehearsal of a program would not be confined.
  if (const Lock lock(state_); process_ && !is_sandbox_) process_->note_program(language);
  return conclude(
      [&] {
        return static_cast<int>(link_->ask(Verb::run_program, {language, peer::as_list(arguments)}).as_integer());
      },
      let_go);
}

int IsolatedWorkspace::conclude(FunctionRef<int()> wind_down, FunctionRef<void()> let_go) {
  {
    const Lock lock(state_);
    finishing_ = true;
    if (process_ && !is_sandbox_) process_->spare_descendants();
  }
  try {
    const int status = wind_down();
    let_go();
    // The process does not answer this, but exits.
    if (is_sandbox_ || link_->codec().imported_objects.size() == 0) link_->ask(Verb::finalize, {status});
    link_->ask(Verb::retire, {});
    note_end(Error::ended({.reason = "exit", .status = status}), !is_sandbox_);
    holds_no_objects();
    return status;
  } catch (const Error& error) {
    if (const auto& end = error.detail().process_end; end && end->reason == "exit" && this->end())
      return end->status.value();
    const Lock lock(state_);
    finishing_ = false;
    throw;
  }
}

void IsolatedWorkspace::holds_no_objects() {
  if (const Lock lock(state_); !lingers_ || link_->codec().imported_objects.size() > 0) return;
  link_->tell(Verb::leave, {});
  after(milliseconds(settings_.waits.give_up), [](IsolatedWorkspace& self) { self.kill("closed"); });
}

void IsolatedWorkspace::released() {
  after({}, [](IsolatedWorkspace& self) {
    if (const Lock lock(self.state_); self.lingers_) collect_soon(self.host_);
  });
}

void IsolatedWorkspace::kill(const std::string& reason) {
  if (const Lock lock(state_); process_) {
    process_->kill(reason);
    // Or this thread would first read all that it has sent.
    if (is_sandbox_) link_->cut();
  }
  std::string more = has_started() ? "" : "it was never opened";
  if (reason == "output") more = "the limit is " + std::to_string(most_printed(settings_.limits)) + " bytes";
  note_end(Error::ended({.reason = reason}, more), false);
}

void IsolatedWorkspace::kill_soon(const std::string& reason) {
  if (is_sandbox_) link_->cut();
  after({}, [reason](IsolatedWorkspace& self) { self.kill(reason); });
}

void IsolatedWorkspace::note_end(const Error& error, bool process_stays) {
  Lock lock(state_);
  const bool is_news = !end_;
  if (is_news) end_ = error;
  const Error reason = is_news || lingers_ ? error : *end_;
  // The request that finishes it, or fails to open it, has an answer of its own.
  const bool stops_work = has_started_ && !(finishing_ && error.detail().process_end->reason == "exit");
  lingers_ = process_stays && process_ != nullptr;
  const auto dropped = process_stays ? nullptr : std::exchange(process_, nullptr);
  lock.unlock();
  if (!process_stays) link_->end(reason);
  if (!is_news) return;
  if (stops_work) LocalWorkspace::stop_work(as_stop(error));
  if (on_end_) on_end_();
}

}  // namespace koine
