#include "kobject/delivery.h"

#include "kobject/activity.h"
#include "kobject/log.h"

namespace koine {
namespace {

/// A write to the registry takes two: one over its observers, and one over the changes that each is told.
constexpr int deepest_round = 128;

thread_local int open_rounds = 0;
thread_local bool looping = false;

}  // namespace

Delivery::Delivery() { ++open_rounds; }

Delivery::~Delivery() {
  if (--open_rounds == 0) looping = false;
}

void Delivery::check_depth() {
  if (open_rounds < deepest_round && !looping) return;
  looping = true;
  throw Error(Fault::limit, "a feedback loop: observers or listeners keep setting each other off");
}

void Delivery::note_failure(const Error& error) {
  const Activity* writer = Activity::current();
  if (error.is_stop() && writer != nullptr && writer->stopped()) {
    stop_ = error;
  } else {
    log(LogLevel::error, "an observer or listener failed: " + error.report());
  }
}

}  // namespace koine
