#pragma once

#include <condition_variable>
#include <deque>
#include <latch>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "host/threads/threads.h"
#include "kobject/copier.h"
#include "peer/channel.h"
#include "peer/codec.h"
#include "peer/notices.h"
#include "peer/party.h"
#include "peer/settlements.h"

namespace koine::peer {

/// Calls between two processes, in both directions and nested. The same code runs at both ends. Thread-safe.
class Link final : public StopListener, public std::enable_shared_from_this<Link> {
 public:
  /// The owner has the commons. It waits for no observer or listener of the guest's, but for the guest's own writes.
  enum class Side : std::uint8_t { owner, guest };

  struct Limits {
    /// In each direction.
    std::size_t objects = 10'000'000;
    std::size_t listeners = 0;
    /// Of what nobody waits for.
    std::size_t unsent_bytes = std::size_t{64} << 20U;
    std::size_t message_bytes =
        std::min(4 * copy_limits().result_bytes + (std::size_t{256} << 20U), std::size_t{1} << 31U);
    /// Set where the other side is a sandbox: the longest message to take from it. The link is then guarded. It sends
    /// only what was MadeForGuest, keeps the rules of `distrust.h`, and asks for no work but the workspace's own.
    std::optional<std::size_t> guests_message_bytes{};
  };

  /// What this side's threads are doing about an activity.
  struct Waits {
    /// When the longest wait for the other side's answer began, if any thread waits.
    std::optional<Clock::time_point> since{};
    /// A thread that has asked is running a call back.
    bool serving = false;
  };

  explicit Link(Side side) : side_(side) {}

  /// Starts the thread that `connect` would. Call that later, or end the process.
  void start_thread();
  /// Takes the socket over, and reads it on a thread that lasts until it is closed. Until then, `ask` throws.
  void connect(int socket, Threads& threads, const Limits& limits, std::shared_ptr<Party> party);
  /// For a guest, which must call it: makes this the thread that runs the workspace's own requests. It returns when the
  /// link has ended.
  void serve_own_turns();
  /// Fails all calls with `reason`, now and later, and lets go of all that the other side held. Never waits.
  void end(const Error& reason);
  /// Closes the socket at once, with what is still to be read.
  void cut();
  /// Closes it for something that the other side did.
  void refuse(const std::string& cause) { channel_->refuse(cause); }
  [[nodiscard]] bool has_refused() const { return channel_->has_refused(); }

  /// Runs under the current Activity on the other side, and serves its calls back meanwhile. A stop does not end the
  /// wait: it goes there. Hold no engine's lock.
  Value ask(Verb verb, Values values);
  /// Never waits. Does nothing once the link has ended.
  void tell(Verb verb, Values values, std::optional<Error> error = {});
  /// As `tell`, but it may go with the next message, or a moment later. For plain values.
  void tell_soon(Verb verb, Values values);
  void hear_stop() override;

  [[nodiscard]] Waits waits_for(const Activity& activity) const;
  /// Whether this thread works for the other side, or for one of its workspace's requests.
  [[nodiscard]] bool acts_for_other_side() const;
  [[nodiscard]] bool is_of_workspace(const Activity& activity) const;
  [[nodiscard]] std::size_t unsent() const { return channel_->unsent(); }

  [[nodiscard]] bool is_guarded() const { return limits_.guests_message_bytes.has_value(); }
  /// Whether the other side may be sent a reference to it, or is its owner.
  [[nodiscard]] bool lets_in(const KObject& object) const;
  /// What to make of the other side's reason for a stop.
  [[nodiscard]] Error reason_from(const Error& given) const;
  /// For a sandbox, whose longer messages would end it.
  void limit_messages(std::size_t bytes) { longest_taken_ = bytes; }
  /// Throws where the other side would not take a message of that length.
  void check_length(std::size_t bytes) const;

  [[nodiscard]] Side side() const { return side_; }
  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] Threads& threads() const { return *threads_; }
  /// Null before `connect` and after `end`.
  [[nodiscard]] std::shared_ptr<Party> party() const;
  Codec& codec() { return codec_; }
  Notices& notices() { return notices_; }
  Settlements& settlements() { return settlements_; }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// A thread that waits for the next message of a chain.
  struct Waiter {
    const Activity* activity = nullptr;
    /// The one of the same chain that this one's call is nested in.
    Waiter* outer = nullptr;
    std::optional<Message> mail{};
    bool serving = false;
    Clock::time_point since = Clock::now();
    std::condition_variable changed{};
  };

  void send(const Message& message);
  void send_with_deferred(std::string_view bytes);
  void introduce(const std::shared_ptr<Activity>& activity);
  [[nodiscard]] bool is_own_turn(const Activity* activity) const;
  /// Empty once the link has ended.
  std::optional<Message> await(Lock& lock, Waiter& waiter);
  Message converse(Lock& lock, Waiter& waiter, const Message& question);
  void wake(const Lock& lock, Waiter& waiter) const;

  void receive(std::string_view bytes);
  void hear(const Message& message);
  void serve(Message question, FunctionRef<void()> before_answer, bool is_nested = false);
  [[nodiscard]] std::shared_ptr<Activity> activity_for(const Message& question) const;
  Value dispatch(const Message& question);

  // In link_guarded.cpp.
  /// Throws where this thread may not wait for a sandbox. Hold the result until the answer.
  std::shared_ptr<void> permit_asking(const std::shared_ptr<Activity>& activity);
  void queue_question(Lock& lock, Message question);
  void serve_queued_questions();

  const Side side_;
  Codec codec_{*this};
  Notices notices_{*this};
  Settlements settlements_{*this};
  // Fixed by `connect`.
  Threads* threads_ = nullptr;
  Limits limits_;
  std::optional<Channel> channel_;
  bool has_thread_ = false;
  std::latch connected_{1};
  std::weak_ptr<Workspace> workspace_;

  mutable std::mutex mutex_;
  std::shared_ptr<Party> party_;
  std::optional<Error> ended_;
  std::uint64_t chains_begun_ = 0;
  /// The innermost of each chain.
  std::unordered_map<std::uint64_t, Waiter*> waiters_;
  std::unordered_map<LogicalThread, std::uint64_t> served_chains_;
  std::size_t served_by_workers_ = 0;
  // On a guarded link: the questions that wait for a worker, and the chains and weight of those with no answer yet.
  std::deque<Message> queued_;
  std::unordered_set<std::uint64_t> open_chains_;
  std::size_t open_weight_ = 0;
  std::atomic<std::size_t> unattended_asks_ = 0;
  std::atomic<std::size_t> longest_taken_ = std::numeric_limits<std::size_t>::max();
  /// The thread of `serve_own_turns`.
  Waiter own_thread_;
  /// The one in `Channel::await_input`.
  Waiter* reader_ = nullptr;
  LogicalThread reader_thread_ = nullptr;

  /// Taken after `mutex_`.
  std::mutex sending_;
  std::string deferred_;
  bool flush_is_due_ = false;
};

}  // namespace koine::peer
