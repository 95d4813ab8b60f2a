#include "daemon/transport/socket_link.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <thread>

#include "daemon/process/process.h"
#include "daemon/session/connection.h"
#include "daemon/transport/io.h"
#include "daemon/transport/loan_watch.h"
#include "protocol/framing.h"

namespace koine {
namespace {

using Watcher = boost::asio::posix::stream_descriptor;
using Lock = std::unique_lock<std::mutex>;

constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;
/// What an idle connection may keep of its output buffer.
constexpr std::size_t idle_buffer_bytes = 4096;

/// Any thread writes to the socket directly. The I/O thread reads it, unless that is lent to a worker; Asio is then
/// rid of the descriptor, or each message would wake the I/O thread for nothing.
class SocketLink final : public Link, public std::enable_shared_from_this<SocketLink> {
 public:
  SocketLink(const SocketSetting& setting, int descriptor)
      : loop_(setting.loop),
        loans_(setting.loans),
        framing_(setting.framing),
        descriptor_(descriptor),
        framer_(setting.framing),
        watcher_(setting.loop.context()) {}
  ~SocketLink() override {
    if (watcher_.is_open()) watcher_.release();
    ::close(descriptor_);
  }

  void start(const SocketSetting& setting) {
    try {
      connection_ = std::make_shared<Connection>(setting.services, shared_from_this());
    } catch (const Error& refusal) {
      return send(error_reply({}, RpcError(refusal)), Flush::now);
    }
    if (setting.prepare) setting.prepare(*connection_);
    read_and_watch();
  }

  void send(std::string_view message, Flush when) override {
    const Lock lock(mutex_);
    if (broken_ || closing_) return;
    append_framed(output_, message, framing_);
    // A thread that is working through this connection's input writes all its replies at once.
    const bool more_follows =
        reader_ == std::this_thread::get_id() || (loan_ && borrower_ == std::this_thread::get_id());
    if (when == Flush::soon && !flush_posted_ && !awaits_room_) {
      flush_posted_ = true;
      loop_.post([self = shared_from_this()] { self->flush_backlog(); });
    } else if (when == Flush::now && (!more_follows || output_.size() >= chunk_bytes)) {
      flush(lock);
    }
    count_unsent(lock);
  }

  [[nodiscard]] std::size_t unsent() const override { return unsent_; }

  void close() override {
    const Lock lock(mutex_);
    closing_ = true;
    end_loan(lock);
    flush(lock);
  }

  void drop() override {
    const Lock lock(mutex_);
    closing_ = true;
    break_off(lock);
  }

  void resume_reading() override {
    loop_.post([self = shared_from_this()] { self->read_and_watch(); });
  }

  std::unique_ptr<Loan> lend() override;

  void reclaim() override { end_loan(Lock(mutex_)); }

 private:
  class SocketLoan;

  /// Hands one chunk of input to the connection. Returns whether there was any.
  bool read_once(const Lock& /*reading*/) {
    if (!connection_ || input_ended_) return false;
    // Not on the stack: the dispatch below may be as deep as a message is nested.
    thread_local const auto chunk = std::make_unique<std::array<char, chunk_bytes>>();
    const ssize_t size = recv(descriptor_, chunk->data(), chunk->size(), MSG_DONTWAIT);
    if (size < 0) {
      if (errno != EAGAIN && errno != EINTR) break_off(Lock(mutex_));
      return false;
    }
    reader_ = std::this_thread::get_id();
    if (size == 0) framer_.end();
    framer_.feed({chunk->data(), static_cast<std::size_t>(size)});
    try {
      while (const auto message = framer_.next(connection_->longest_message())) connection_->receive(*message);
    } catch (const RpcError& refusal) {
      input_ended_ = true;
      send(error_reply({}, refusal), Flush::now);
      close();
    }
    reader_ = std::thread::id();
    if (size == 0 && !input_ended_.exchange(true)) connection_->end_input();
    return size > 0;
  }

  /// The I/O thread's turn.
  void read_and_watch() {
    const Lock reading(reading_);
    if (!connection_) return;
    if (!is_lent() && connection_->wants_input()) read_once(reading);
    const bool wants_input = !input_ended_ && connection_->wants_input();
    const Lock lock(mutex_);
    if (loan_) return;
    flush(lock);
    if (wants_input && !closing_) {
      watch(lock, Watcher::wait_read, awaits_input_, &SocketLink::read_and_watch);
    } else {
      // Only a hang-up ends this wait, which tells it from a half-close.
      watch(lock, Watcher::wait_error, awaits_hang_up_, &SocketLink::check_hang_up);
    }
  }

  void check_hang_up() {
    pollfd state{.fd = descriptor_};
    if (poll(&state, 1, 0) > 0) break_off(Lock(mutex_));
  }

  bool is_lent() {
    const Lock lock(mutex_);
    return loan_ != nullptr;
  }

  void watch(const Lock&, Watcher::wait_type event, bool& awaited, void (SocketLink::*then)()) {
    if (broken_ || std::exchange(awaited, true)) return;
    if (!watcher_.is_open()) watcher_.assign(descriptor_);
    watcher_.async_wait(event,
                        [self = shared_from_this(), &awaited, then, era = era_](const boost::system::error_code&) {
                          {
                            const Lock lock(self->mutex_);
                            if (era != self->era_) return;
                            awaited = false;
                          }
                          ((*self).*then)();
                        });
  }

  void stop_watching(const Lock&) {
    ++era_;
    awaits_input_ = awaits_hang_up_ = awaits_room_ = false;
    if (watcher_.is_open()) watcher_.release();
  }

