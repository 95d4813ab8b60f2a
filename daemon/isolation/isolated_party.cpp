// What the daemon does for an isolated workspace's process, and for the requests that go there.
#include <algorithm>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/process/settings.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"
#include "peer/commons.h"
#include "peer/link.h"
#include "protocol/wire_bundle.h"

namespace koine {

using peer::Verb;
using std::chrono::milliseconds;

IsolatedWorkspace::Visit::Visit(IsolatedWorkspace& workspace, Manner manner)
    : workspace_(workspace), activity_(Activity::current()->shared_from_this()), manner_(manner) {
  if (workspace.is_sandbox_ && manner.has_output) workspace.output_.begin_request();
  const Lock lock(workspace.state_);
  if (workspace.end_) throw Error(*workspace.end_);
  workspace.visits_.push_back(this);
  if (!workspace.has_streams_ || !manner.has_output) return;
  if (std::exchange(workspace.diverts_output_, manner.asks_for_output) != manner.asks_for_output) {
    workspace.link_->tell(Verb::divert_output, {manner.asks_for_output});
  }
}

IsolatedWorkspace::Visit::~Visit() {
  workspace_.after_hearing();
  try {
    if (manner_.has_output) workspace_.stray_.pass_on();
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
      visits_, [&](const Visit* visit) { return visit->manner_.is_concurrent && visit->activity_.get() == &request; });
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
  if (verb == Verb::show) {
    show(values.at(0));
    return {};
  }
  if (verb == Verb::read_line) {
    return read_line({.text = values.at(0).as_string(), .password = values.at(1).as_boolean()});
  }
  if (is_sandbox_) return checkpoint_->answer(*link_, verb, values);
  return peer::answer_about_commons(*link_, host_.commons(), verb, values);
}

void IsolatedWorkspace::write(Stream stream, std::string_view text) { log_sinks().output(stream, text); }

std::shared_ptr<Activity> IsolatedWorkspace::activity_for_log() {
  return std::make_shared<Activity>(shared_from_this());
}

std::shared_ptr<Activity> IsolatedWorkspace::receiver_of_output(const Lock&) const {
  const auto last =
      std::find_if(visits_.rbegin(), visits_.rend(), [](const Visit* visit) { return visit->manner_.has_output; });
  return last != visits_.rend() ? (*last)->activity_ : nullptr;
}

void IsolatedWorkspace::print(Stream stream, std::string_view text, bool by_descriptor) {
  if (is_sandbox_ && !output_.count_printed(text.size())) return kill("output");
  const Activity* writer = Activity::current();
  if (writer != nullptr && !by_descriptor && !link_->is_of_workspace(*writer)) return write_output(stream, text);
  Lock lock(state_);
  const bool is_late = writer == nullptr || !writer->pending();
  std::optional<ActivityFrame> receiver;
  if (by_descriptor || (is_late && hands_on_late_output(lock))) {
    if (auto request = receiver_of_output(lock)) {
      receiver.emplace(std::move(request));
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

void IsolatedWorkspace::show(const Value& given) {
  const Value bundle = wire_bundle(given);
  if (bundle.is_null()) return;
  Activity* shower = Activity::current();
  std::optional<ActivityFrame> receiver;
  if (shower == nullptr || (!shower->pending() && link_->is_of_workspace(*shower))) {
    Lock lock(state_);
    const auto request = hands_on_late_output(lock) ? receiver_of_output(lock) : nullptr;
    lock.unlock();
    if (!request) return print(Stream::out, bundle.as_map().find("text/plain")->as_string() + '\n', false);
    shower = receiver.emplace(request).activity().get();
  }
  if (is_sandbox_ && !output_.count_printed(peer::weight_of(bundle))) return kill("output");
  if (link_->is_of_workspace(*shower)) stray_.pass_on();
  shower->display(bundle);
}

Value IsolatedWorkspace::read_line(const Prompt& prompt) {
  Activity* const reader = Activity::current();
  if (reader == nullptr || !reader->takes_input()) return {};
  if (is_sandbox_ && !output_.count_printed(prompt.text.size())) {
    kill("output");
    return {};
  }
  if (link_->is_of_workspace(*reader)) stray_.pass_on();
  const auto line = reader->read_line(prompt);
  // So the client sets the pace, and an input of any length can be read.
  if (line && is_sandbox_) output_.begin_request();
  return line ? Value(*line) : Value();
}

void IsolatedWorkspace::hear(const peer::Message& message) {
  if (message.verb == Verb::stuck) return kill_soon("stopped");
  if (message.verb != Verb::log) peer::Decoder::malformed();
  const LogLevel level = peer::choice_in(message.values.at(0), LogLevel::critical);
  const std::string& text = message.values.at(1).as_string();
  std::optional<ActivityFrame> frame;
  if (is_sandbox_) {
    if (!output_.count_printed(text.size())) return kill_soon("output");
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
