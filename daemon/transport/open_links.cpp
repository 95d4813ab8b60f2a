#include "daemon/transport/open_links.h"

namespace koine {
namespace {

constexpr std::chrono::milliseconds look_interval{5};

}  // namespace

void OpenLinks::add(std::weak_ptr<Carrier> carrier) {
  if (entries_.size() > 2 * size_after_sweep_) {
    std::erase_if(entries_, [](const Entry& entry) { return entry.carrier.expired(); });
    size_after_sweep_ = entries_.size();
  }
  entries_.push_back({.carrier = std::move(carrier)});
}

void OpenLinks::see_off(std::chrono::milliseconds patience, std::function<void()> done) {
  for (const Entry& entry : entries_) {
    if (const auto carrier = entry.carrier.lock()) carrier->go_away();
  }
  moved_ = std::chrono::steady_clock::now();
  await_delivery(patience, std::move(done));
}

void OpenLinks::await_delivery(std::chrono::milliseconds patience, std::function<void()> done) {
  const auto now = std::chrono::steady_clock::now();
  bool waits = false;
  for (Entry& entry : entries_) {
    const auto carrier = entry.carrier.lock();
    const std::size_t undelivered = carrier ? carrier->undelivered() : 0;
    // Only a new low counts, or a client that is fed as fast as it reads would keep the daemon for good.
    if (undelivered > 0 && undelivered < entry.least_undelivered) {
      entry.least_undelivered = undelivered;
      moved_ = now;
    }
    waits = waits || undelivered > 0;
  }
  if (!waits || now - moved_ > patience) return done();
  next_look_.set(look_interval, [this, patience, done = std::move(done)] { await_delivery(patience, done); });
}

}  // namespace koine
