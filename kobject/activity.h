#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/error.h"

namespace koine {

class Signal;
class Workspace;

using Clock = std::chrono::steady_clock;

enum class Stream : std::uint8_t { out, err };

struct Caller {
  /// The connection's id, and the name of its scoped token, if any.
  std::int64_t id = 0;
  std::string name{};
  /// Those of an issued token.
  std::string user{};
  std::string role{};
};

/// A script's read of standard input.
struct Prompt {
  std::string text{};
  /// What is typed is not to be shown.
  bool password = false;
};

struct StopTimes {
  /// How long cleanup blocks may run after a stop.
  std::chrono::milliseconds grace{250};
  /// The longest that one callback may hold an event loop, once the request that scheduled it has been answered.
  std::chrono::milliseconds background{5000};
};

/// Set once, before any engine starts.
StopTimes& stop_times();

/// Carries stops to where no interrupt reaches.
class StopListener {
 public:
  virtual ~StopListener() = default;
  /// Called under any lock, so it must not wait.
  virtual void hear_stop() = 0;
};

/// A request or a job, with everything that it sets going: it says where output goes and when to stop.
/// Engines carry it into the timers, promise jobs, tasks and threads that it starts. Thread-safe.
class Activity : public std::enable_shared_from_this<Activity> {
 public:
  /// A stop of `parent`, which stands for all the work of a workspace, stops this too.
  explicit Activity(std::weak_ptr<Workspace> workspace = {}, std::shared_ptr<Activity> parent = {},
                    std::shared_ptr<const Caller> caller = {});
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  virtual ~Activity();

  /// That of this thread's innermost ActivityFrame, or null.
  static Activity* current();

  /// May wait for a slow client and may throw, so hold no engine's lock. The text need not be valid UTF-8.
  virtual void write(Stream stream, std::string_view text);
  /// Shows a MIME bundle in order with the text, under the same rules. The default writes its `text/plain`.
  virtual void display(const Value& bundle);
  /// Whether standard input is to be read through `read_line`. Never waits.
  [[nodiscard]] virtual bool takes_input() const;
  /// A line with its line end, if any, or nothing at the end. It waits, so hold no engine's lock.
  virtual std::optional<std::string> read_line(const Prompt& prompt);
  /// When a timeout will stop it, if that is known.
  [[nodiscard]] virtual std::optional<Clock::time_point> deadline() const;
  /// The time that one callback on an event loop may take. Empty while a request's own deadline governs it.
  [[nodiscard]] virtual std::optional<std::chrono::milliseconds> callback_budget() const;
  /// Whether a client still waits for the answer.
  [[nodiscard]] virtual bool pending() const;
  /// Waits on `signal` until `done`, for a promise. A request may lend the idle thread to its workspace meanwhile.
  virtual void await(Signal& signal, const std::atomic<bool>& done);

  /// Ends the work with `reason`; only the first reason counts. Never waits, so any lock may be held.
  void stop(const Error& reason);
  [[nodiscard]] bool stopped() const {
    const Activity* activity = this;
    while (activity != nullptr && activity->stopped_at_.load(std::memory_order_acquire) == 0)
      activity = activity->parent().get();
    return activity != nullptr;
  }
  /// Tells `listener` of a later stop, this one's or a parent's. Adding one again changes nothing.
  void add_stop_listener(const std::shared_ptr<StopListener>& listener);
  /// Both expect `stopped()`.
  [[nodiscard]] Error stop_reason() const;
  [[nodiscard]] bool past_grace() const;

  /// What it has left running becomes the work of the workspace that `root` stands for. At most once.
  void pass_to(const std::shared_ptr<Activity>& root);

  /// How many threads run for it now.
  [[nodiscard]] int frames() const { return frames_.load(); }
  /// The released name of `frames`.
  [[nodiscard]] int strands() const { return frames(); }
  [[nodiscard]] std::shared_ptr<Workspace> workspace() const { return home().workspace.lock(); }
  [[nodiscard]] const std::shared_ptr<Activity>& parent() const { return home().parent; }
  /// Null where no connection caused it.
  [[nodiscard]] const std::shared_ptr<const Caller>& caller() const { return caller_; }

 private:
  friend class ActivityFrame;

  struct Home {
    std::weak_ptr<Workspace> workspace;
    std::shared_ptr<Activity> parent;
  };

  [[nodiscard]] const Home& home() const { return *home_.load(std::memory_order_acquire); }
  [[nodiscard]] const Activity& stopped_parent() const;

  const Home first_home_;
  std::unique_ptr<const Home> second_home_;
  std::atomic<const Home*> home_ = &first_home_;
  std::shared_ptr<const Caller> caller_;
  std::atomic<bool> stopping_ = false;
  std::optional<Error> reason_;
  std::atomic<Clock::rep> stopped_at_ = 0;
  std::atomic<int> frames_ = 0;
  std::vector<std::weak_ptr<StopListener>> listeners_;
};

/// Script output: to the current Activity, or with none to the log.
void write_output(Stream stream, std::string_view text);

/// Names the function that sets the engines' interrupts going.
void on_any_stop(void (*alert)(void* context), void* context);
/// Calls it, for a stop, and for a thread that begins to run for a stopped Activity.
void alert_of_stop();

}  // namespace koine
