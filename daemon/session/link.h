#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace koine {

enum class Flush : std::uint8_t {
  now,
  /// The sender makes no system call on the socket; the I/O thread writes it shortly, with whatever follows.
  soon,
};

/// The right to read a connection, lent to the thread that runs its workspace, so that a request needs no hop
/// between threads. The link takes it back when that thread is away for long, and when the client falls silent.
class Loan {
 public:
  /// Gives it back.
  virtual ~Loan() = default;
  /// Sends the replies held back so far, waits for input or `wake`, and hands the input to the connection.
  /// `worked` says that the borrower ran a request since the last call. False once the loan is over.
  virtual bool await_input(bool worked) = 0;
  /// From any thread.
  virtual void wake() = 0;
};

/// A transport's end of one connection. Every method is thread-safe, never waits for the client, and never calls
/// back into the Connection, so any lock may be held.
class Link {
 public:
  virtual ~Link() = default;

  /// One whole message. Messages go out in the order of these calls, and are dropped after a hang-up.
  virtual void send(std::string_view message, Flush flush) = 0;
  /// Bytes that wait for the client. `Connection::drained` is called as they shrink.
  [[nodiscard]] virtual std::size_t unsent() const = 0;
  /// Sends what waits, closes, and then calls `Connection::hang_up`.
  virtual void close() = 0;
  /// As `close`, but what waits is thrown away: for a client that does not read.
  virtual void drop() { close(); }
  /// Follows a `Connection::wants_input` that said no.
  virtual void resume_reading() = 0;

  /// To the calling thread, or null where it cannot be lent now.
  virtual std::unique_ptr<Loan> lend() { return nullptr; }
  /// Ends a loan at once, because the borrower is about to wait for the client.
  virtual void reclaim() {}
};

}  // namespace koine
