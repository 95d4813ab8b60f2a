#include "kobject/registry/tree.h"

#include "kobject/activity.h"
#include "kobject/registry/node.h"
#include "kobject/thread.h"

namespace koine {

void TreeMutex::lock() {
  std::unique_lock held(mutex_);
  for (; to_fold_.size() > spared_nodes; to_fold_.pop_front()) Node::fold_if_idle(to_fold_.front().lock());
  held.release();  // NOLINT(bugprone-unused-return-value): `unlock` lets go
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
