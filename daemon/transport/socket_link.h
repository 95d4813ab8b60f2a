#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "daemon/session/link.h"
#include "daemon/session/passed_descriptors.h"
#include "daemon/transport/crowd.h"
#include "daemon/transport/io.h"
#include "daemon/transport/network_context.h"
#include "daemon/transport/wire.h"
#include "protocol/framing.h"

namespace koine {

class Connection;
class SocketReaders;
struct DirectReadState;

struct SocketSetting {
  const IoLoop& loop;
  SocketReaders& readers;
  OpenLinks& open_links;
  Services& services;
  Framing framing = Framing::lines;
  /// Set where the client must send `auth` first.
  NetworkContext* network = nullptr;
  const TlsIdentity* tls = nullptr;
  /// Sees each new connection before any input is read. Not with `network`.
  std::function<void(Connection&)> prepare{};
};

/// Serves a connected stream socket, which it then owns, until the hang-up. On the loop's thread.
void serve_socket(const SocketSetting& setting, int descriptor);

/// Any thread writes to the socket directly. The I/O thread reads it, unless a worker does; the I/O thread is then
/// rid of the descriptor, or each message would wake it for nothing.
class SocketLink final : public Link, public Carrier, public std::enable_shared_from_this<SocketLink> {
 public:
  SocketLink(const SocketSetting& setting, int descriptor);

  void start(const SocketSetting& setting);

  void send(std::string_view message, Flush when) override;
  void prefetch() const override;
  [[nodiscard]] std::size_t unsent() const override { return unsent_; }
  void close() override;
  void drop() override;
  void resume_reading() override;
  std::unique_ptr<DirectRead> read_directly() override;
  bool join_crowd() override;
  void end_direct_read() override;
  std::size_t undelivered() override;

  // For SocketRounds.
  void read_input();
  void flush_and_watch();
  void flush_backlog();
  /// On any thread. False where `flush_backlog` has to follow.
  bool flush_for_io_thread();

  // For Crowd.
  enum class Leaving : std::uint8_t { freely, if_silent, barred };
  void read_in_crowd();
  /// Runs what that has read.
  void serve_in_crowd();
  /// `taken` is how long that took.
  void flush_in_crowd(Clock::duration taken);
  void leave_crowd(Leaving manner);

 private:
  using Lock = std::unique_lock<std::mutex>;
  class SocketDirectRead;

  /// A client that has yet to show its token.
  struct Stranger {
    NetworkContext::Seat seat;
    Alarm deadline;
    std::string source;
    /// Its first message, while that waits to be judged. Nothing is read meanwhile.
    std::optional<std::string> greeting{};
  };

  static constexpr std::size_t all_messages = -1;
  static constexpr std::size_t no_messages = 0;

  bool read_once(const Lock& reading, std::size_t most_messages = all_messages);
  void dispatch(const Lock& reading, std::size_t most_messages = all_messages);
  bool greet(const Lock& reading);
  void hand_over(const NodeWelcome& welcome);
  void take_turn();
  [[nodiscard]] bool awaits_turn() const { return stranger_ && stranger_->greeting; }
  void probe();
  void turn_away(std::string_view reply);
  void read_and_watch();
  void check_hang_up();
  [[nodiscard]] bool wants_input(const Lock& reading) const;
  [[nodiscard]] bool is_read_by_worker(const Lock&) const { return direct_read_ || crowd_ != nullptr; }
  [[nodiscard]] bool may_be_read_by_worker(const Lock& lock) const;
  void poll_input(const Lock& lock, bool is_wanted);
  void watch(const Lock& lock, DescriptorWatcher::Event event, bool& awaited, void (SocketLink::*then)());
  void stop_watching(const Lock& lock);
  void flush(const Lock& lock);
  void flush_later(const Lock& lock, Flush when);
  void count_unsent(const Lock& lock);
  /// Of either kind. The first gives the reading back to the I/O thread.
  void end_direct_read(const Lock& lock);
  void dismiss_worker(const Lock& lock);
  void break_off(const Lock& lock);
  void hang_up(bool on_purpose);

  const IoLoop& loop_;
  SocketReaders& readers_;
  NetworkContext* const network_;
  const Framing framing_;
  Wire wire_;

  /// Held while input is read and dispatched, and taken before `mutex_`.
  std::mutex reading_;
  Framer framer_;
  /// For the message that is not whole yet.
  PassedDescriptors passed_;
  /// Only the I/O thread changes these two, and both are null after the hang-up.
  std::unique_ptr<Stranger> stranger_;
  std::shared_ptr<Connection> connection_;
  std::atomic<std::thread::id> reader_;
  std::atomic<bool> input_ended_ = false;
  /// The framer may hold whole messages, which come before any new input.
  std::atomic<bool> has_leftovers_ = false;
  /// TLS must write before it can read on.
  bool read_needs_room_ = false;

  std::mutex mutex_;
  DescriptorWatcher watcher_;
  /// Tells the waits that were cancelled from those that count.
  std::uint64_t era_ = 0;
  std::string output_;
  /// For `prefetch`: where the next message is likely to be put.
  std::atomic<const char*> end_of_output_ = nullptr;
  std::size_t sent_ = 0;
  /// Since the last message.
  std::size_t probes_ = 0;
  std::atomic<std::size_t> unsent_ = 0;
  std::shared_ptr<DirectReadState> direct_read_;
  Crowd* crowd_ = nullptr;
  CrowdStanding standing_;
  /// The worker that will flush what it sends now.
  std::thread::id direct_reader_;
  int direct_reader_alarm_ = -1;
  /// It is in the I/O thread's set.
  bool is_polled_ = false;
  bool awaits_room_to_read_ = false;
  bool awaits_hang_up_ = false;
  bool awaits_room_ = false;
  bool flush_posted_ = false;
  /// It has shown a backlog since it last called `Connection::drained`.
  bool owes_drained_ = false;
  bool closing_ = false;
  bool broken_ = false;
};

}  // namespace koine
