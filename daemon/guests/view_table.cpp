#include "daemon/guests/view_table.h"

#include <algorithm>

#include "daemon/guests/registry_view.h"
#include "host/script_host.h"
#include "kobject/copier.h"

namespace koine {

Ref ViewTable::root() {
  const auto node = std::static_pointer_cast<Node>(access_.terms().host.registry());
  return of(node->lock(), *node, Standing(access_.terms().rights));
}

Ref ViewTable::of(const InTree& lock, Node& node, const Standing& standing) {
  std::shared_ptr<RegistryView> found;
  const std::lock_guard own(mutex_);
  Known& known = known_[&node];
  known.serial = ++serials_;
  // One that has lost its node is of another, which stood at this address.
  found = known.view.lock();
  if (found && found->shows(lock, node)) return found;
  ++views_made_;
  auto made = std::make_shared<RegistryView>(access_.shared_from_this(), node.share(), standing);
  known.view = made;
  return made;
}

void ViewTable::forget(const Node* node) {
  const std::lock_guard own(mutex_);
  if (const auto found = known_.find(node); found != known_.end() && found->second.view.expired()) known_.erase(found);
}

void ViewTable::note_growth(std::size_t bytes) {
  constexpr std::size_t fewest_views = 16;
  {
    const std::lock_guard own(mutex_);
    bytes_written_ += bytes;
    // A sweep costs by the number of views, so it comes the more rarely the more there are.
    if (views_made_ < fewest_views + (views_at_sweep_ / 4) && bytes_written_ < copy_limits().result_bytes / 8) return;
    views_made_ = bytes_written_ = 0;
    views_at_sweep_ = known_.size();
  }
  sweep();
}

void ViewTable::sweep() {
  std::vector<Known> all;
  {
    const std::lock_guard own(mutex_);
    for (const auto& [node, known] : known_) all.push_back(known);
  }
  std::ranges::sort(all, std::greater(), &Known::serial);
  std::size_t room = copy_limits().result_bytes;
  for (const Known& known : all) {
    if (const auto view = known.view.lock()) view->keep_if_detached_fits(room);
  }
}

}  // namespace koine
