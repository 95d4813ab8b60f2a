#include <doctest/doctest.h>

#include <thread>

#include "kobject/activity_frame.h"

using namespace koine;

namespace {

Error cancelled() { return {Fault::cancelled, "enough"}; }

}  // namespace

TEST_CASE("a stop is told once, so that cleanup can run, and again when the grace is over") {
  const auto activity = std::make_shared<Activity>();
  const ActivityFrame activity_frame(activity);
  CHECK_NOTHROW(check_stop());
  const auto grace = std::exchange(stop_times().grace, std::chrono::hours(1));
  activity->stop(cancelled());
  activity->stop({Fault::timeout, "too late to count"});
  CHECK_THROWS_WITH(check_stop(), "enough");
  CHECK_NOTHROW(check_stop());
  stop_times().grace = {};
  CHECK(activity_frame.urgency() == Urgency::insistent);
  CHECK_THROWS_WITH(check_stop(), "enough");
  stop_times().grace = grace;
}

TEST_CASE("a parent's stop reaches its children, and no other activity_frame") {
  const auto parent = std::make_shared<Activity>();
  const ActivityFrame outer(std::make_shared<Activity>(std::weak_ptr<Workspace>(), parent));
  parent->stop(cancelled());
  {
    const ActivityFrame inner(std::make_shared<Activity>());
    CHECK_NOTHROW(check_stop());
  }
  CHECK_THROWS_WITH(check_stop(), "enough");
}

TEST_CASE("a stop ends a wait on another thread") {
  const auto activity = std::make_shared<Activity>();
  std::atomic<bool> ended = false;
  const std::jthread waiter([&] {
    const ActivityFrame activity_frame(activity);
    Signal never;
    CHECK_THROWS_WITH(never.wait(), "enough");
    ended = true;
  });
  while (activity->frames() == 0) std::this_thread::yield();
  activity->stop(cancelled());
  while (ActivityFrame::rouse_stopped()) std::this_thread::yield();
  CHECK(ended);
}

TEST_CASE("a notification is kept for the next wait, and taken by it") {
  Signal signal;
  signal.notify();
  CHECK(signal.wait());
  CHECK_FALSE(signal.wait(Clock::now() + std::chrono::milliseconds(1)));
}

TEST_CASE("a thread that begins to run for a stopped Activity sets the interrupts going again") {
  const auto activity = std::make_shared<Activity>();
  int alerts = 0;
  on_any_stop([](void* count) { ++*static_cast<int*>(count); }, &alerts);
  const ActivityFrame early(activity);
  CHECK(alerts == 0);
  activity->stop(cancelled());
  const ActivityFrame late(activity);
  CHECK(alerts == 2);
  on_any_stop(nullptr, nullptr);
}
