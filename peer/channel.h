#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

namespace koine::peer {

/// Whole messages over one stream socket. Thread-safe.
///
/// The kernel gives new input to the thread in `await_input` if there is one, and otherwise to the one in `serve`.
/// So a thread that waits for an answer reads it itself, and no other wakes.
class Channel {
 public:
  /// Gets the messages one at a time and in order. It must not wait. What it throws closes the channel.
  using Receiver = std::function<void(std::string_view message)>;

  /// What lies between a channel and its socket, such as TLS. Both work as `recv` and `send` do, and never wait.
  class Transfer {
   public:
    virtual ~Transfer() = default;
    /// Fills the buffer unless nothing more has come.
    virtual ssize_t read(std::span<char> buffer) = 0;
    virtual ssize_t write(std::string_view bytes) = 0;
  };

  /// Takes the socket over. `transfer` may be null, and else outlives it.
  Channel(int socket, std::size_t longest_message, Receiver receiver, Transfer* transfer = nullptr);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Appends `message` to `framed` as `send` takes it.
  static void frame(std::string& framed, std::string_view message);
  /// Never waits: what the socket does not take is left to `serve`.
  void send(std::string framed);
  [[nodiscard]] std::size_t unsent() const;

  /// Reads and writes until the channel is closed, at either end, and then frees its descriptors.
  void serve();
  /// For one thread at a time. Waits for input or for `ring`, and passes on what has come.
  void await_input();
  void ring() const;
  /// Passes on what has come, without waiting for more.
  void take_input();
  void close();
  [[nodiscard]] bool is_closed() const { return closed_; }
  /// Closes it for something that the other end did.
  void refuse(const std::string& cause);
  [[nodiscard]] bool has_refused() const { return refused_; }

 private:
  void listen_in_background(bool for_room) const;
  void flush(const std::lock_guard<std::mutex>& sending);
  void pass_on_whole_messages();
  void close_descriptors();

  const int socket_;
  const int direct_;
  const int background_;
  const int bell_;
  const std::size_t longest_message_;
  const Receiver receiver_;
  Transfer* const transfer_;
  std::atomic<bool> closed_ = false;
  std::atomic<bool> refused_ = false;

  // The descriptors stay open while any of the three locks is held and it is not closed. They are taken in this order.
  std::mutex awaiting_;
  std::mutex reading_;
  std::string input_;

  mutable std::mutex sending_;
  std::string output_;
  std::size_t sent_ = 0;
  bool awaits_room_ = false;
  bool has_descriptors_ = true;
};

}  // namespace koine::peer
