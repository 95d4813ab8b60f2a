// What the daemon does for an isolated workspace's process, and for the requests that go there.
#include <algorithm>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/process/settings.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "peer/commons.h"
#include "peer/link.h"

namespace koine {

using peer::Verb;
using std::chrono::milliseconds;

IsolatedWorkspace::Visit::Visit(IsolatedWorkspace& workspace, bool asks_for_output, bool is_concurrent)
    : workspace_(workspace), activity_(Activity::current()->shared_from_this()), is_concurrent_(is_concurrent) {
  if (workspace.is_sandbox_) workspace.output_.begin_request();
  const Lock lock(workspace.state_);
  if (workspace.end_) throw Error(*workspace.end_);
  workspace.visits_.push_back(this);
  if (workspace.has_streams_ && std::exchange(workspace.diverts_output_, asks_for_output) != asks_for_output) {
    workspace.link_->tell(Verb::divert_output, {asks_for_output});
  }
}

IsolatedWorkspace::Visit::~Visit() {
  workspace_.after_hearing();
  try {
    workspace_.stray_.pass_on();
  } catch (...) {
    log(LogLevel::debug, "late output was lost: " + current_error().report());
  }
  const Lock lock(workspace_.state_);
  std::erase(workspace_.visits_, this);
  workspace_.last_visit_ = Clock::now();
}

bool IsolatedWorkspace::has_turn(const Activity& request) const {
  const Lock lock(state_);
  return std::ranges::none_of(
      visits_, [&](const Visit* visit) { return visit->is_concurrent_ && visit->activity_.get() == &request; });
}

void IsolatedWorkspace::after_hearing() {
  Lock lock(state_);
  const auto pipes = pipes_.lock();
  lock.unlock();
  if (pipes) pipes->drain();
}

Value IsolatedWorkspace::answer(Verb verb, const peer::Values& values) {
  if (verb == Verb::write) {
    print(peer::choice_in(values.at(0), Stream::err), values.at(1).as_string(), false);
    return {};
  }
  if (is_sandbox_) return checkpoint_->answer(*link_, verb, values);
  return peer::answer_about_commons(*link_, host_.commons(), verb, values);
}

void IsolatedWorkspace::write(Stream stream, std::string_view text) { log_sinks().output(stream, text); }

std::shared_ptr<Activity> IsolatedWorkspace::activity_for_log() {
  return std::make_shared<Activity>(shared_from_this());
}

void IsolatedWorkspace::print(Stream stream, std::string_view text, bool by_descriptor) {
  if (is_sandbox_ && !output_.count_printed(text)) return kill("output");
  const Activity* writer = Activity::current();
  if (writer != nullptr && !by_descriptor && !link_->is_of_workspace(*writer)) return write_output(stream, text);
  Lock lock(state_);
  const bool is_late = writer == nullptr || !writer->pending();
  std::optional<ActivityFrame> receiver;
  if (by_descriptor || (is_late && hands_on_late_output(lock))) {
    if (!visits_.empty()) {
      receiver.emplace(visits_.back()->activity_);
    } else if (keeps_late_output_ && stray_.keep(stream, text)) {
      return;
    }
  }
  lock.unlock();
  if (by_descriptor && !receiver) {
    const ActivityFrame frame(activity_for_log());
    return log_sinks().output(stream, text);
  }
  if (receiver || !is_late) stray_.pass_on();
  write_output(stream, text);
}

void IsolatedWorkspace::hear(const peer::Message& message) {
  if (message.verb == Verb::stuck) return kill_soon("stopped");
  if (message.verb != Verb::log) peer::Decoder::malformed();
  const LogLevel level = peer::choice_in(message.values.at(0), LogLevel::critical);
  const std::string& text = message.values.at(1).as_string();
  std::optional<ActivityFrame> frame;
  if (is_sandbox_) {
    if (!output_.count_printed(text)) return kill_soon("output");
    frame.emplace(activity_for_log());
  }
  log(level, text);
  // A job's user must learn why it failed, and has no access to the log.
  const Lock lock(state_);
  if (level >= LogLevel::warn && hands_on_late_output(lock) && !has_streams_)
    stray_.keep(Stream::err, "koined: " + text + "\n");
}

void IsolatedWorkspace::hung_up() {
  if (is_sandbox_ && link_->has_refused()) return kill("protocol");
  // It may have become another program, whose end is still to be waited for. One that lingers is of no more use.
  if (const Lock lock(state_); !lingers_) return;
  after(milliseconds(settings_.waits.give_up), [](IsolatedWorkspace& self) { self.kill("closed"); });
}

void IsolatedWorkspace::stop_crossed(const std::shared_ptr<Activity>& activity, bool sent) {
  if (!sent) return;
  after(milliseconds(settings_.waits.give_up),
        [stopped = std::weak_ptr(activity)](IsolatedWorkspace& self) { self.check_stopped(stopped); });
}

void IsolatedWorkspace::check_stopped(const std::weak_ptr<Activity>& stopped) {
  constexpr milliseconds next_look{10};
  const auto activity = stopped.lock();
  if (!activity) return;
  const peer::Link::Waits waits = link_->waits_for(*activity);
  if (waits.since && Clock::now() - *waits.since >= milliseconds(settings_.waits.give_up)) return kill("stopped");
  if (waits.since || waits.serving)
    after(next_look, [stopped](IsolatedWorkspace& self) { self.check_stopped(stopped); });
}

}  // namespace koine
