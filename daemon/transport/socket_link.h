#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "daemon/session/link.h"
#include "daemon/transport/gate.h"
#include "daemon/transport/io.h"
#include "daemon/transport/wire.h"
#include "protocol/framing.h"

namespace koine {

class Connection;
class LoanWatch;
struct LoanState;

struct SocketSetting {
  const IoLoop& loop;
  LoanWatch& loans;
  Roster& roster;
  Services& services;
  Framing framing = Framing::lines;
  /// Set where the client must send `auth` first.
  Gate* gate = nullptr;
  const TlsIdentity* tls = nullptr;
  /// Sees each new connection before any input is read. Not with a gate.
  std::function<void(Connection&)> prepare{};
};

/// Serves a connected stream socket, which it then owns, until the hang-up. On the loop's thread.
void serve_socket(const SocketSetting& setting, int descriptor);

/// Any thread writes to the socket directly. The I/O thread reads it, unless that is lent to a worker; Asio is then
/// rid of the descriptor, or each message would wake the I/O thread for nothing.
class SocketLink final : public Link, public Carrier, public std::enable_shared_from_this<SocketLink> {
 public:
  SocketLink(const SocketSetting& setting, int descriptor);

  void start(const SocketSetting& setting);

  void send(std::string_view message, Flush when) override;
  [[nodiscard]] std::size_t unsent() const override { return unsent_; }
  void close() override;
  void drop() override;
  void resume_reading() override;
  std::unique_ptr<Loan> lend() override;
  void reclaim() override { end_loan(Lock(mutex_)); }
  std::size_t undelivered() override;

 private:
  using Lock = std::unique_lock<std::mutex>;
  class SocketLoan;

  /// A client that has yet to show its token.
  struct Stranger {
    Gate::Seat seat;
    Alarm deadline;
    std::string source;
    /// Its first message, while that waits to be judged. Nothing is read meanwhile.
    std::optional<std::string> greeting{};
  };

  bool read_once(const Lock& reading);
  void dispatch(const Lock& reading);
  bool greet(const Lock& reading);
  void take_turn();
  [[nodiscard]] bool awaits_turn() const { return stranger_ && stranger_->greeting; }
  void probe();
  void turn_away(std::string_view reply);
  void read_and_watch();
  void check_hang_up();
  bool is_lent();
  void watch(const Lock& lock, DescriptorWatcher::Event event, bool& awaited, void (SocketLink::*then)());
  void stop_watching(const Lock& lock);
  void flush(const Lock& lock);
  void count_unsent(const Lock& lock);
  void flush_backlog();
  void end_loan(const Lock& lock);
  void break_off(const Lock& lock);
  void hang_up(bool on_purpose);

  const IoLoop& loop_;
  LoanWatch& loans_;
  Gate* const gate_;
  const Framing framing_;
  Wire wire_;

  /// Held while input is read and dispatched, and taken before `mutex_`.
  std::mutex reading_;
  Framer framer_;
  /// Only the I/O thread changes these two, and both are null after the hang-up.
  std::unique_ptr<Stranger> stranger_;
  std::shared_ptr<Connection> connection_;
  std::atomic<std::thread::id> reader_;
  std::atomic<bool> input_ended_ = false;
  /// TLS must write before it can read on.
  bool read_needs_room_ = false;

  std::mutex mutex_;
  DescriptorWatcher watcher_;
  /// Tells the waits that were cancelled from those that count.
  std::uint64_t era_ = 0;
  std::string output_;
  std::size_t sent_ = 0;
  /// Since the last message.
  std::size_t probes_ = 0;
  std::atomic<std::size_t> unsent_ = 0;
  std::shared_ptr<LoanState> loan_;
  std::thread::id borrower_;
  int borrower_alarm_ = -1;
  bool awaits_input_ = false;
  bool awaits_hang_up_ = false;
  bool awaits_room_ = false;
  bool flush_posted_ = false;
  bool closing_ = false;
  bool broken_ = false;
};

}  // namespace koine
