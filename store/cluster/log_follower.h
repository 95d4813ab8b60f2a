#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <span>

#include "store/cluster/log_keys.h"

namespace koine {

/// What the entries of the log add up to. It is called by one thread at a time, and must not wait for scripts.
class LogState {
 public:
  virtual ~LogState() = default;

  /// To throw stops the node at this entry.
  virtual void apply(Stamp stamp, std::string_view data) = 0;
  virtual std::string save() = 0;
  /// Becomes what `save` gave with the `later` entries applied, in one step.
  virtual void load(std::string_view snapshot, std::span<const LogEntry> later) = 0;
};

/// Keeps a state equal to the log, whatever becomes of Valkey, and trims the log. Thread-safe, and never destroyed.
class LogFollower {
 public:
  /// `reader` is for this alone. `hear` is told, on any thread and with no lock held, that `standing` may have changed.
  LogFollower(LogKeys& keys, Valkey& reader, LogState& state, std::size_t kept_bytes, std::function<void()> hear);

  /// Waits until it has caught up, and calls `meanwhile` several times a second. Throws where it never will.
  void start(const std::function<void()>& meanwhile);

  struct Standing {
    LogPosition position{};
    /// Why it does not follow the log, and since when. Empty while it does.
    std::string trouble = "this node has not yet reached Valkey";
    Clock::time_point troubled_since = Clock::now();
    /// No write may go before then.
    Clock::time_point settled_at{};
  };
  [[nodiscard]] Standing standing() const;
  /// How many entries the state shows, or is just being given.
  [[nodiscard]] std::uint64_t number() const { return begun_; }
  /// Waits until it has applied that many entries. False at `until`, and at once while it is in trouble.
  bool await(std::uint64_t number, Clock::time_point until);

 private:
  enum class Halt : std::uint8_t { no_more, gap, fork };

  struct Applied {
    Stamp stamp;
    std::size_t bytes;
  };

  [[noreturn]] void keep_following();
  void follow_a_while();
  /// Gives the head, once that is no earlier than this node's position.
  LogHead agree();
  void seed(const std::optional<LogHead>& head);
  void load(const LogSnapshot& snapshot, std::span<const LogEntry> later);
  void skip_ahead(const LogHead& head);
  void abandon_own_history(const LogHead& head);
  /// Reads up to `target` or, with none, until the log is quiet.
  Halt read(std::optional<std::uint64_t> target);
  void read_next(std::optional<std::uint64_t> target, const std::shared_ptr<std::promise<Halt>>& ended);
  std::optional<Halt> take(std::span<const LogEntry> entries);
  void advance(const LogEntry& entry);
  void set_trouble(const std::string& cause);

  [[noreturn]] void keep_trimming();
  void trim();

  LogKeys& keys_;
  Valkey& reader_;
  LogState& state_;
  const std::size_t kept_bytes_;
  const std::function<void()> hear_;

  /// Held around every use of the state, and taken before `mutex_`.
  std::mutex applying_;
  /// The latest entries, or what stands for them, up to the position. Empty before the first snapshot.
  std::deque<Applied> recent_;

  mutable std::mutex mutex_;
  std::condition_variable progress_;
  std::condition_variable grown_;
  Standing standing_;
  std::atomic<std::uint64_t> number_ = 0;
  /// It rises before an entry is applied, since a writer or reader may act on that before `number_` does.
  std::atomic<std::uint64_t> begun_ = 0;
  /// Since this node last asked whether a snapshot is due.
  std::size_t growth_ = 0;
  std::optional<Error> refusal_;
  std::string last_logged_;
};

}  // namespace koine
