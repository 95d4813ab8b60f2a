#include "kobject/activity_frame.h"
#include "kobject/observe/mirror.h"
#include "tests/kobject/live_support.h"

using namespace koine;
using namespace koine::testing;

namespace {

/// Its one key is read by a getter, in which a deadline can fall.
class Gauge final : public KObject {
 public:
  explicit Gauge(Value level) : KObject("test", "Gauge", {}), level_(std::move(level)) {}

  std::optional<Value> get(const Value&, Access, Pass) override {
    if (Activity* reader = Activity::current(); reader != nullptr && reads_until_stop-- == 0) {
      reader->stop({Fault::timeout, "too late"});
    }
    check_stop();
    return level_;
  }

  void set(const Value& key, const Value& value, Access) override {
    will_change(*this, key.as_string());
    level_ = value;
    did_change(*this, key.as_string());
  }

  void hook(const std::string&) override {}
  void unhook(const std::string&) override {}

  static inline int reads_until_stop = -1;

 private:
  Value level_;
};

/// Runs `write` with a deadline in its read of that number, and says whether it came to that.
bool stops_at(int read, std::chrono::milliseconds grace, const std::function<void()>& write) {
  const auto usual = std::exchange(stop_times().grace, grace);
  const ActivityFrame activity_frame(std::make_shared<Activity>());
  Gauge::reads_until_stop = read;
  const auto fault = fault_from(write);
  Gauge::reads_until_stop = -1;
  stop_times().grace = usual;
  CHECK((fault == Fault::timeout) == activity_frame.activity()->stopped());
  return fault.has_value();
}

}  // namespace

TEST_CASE("wherever a writer is stopped, mirrors and observers end on the present value and links") {
  for (const std::chrono::milliseconds grace : {std::chrono::hours(0), std::chrono::hours(1)}) {
    for (const bool in_registry : {false, true}) {
      for (int read = 0, stopped = 1; stopped != 0; ++read) {
        CAPTURE(grace.count());
        CAPTURE(in_registry);
        CAPTURE(read);
        LiveState state;
        const auto outer = std::make_shared<Gauge>(std::make_shared<Gauge>(1));
        state.set("outer", outer);
        const Path path{"outer", "inner", "level"};
        Value mirrored = 1;
        const auto mirror = Mirror::start(state.registry.root(), path,
                                          [&](const Revision& next) { mirrored = *next.steps.back().value; });
        Value heard = 1;
        state.observe(state.registry.root(), "outer.inner.level", [&](const Change& change) { heard = change.now; });

        const auto inner = std::make_shared<Gauge>(2);
        stopped = static_cast<int>(stops_at(read, grace, [&] {
          if (in_registry) return state.set("outer", std::make_shared<Gauge>(inner));
          outer->set("inner", inner, Access::member);
        }));
        const Value now = peek(state.registry.root(), path);
        CHECK(mirrored == now);
        CHECK(heard == now);
        state.node("outer.inner")->set("level", 3, Access::member);
        CHECK(mirrored == Value(3));
        CHECK(heard == Value(3));
        mirror->cancel();
      }
    }
  }
}