  void flush(const Lock& lock) {
    while (sent_ < output_.size() && !awaits_room_ && !broken_) {
      const ssize_t size =
          ::send(descriptor_, output_.data() + sent_, output_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (size >= 0) {
        sent_ += static_cast<std::size_t>(size);
      } else if (errno == EAGAIN) {
        watch(lock, Watcher::wait_write, awaits_room_, &SocketLink::flush_backlog);
        end_loan(lock);
      } else if (errno != EINTR) {
        break_off(lock);
      }
    }
    if (sent_ * 2 >= output_.size()) output_.erase(0, std::exchange(sent_, 0));
    if (output_.empty() && output_.capacity() > (loan_ ? 2 * chunk_bytes : idle_buffer_bytes))
      std::string().swap(output_);
    if (output_.empty() && closing_) break_off(lock);
    count_unsent(lock);
  }

  /// Replies that are only being gathered do not count: nothing would say when they have gone.
  void count_unsent(const Lock&) { unsent_ = awaits_room_ || flush_posted_ ? output_.size() - sent_ : 0; }

  void flush_backlog() {
    {
      const Lock lock(mutex_);
      flush_posted_ = false;
      flush(lock);
    }
    // Only the I/O thread, which this is, ever changes `connection_`.
    if (connection_) connection_->drained();
  }

  void end_loan(const Lock& lock);

  /// The client is gone, or is to be rid of.
  void break_off(const Lock& lock) {
    if (std::exchange(broken_, true)) return;
    end_loan(lock);
    stop_watching(lock);
    std::string().swap(output_);
    sent_ = 0;
    count_unsent(lock);
    loop_.post([self = shared_from_this(), on_purpose = closing_] { self->hang_up(on_purpose); });
  }

  void hang_up(bool on_purpose) {
    const Lock reading(reading_);
    // A forked child may hold a copy of the descriptor, so closing it would tell the client nothing.
    shutdown(descriptor_, SHUT_RDWR);
    // What the client sent before it left still counts.
    while (!on_purpose && read_once(reading)) {
    }
    if (const auto connection = std::move(connection_)) connection->hang_up();
  }

  const IoLoop& loop_;
  LoanWatch& loans_;
  const Framing framing_;
  const int descriptor_;

  /// Held while input is read and dispatched, and taken before `mutex_`.
  std::mutex reading_;
  Framer framer_;
  std::shared_ptr<Connection> connection_;
  std::atomic<std::thread::id> reader_;
  std::atomic<bool> input_ended_ = false;

  std::mutex mutex_;
  Watcher watcher_;
  /// Tells the waits that were cancelled from those that count.
  std::uint64_t era_ = 0;
  std::string output_;
  std::size_t sent_ = 0;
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

class SocketLink::SocketLoan final : public Loan {
 public:
  SocketLoan(std::shared_ptr<SocketLink> link, std::shared_ptr<LoanState> state, int alarm)
      : link_(std::move(link)), state_(std::move(state)), alarm_(alarm) {}
  ~SocketLoan() override {
    state_->reclaim();
    ::close(alarm_);
  }

  bool await_input(bool worked) override {
    ++state_->visits;
    if (worked) ++state_->jobs;
    link_->flush(Lock(link_->mutex_));
    if (state_->over) return false;

    std::array<pollfd, 2> sources{{{.fd = link_->descriptor_, .events = POLLIN}, {.fd = alarm_, .events = POLLIN}}};
    state_->listening = true;
    poll(sources.data(), sources.size(), -1);
    ++state_->visits;
    state_->listening = false;
    if (eventfd_t count = 0; sources[1].revents != 0) eventfd_read(alarm_, &count);
    if (sources[0].revents == 0 || state_->over) return !state_->over;

    const Lock reading(link_->reading_);
    return link_->connection_ && link_->connection_->wants_input() && link_->read_once(reading);
  }

  void wake() override {
    if (std::this_thread::get_id() != borrower_) eventfd_write(alarm_, 1);
  }

 private:
  std::shared_ptr<SocketLink> link_;
  std::shared_ptr<LoanState> state_;
  int alarm_;
  std::thread::id borrower_ = std::this_thread::get_id();
};

std::unique_ptr<Loan> SocketLink::lend() {
  const Lock lock(mutex_);
  if (loan_ || awaits_room_ || closing_ || broken_ || input_ended_) return nullptr;
  auto state = std::make_shared<LoanState>();
  state->reclaim = [weak = weak_from_this(), own = state.get()] {
    const auto self = weak.lock();
    if (!self) return;
    const Lock lock(self->mutex_);
    if (self->loan_.get() == own) self->end_loan(lock);
  };
  if (!loans_.watch(state)) return nullptr;
  const int alarm = away_from_standard_descriptors(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (alarm < 0) return nullptr;
  stop_watching(lock);
  loan_ = state;
  borrower_ = std::this_thread::get_id();
  borrower_alarm_ = alarm;
  return std::make_unique<SocketLoan>(shared_from_this(), std::move(state), alarm);
}

void SocketLink::end_loan(const Lock&) {
  if (!loan_) return;
  std::exchange(loan_, nullptr)->over = true;
  eventfd_write(borrower_alarm_, 1);
  resume_reading();
}

}  // namespace

void serve_socket(const SocketSetting& setting, int descriptor) {
  std::make_shared<SocketLink>(setting, descriptor)->start(setting);
}

}  // namespace koine
