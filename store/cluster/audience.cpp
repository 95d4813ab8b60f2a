#include "store/cluster/audience.h"

#include <algorithm>

#include "kobject/activity_frame.h"
#include "kobject/delivery.h"
#include "kobject/log.h"

namespace koine {
namespace {

constexpr std::uint64_t deepest_cause = 64;
constexpr std::size_t most_loops = 64;

/// Of what this thread now writes or emits.
thread_local stored::Cause current_cause;

/// While the log's thread emits: how a script's listener gets its turn.
using Enlist = std::function<void(const void* lane, const Events::Listener& listener)>;
thread_local const Enlist* current_enlist = nullptr;

template <class Type>
class Setting {
 public:
  Setting(Type& variable, Type value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { variable_ = before_; }

 private:
  Type& variable_;
  Type before_;
};

void on_behalf_of(const Audience::Writer* writer, FunctionRef<void()> body) {
  writer != nullptr ? writer->stand_in(body) : body();
}

}  // namespace

Audience::Writer::Writer(Audience& audience)
    : lanes_(audience.lanes_),
      cause_(current_cause),
      activity_(Activity::current() != nullptr ? Activity::current()->shared_from_this() : nullptr) {
  if (cause_.depth == 0) return;
  const std::lock_guard lock(audience.mutex_);
  // A loop that branches ends only if all of it does.
  if (std::ranges::count(audience.loops_, cause_.first) == 0) {
    if (cause_.depth < deepest_cause) return;
    audience.loops_.push_back(cause_.first);
    if (audience.loops_.size() > most_loops) audience.loops_.pop_front();
  }
  throw Error(Fault::limit, "a feedback loop: observers or listeners keep setting each other off");
}

Audience::Writer::~Writer() {
  for (const auto& turn : turns_) lanes_.leave(turn);
}

void Audience::Writer::stand_in(FunctionRef<void()> body) const {
  std::optional<ActivityFrame> frame;
  if (activity_) frame.emplace(activity_);
  body();
}

void Audience::Writer::call_scripts() {
  Delivery::run_each(turns_, [this](const Lanes::TurnRef& turn) { lanes_.take(turn); });
}

void Audience::tell(const Occasion& occasion, std::vector<Transaction::Telling> tellings) {
  std::vector<std::function<void()>> quick;
  for (auto& telling : tellings) {
    if (telling.is_quick) quick.push_back(std::move(telling.call));
  }
  try {
    if (!quick.empty()) on_behalf_of(occasion.writer, [&] { Delivery::run(quick); });
  } catch (const Error& stop) {
    // The entry is applied, and to throw would have it applied again.
    log(LogLevel::debug, "a writer was stopped as clients were told of its write: " + stop.report());
  }
  for (auto& [watcher, call, is_quick] : tellings) {
    // A mirror serves the clients of many workspaces.
    if (!is_quick)
      add_turn(occasion, watcher->needs().snapshots ? watcher.get() : watcher->workspace(), std::move(call));
  }
}

void Audience::emit(const Occasion& occasion, const std::string& name, const Value& payload, const Value& for_scripts) {
  std::vector<std::pair<const void*, Events::Listener>> scripts;
  const Enlist enlist = [&](const void* lane, const Events::Listener& listener) {
    scripts.emplace_back(lane, listener);
  };
  {
    const Setting enlisting(current_enlist, &enlist);
    events_.emit(name, payload);
  }
  for (auto& [lane, listener] : scripts)
    add_turn(occasion, lane, std::bind_front(std::move(listener), name, for_scripts));
}

std::function<void()> Audience::listen(const std::string& name, Events::Listener listener) {
  const Activity* const maker = Activity::current();
  const void* const lane = maker != nullptr ? maker->workspace().get() : nullptr;
  // Turns that are still to come lose it once it is ended.
  const auto owned = std::make_shared<const Events::Listener>(std::move(listener));
  const Events::Listener unless_ended = [weak = std::weak_ptr(owned)](const std::string& event, const Value& payload) {
    if (const auto alive = weak.lock()) (*alive)(event, payload);
  };
  return events_.listen(name, [owned, unless_ended, lane](const std::string& event, const Value& payload) {
    current_enlist != nullptr ? (*current_enlist)(lane, unless_ended) : (*owned)(event, payload);
  });
}

void Audience::add_turn(const Occasion& occasion, const void* lane, std::function<void()> call) {
  const stored::Cause cause{.first = occasion.cause.depth != 0 ? occasion.cause.first : occasion.stamp,
                            .depth = occasion.cause.depth + 1};
  const auto caused = [cause, call = std::move(call)] {
    const Setting causing(current_cause, cause);
    call();
  };
  Writer* const writer = occasion.writer;
  auto turn = lanes_.add({.lane = lane, .call = caused, .writer = writer != nullptr ? writer->thread_ : nullptr});
  if (writer != nullptr) writer->turns_.push_back(std::move(turn));
}

}  // namespace koine
