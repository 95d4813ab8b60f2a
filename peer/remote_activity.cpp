#include "peer/remote_activity.h"

#include "kobject/activity_frame.h"
#include "peer/link.h"

namespace koine::peer {

std::shared_ptr<RemoteActivity> RemoteActivity::make(std::shared_ptr<Link> link, Id id, Facts facts) {
  // A guest has no clients, so whatever it begins is its workspace's own doing.
  if (link->side() == Link::Side::owner) facts = {.is_of_workspace = true};
  const auto party = link->party();
  const auto workspace = party ? party->workspace() : nullptr;
  auto parent = workspace && facts.is_of_workspace ? workspace->root() : nullptr;
  auto made = std::make_shared<RemoteActivity>(std::move(link), id, facts, workspace, std::move(parent));
  made->add_stop_listener(made);
  return made;
}

RemoteActivity::RemoteActivity(std::shared_ptr<Link> link, Id id, const Facts& facts,
                               std::weak_ptr<Workspace> workspace, std::shared_ptr<Activity> parent)
    : PendingActivity(std::move(workspace), std::move(parent), facts.caller),
      link_(std::move(link)),
      id_(id),
      takes_input_(facts.takes_input),
      deadline_(facts.deadline) {
  if (!facts.pending) conclude();
}

RemoteActivity::~RemoteActivity() {
  if (const auto receipts = link_->codec().imported_activities.forget(id_, this)) {
    link_->tell_soon(Verb::release_activity, {id_, receipts});
  }
}

void RemoteActivity::take_stop(const Error& reason) {
  home_knows_ = true;
  stop(reason);
}

void RemoteActivity::hear_stop() {
  // Each side stops all the work of its workspace itself.
  if (!(parent() && parent()->stopped()) && !home_knows_.exchange(true))
    link_->tell(Verb::stop_at_home, {id_}, stop_reason());
}

std::optional<std::chrono::milliseconds> RemoteActivity::callback_budget() const {
  const auto party = link_->party();
  return party && party->is_finishing() ? std::nullopt : PendingActivity::callback_budget();
}

void RemoteActivity::write(Stream stream, std::string_view text) {
  const auto party = link_->party();
  if (!party) return Activity::write(stream, text);
  std::optional<ActivityFrame> frame;
  if (Activity::current() != this) frame.emplace(shared_from_this());
  party->write(stream, text);
}

void RemoteActivity::display(const Value& bundle) {
  const auto party = link_->party();
  if (!party || !party->takes_displays(*this)) return Activity::display(bundle);
  std::optional<ActivityFrame> frame;
  if (Activity::current() != this) frame.emplace(shared_from_this());
  link_->ask(Verb::show, {bundle});
}

std::optional<std::string> RemoteActivity::read_line(const Prompt& prompt) {
  if (!takes_input()) return std::nullopt;
  std::optional<ActivityFrame> frame;
  if (Activity::current() != this) frame.emplace(shared_from_this());
  const Value line = link_->ask(Verb::read_line, {prompt.text, prompt.password});
  return line.is_null() ? std::nullopt : std::optional(line.as_string());
}

}  // namespace koine::peer
