#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kobject/function_ref.h"
#include "worker/control/descriptor.h"

namespace koine::control {

/// One message on a stream socket.
struct Letter {
  std::string bytes;
  std::vector<Descriptor> descriptors;
};

/// Returns once the socket may be ready for these events of `poll`, or throws.
using Wait = FunctionRef<void(int socket, short events)>;
struct WaitInPlace {
  void operator()(int socket, short events) const;
};

/// False where the other end has gone. A short letter goes in one piece, so threads may share a socket for those.
bool send_letter(int socket, std::string_view bytes, std::span<const int> descriptors, Wait wait);

/// Gathers letters from one socket, and reads nothing past the end of one.
class Inbox {
 public:
  /// Never waits. Empty where no whole letter has come.
  std::optional<Letter> take(int socket);
  /// Whether `take` found that the other end has gone.
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  [[nodiscard]] std::size_t missing_bytes() const;

  Letter begun_;
  bool is_closed_ = false;
};

/// Empty where the other end has gone.
std::optional<Letter> receive_letter(int socket, Wait wait);

}  // namespace koine::control
