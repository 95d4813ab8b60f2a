#include "daemon/transport/vigil.h"

#include <doctest/doctest.h>

using namespace std::chrono_literals;

namespace {

struct SteppedClock : std::chrono::steady_clock {
  static time_point now() { return present; }

  static inline time_point present;
};

struct Waiting {
  /// How long the thread stays awake after that much work, for a client that takes `delay`.
  SteppedClock::duration awake_after(SteppedClock::duration work, SteppedClock::duration delay) {
    vigil.begin_work();
    const auto start = SteppedClock::present += work;
    const bool has_heard = vigil.keep([&] { return (SteppedClock::present += 1us) >= start + delay; });
    CHECK(has_heard == (SteppedClock::present >= start + delay));
    return SteppedClock::present - start;
  }

  koine::Vigil<SteppedClock> vigil;
};

}  // namespace

TEST_CASE_FIXTURE(Waiting, "a thread stays awake for a part of the time that it has worked") {
  CHECK(awake_after(10us, 5us) == 0us);
  CHECK(awake_after(180us, 1s) == 60us);
  CHECK(awake_after(180us, 30us) == 30us);
  CHECK(awake_after(1s, 1s) == 100us);
}

TEST_CASE_FIXTURE(Waiting, "a slow client is seldom waited for, and a quick one always") {
  const auto count_vigils = [&](SteppedClock::duration delay) {
    int count = 0;
    for (int round = 0; round < 1000; ++round) count += awake_after(1ms, delay) > 0us ? 1 : 0;
    return count;
  };
  CHECK(count_vigils(1s) < 15);
  CHECK(count_vigils(30us) > 700);
  CHECK(count_vigils(30us) == 1000);
}
