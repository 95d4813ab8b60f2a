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
  /// As `soon`, for one of many links that get a message together. A sender that reads a client directly writes them
  /// once it has answered, since to pass each link's memory to another core costs more than the write.
  among_many,
};

/// The reading of a connection by the thread that runs its workspace, so that a request needs no hop between
/// threads. The link ends it when that thread is away for long, and when the client falls silent.
class DirectRead {
 public:
  /// Ends it.
  virtual ~DirectRead() = default;
  /// Sends the replies held back so far, waits for input or `wake`, and hands the input to the connection.
  /// `worked` says that the reader ran a request since the last call. False once it has ended.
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
  /// That is about to be called, for one of many links. Takes no lock.
  virtual void prefetch() const {}
  /// Bytes that wait for the client. `Connection::drained` is called as they shrink.
  [[nodiscard]] virtual std::size_t unsent() const = 0;
  /// Sends what waits, closes, and then calls `Connection::hang_up`.
  virtual void close() = 0;
  /// As `close`, but what waits is thrown away: for a client that does not read.
  virtual void drop() { close(); }
  /// As `drop`, for a client whose token has ended. A transport that has a way to say so does.
  virtual void expel() { drop(); }
  /// Follows a `Connection::wants_input` that said no.
  virtual void resume_reading() = 0;

  /// For the calling thread, or null where it cannot be now.
  virtual std::unique_ptr<DirectRead> read_directly() { return nullptr; }
  /// Passes the reading, and the running of what is read, to a thread that does so for many quick clients. That ends
  /// the calling thread's direct read. False where it cannot be now, or too few are read directly for it to pay.
  virtual bool join_crowd() { return false; }
  /// Of either kind, for a reader that is about to wait for the client, or must serve no other.
  virtual void end_direct_read() {}
};

}  // namespace koine
