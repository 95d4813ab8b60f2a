#include "engines/js/sweep.h"

#include <boost/unordered/unordered_flat_set.hpp>

#include "engines/js/natives.h"

namespace koine::js {
namespace {

/// A stop does not say whose it is, so each owner is asked. Resting keeps that to a small share of the loop's time.
constexpr std::chrono::microseconds rest_per_owner{2};

/// The Activities that have left something running. Needs the lock.
auto& owners = *new boost::unordered_flat_set<CarriedActivity*>;

std::atomic<bool> has_owners = false;
std::atomic<bool> is_posted = false;
std::atomic<Clock::time_point> rested_at;

Handle sweep_when_stopped(InJs& js, const Arguments& arguments) {
  auto* const carried = Attachment::of<CarriedActivity>(js, arguments[0]);
  owners.insert(carried);
  has_owners = true;
  if (carried->activity()->stopped()) runtime().loop.post(sweep);
  return js.undefined();
}

}  // namespace

bool request_sweep() {
  if (!has_owners) return true;
  if (Clock::now() < rested_at.load()) return false;
  if (!is_posted.exchange(true)) runtime().loop.post(sweep);
  return true;
}

void sweep(InJs& js) {
  is_posted = false;
  v8::LocalVector<v8::Value> stopped(js.isolate());
  boost::unordered::erase_if(owners, [&](const CarriedActivity* carried) {
    if (!carried->activity()->stopped()) return false;
    stopped.push_back(carried->holder(js));
    return true;
  });
  has_owners = !owners.empty();
  rested_at = Clock::now() + rest_per_owner * static_cast<int>(owners.size());
  for (const Handle carried : stopped) js.glue("sweep", carried);
}

void exclude_from_sweeps(CarriedActivity& carried) { owners.erase(&carried); }

void add_sweep_natives(Natives& natives) { natives.add<sweep_when_stopped>("sweepWhenStopped"); }

}  // namespace koine::js
