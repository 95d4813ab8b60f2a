#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "kobject/activity.h"
#include "store/valkey/valkey_address.h"

namespace koine {

struct ValkeyReply {
  /// A map is a list of keys and values in turn.
  enum class Type : std::uint8_t { null, integer, text, list };

  Type type = Type::null;
  std::int64_t integer = 0;
  std::string text{};
  std::vector<ValkeyReply> items{};
};

struct ValkeyFailure {
  std::string cause;
  /// Valkey may have run the command: it was sent, and neither answered nor refused.
  bool may_have_run = false;
};

/// One connection to the primary, with a thread of its own. It reconnects by itself, and never sends a command twice.
/// Commands are pipelined in the order of the calls. Four seconds of silence end a connection, so a command may block
/// for at most two. Thread-safe.
class Valkey {
 public:
  using Command = std::vector<std::string>;
  using Answer = std::variant<ValkeyReply, ValkeyFailure>;

  struct Options {
    ValkeyAddress address;
    /// Each may be empty. The certificate is for a server that asks its clients for one.
    std::filesystem::path password_file{};
    std::filesystem::path ca_file{};
    std::filesystem::path cert_file{};
    std::filesystem::path key_file{};
  };

  /// Does not wait for the server. Throws where a file cannot be read.
  static std::unique_ptr<Valkey> connect(const Options& options);
  /// Only reads the files.
  static void check(const Options& options);
  virtual ~Valkey() = default;

  /// Never waits. `done` runs once, by `until`, on the connection's thread, and must not wait.
  virtual void send(Command command, Clock::time_point until, std::function<void(Answer)> done) = 0;
  /// Waits for that, and throws a failure as `Fault::unavailable`.
  ValkeyReply run(Command command, Clock::time_point until);
};

}  // namespace koine
