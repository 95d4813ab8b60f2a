#include "kobject/registry/tree.h"

#include "kobject/activity.h"
#include "kobject/registry/node.h"
#include "kobject/thread.h"

namespace koine {

void TreeMutex::lock() {
  std::unique_lock held(mutex_);
  fold_idle(recent_.size());
  held.release();  // NOLINT(bugprone-unused-return-value): `unlock` lets go
}

bool TreeMutex::try_lock() {
  constexpr std::size_t few = 16;
  std::unique_lock held(mutex_, std::try_to_lock);
  if (!held) return false;
  fold_idle(few);
  held.release();  // NOLINT(bugprone-unused-return-value): `unlock` lets go
  return true;
}

void TreeMutex::fold_idle(std::size_t most) {
  for (; most != 0 && recent_.size() > spared_nodes; --most) {
    fold_oldest(recent_);
    // Two for each that may join them, so that the line shrinks.
    for (int turn = 0; turn < 2 && !in_use_.empty(); ++turn) fold_oldest(in_use_);
  }
}

void TreeMutex::fold_oldest(std::deque<std::weak_ptr<Node>>& line) {
  std::weak_ptr<Node> oldest = std::move(line.front());
  line.pop_front();
  if (!Node::try_folding(oldest.lock())) in_use_.push_back(std::move(oldest));
}

void TreeMutex::unlock() {
  if (!unpacked_.empty()) unpacked_.clear();
  mutex_.unlock();
}

InTree Tree::lock_for_editing() {
  InTree lock(mutex);
  while (precedence != nullptr && precedence->thread != logical_thread() && Clock::now() < precedence->until) {
    precedence_ended.wait_until(lock, Clock::time_point(precedence->until));
  }
  return lock;
}

}  // namespace koine
