#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "daemon/live/feeds.h"
#include "daemon/live/notifier.h"
#include "daemon/live/subscription.h"
#include "kobject/activity.h"

namespace koine {

/// One client's `observe`. While the client is slow its changes are dropped, and it gets the whole value afterwards.
class ChangeSubscription final : public Subscription,
                                 private Feed::Reader,
                                 public std::enable_shared_from_this<ChangeSubscription> {
 public:
  /// May enter engines, and throws where the path cannot be observed.
  ChangeSubscription(Services& services, Feeds& feeds, Notifier notifier, const Ref& root, const Path& path);

  /// Joins the feed, and gives `cursor` and either `value` or `resumed`. May enter engines.
  std::vector<Entry> begin(std::optional<std::string_view> since);
  void open() override;
  void end(Cleanup cleanup) override;

 private:
  using Lock = std::lock_guard<std::mutex>;

  enum class State : std::uint8_t { holding, flowing, behind, ended };

  void take(const UpdateRef& update, Flush flush) override;
  void prefetch() const override;
  void pass_on(const Lock& lock, const Update& update, Flush flush = Flush::soon);
  void release_held(const Lock& lock);
  void fall_behind(const Lock& lock);
  void catch_up_before_own_reply(const Lock& lock);
  void catch_up();

  Services& services_;
  Feeds& feeds_;
  const Notifier notifier_;
  const std::shared_ptr<Feed> feed_;

  /// Taken first. Reading a script's object may run any code.
  std::recursive_mutex catching_up_;
  /// Taken after the feed's lock.
  std::mutex mutex_;
  std::size_t most_backlog_;
  State state_ = State::holding;
  /// The last revision that the client has been told of.
  std::uint64_t told_ = 0;
  std::vector<UpdateRef> held_;
  std::size_t held_bytes_ = 0;
  /// It catches up no sooner, except for the client's own write.
  Clock::time_point rested_at_;
  /// The client's token may not see the script's object that the path now leads into, so it was told null.
  bool withheld_ = false;
};

}  // namespace koine
