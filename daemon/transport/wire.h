#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

struct ssl_ctx_st;
struct ssl_st;

namespace koine {

class IoLoop;
class PassedDescriptors;

/// The daemon's certificate and key. On the loop's thread.
class TlsIdentity {
 public:
  /// Throws Error, naming the file that is wrong.
  TlsIdentity(std::filesystem::path certificate, std::filesystem::path key);

  /// Reads both files again, for the connections that follow. After a failure, which it throws, the old ones stay.
  void reload();

 private:
  friend class Wire;

  std::filesystem::path certificate_;
  std::filesystem::path key_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// The authorities that vouch for a server. Thread-safe.
class TlsTrust {
 public:
  /// With no file, the system's. Throws Error.
  explicit TlsTrust(const std::filesystem::path& authorities);

 private:
  friend class Wire;

  std::shared_ptr<ssl_ctx_st> context_;
};

/// The bytes of a connected socket, which it owns, through TLS or not. It never waits. Thread-safe.
class Wire {
 public:
  enum class State : std::uint8_t { moved, needs_input, needs_room, ended, failed };

  struct Progress {
    State state;
    std::size_t bytes = 0;
  };

  /// A read into this much leaves nothing behind in TLS's own buffer, where waiting on the socket would miss it.
  static constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;
  /// This thread's buffer of that size. Not on the stack, which the dispatch of a nested message needs.
  static std::span<char> chunk();

  /// The descriptor is one of the daemon's own. `tls` is null for none.
  Wire(int descriptor, const TlsIdentity* tls);
  /// The client's end of TLS, which must `shake_hands` first. The server's certificate must be for `host`.
  Wire(int descriptor, const TlsTrust& trust, const std::string& host);
  Wire(const Wire&) = delete;
  Wire& operator=(const Wire&) = delete;
  ~Wire();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] bool is_encrypted() const { return tls_ != nullptr; }

  /// Until it gives `moved`. Throws Error, with the cause, where it fails.
  State shake_hands();
  Progress read(std::span<char> buffer);
  /// For a Unix socket. A read that brings descriptors ends within the bytes that they were sent with. More than
  /// `PassedDescriptors::most` count as none.
  Progress read(std::span<char> buffer, PassedDescriptors& passed);
  /// After `needs_room`, the next call must start with the same bytes.
  Progress write(std::string_view bytes);
  /// Whether the peer has reset or closed both ways, as opposed to half-closed.
  [[nodiscard]] bool is_hung_up() const;
  /// What the kernel has taken and not yet handed to the peer.
  [[nodiscard]] std::size_t in_flight() const;

  /// Ends the output, and discards input for a moment: closing on unread input would reset the connection, and the
  /// peer might lose the last reply. On the loop's thread.
  void take_leave(const IoLoop& loop);

 private:
  Wire(ssl_ctx_st* context, int descriptor);

  Progress tls_progress(int outcome, std::size_t bytes);

  const int descriptor_;
  ssl_st* const tls_;
  std::mutex tls_mutex_;
};

}  // namespace koine
