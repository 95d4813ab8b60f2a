// What becomes of a connection whose token ends.
#include <algorithm>

#include "daemon/session/cluster.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"

namespace koine {

void Connection::expel(const Error& reason) {
  Lock lock(mutex_);
  const auto open = link_;
  auto requests = pending_;
  lock.unlock();
  // A function that signs its own caller out still finishes, and says so.
  const bool is_own_doing = requests.remove_if([](const auto& own) { return own.get() == Activity::current(); }) > 0;
  if (open && !is_own_doing) open->expel();
  // Latest first, so that none starts because the one before it has gone.
  std::for_each(requests.rbegin(), requests.rend(), [&](const auto& request) { request->abort(reason); });
  if (has_had_taken_) services_.cluster->expel(*this, reason);
  if (is_own_doing) end_input();
}

}  // namespace koine
