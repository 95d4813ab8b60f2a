#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "kobject/function_ref.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): the name is Asio's.
}

namespace koine {

/// The one thread that watches sockets and signals. It runs no script, so it answers whatever the engines do.
/// Never destroyed.
class IoLoop {
 public:
  IoLoop();
  ~IoLoop();

  [[nodiscard]] boost::asio::io_context& context() const;
  /// From any thread.
  void post(std::function<void()> action) const;
  /// Runs `action` on the loop for each of these signals. Call it before the engines start, which respect that.
  void on_signals(const std::vector<int>& numbers, std::function<void(int)> action);
  [[noreturn]] void run() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// For one client's step, whose failure must not cost the others theirs.
void logging_failure_of_io(FunctionRef<void()> step);

/// Waits on a descriptor that it does not own. Its actions run on the loop. For one thread at a time.
class DescriptorWatcher {
 public:
  enum class Event : std::uint8_t { input, room, hang_up };

  DescriptorWatcher(const IoLoop& loop, int descriptor);
  ~DescriptorWatcher();

  /// A hang-up ends every kind of wait.
  void wait(Event event, std::function<void()> action);
  /// Drops the actions that are not due already.
  void cancel();
  /// As `cancel`, and until the next wait the descriptor no longer wakes the loop.
  void release();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

/// One deadline. Its action never runs once it is cleared, set anew or destroyed. On the loop's thread.
class Alarm {
 public:
  explicit Alarm(const IoLoop& loop) : loop_(loop) {}

  void set(std::chrono::milliseconds delay, std::function<void()> action);
  void clear() { pending_.reset(); }
  [[nodiscard]] bool is_set() const { return pending_ != nullptr; }

 private:
  const IoLoop& loop_;
  std::shared_ptr<void> pending_;
};

/// Takes no new clients once it is destroyed, which must be on the loop's thread.
class Listener {
 public:
  virtual ~Listener() = default;
};

/// Accepts on a listening socket, which it then owns, and gives each new descriptor to `accepted`.
std::unique_ptr<Listener> accept_on(const IoLoop& loop, int descriptor, std::function<void(int)> accepted);

}  // namespace koine
