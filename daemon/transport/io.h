#pragma once

#include <functional>
#include <memory>
#include <vector>

namespace boost::asio {
class io_context;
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

/// Takes no new clients once it is destroyed, which must be on the loop's thread.
class Listener {
 public:
  virtual ~Listener() = default;
};

/// Accepts on a listening socket, which it then owns, and gives each new descriptor to `accepted`.
std::unique_ptr<Listener> accept_on(const IoLoop& loop, int descriptor, std::function<void(int)> accepted);

}  // namespace koine
