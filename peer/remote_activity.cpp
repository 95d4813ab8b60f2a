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
  return std::make_shared<RemoteActivity>(std::move(link), id, facts, workspace, std::move(parent));
}

RemoteActivity::RemoteActivity(std::shared_ptr<Link> link, Id id, const Facts& facts,
                               std::weak_ptr<Workspace> workspace, std::shared_ptr<Activity> parent)
    : PendingActivity(std::move(workspace), std::move(parent), facts.caller), link_(std::move(link)), id_(id) {
  if (!facts.pending) conclude();
}

RemoteActivity::~RemoteActivity() {
  if (const auto receipts = link_->codec().imported_activities.forget(id_, this)) {
    link_->tell_soon(Verb::release_activity, {id_, receipts});
  }
}

void RemoteActivity::write(Stream stream, std::string_view text) {
  const auto party = link_->party();
  if (!party) return Activity::write(stream, text);
  std::optional<ActivityFrame> frame;
  if (Activity::current() != this) frame.emplace(shared_from_this());
  party->write(stream, text);
}

}  // namespace koine::peer
