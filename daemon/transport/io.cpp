#include "daemon/transport/io.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstring>
#include <list>

#include "host/process/descriptors.h"
#include "kobject/error.h"
#include "kobject/log.h"

namespace koine {
namespace {

namespace asio = boost::asio;
using IoProblem = boost::system::error_code;

void await_signal(asio::signal_set& signals, std::function<void(int)> action) {
  signals.async_wait([&signals, action = std::move(action)](const IoProblem& problem, int number) {
    if (problem) return;
    action(number);
    await_signal(signals, action);
  });
}

/// Asio's own acceptor cannot set close-on-exec in the same step, and a script may start a program at any moment.
class Acceptor final : public Listener {
 public:
  Acceptor(asio::io_context& context, int descriptor, std::function<void(int)> accepted)
      : socket_(context, descriptor), pause_(context), accepted_(std::move(accepted)) {
    socket_.native_non_blocking(true);
    await_clients();
  }
  ~Acceptor() override { close_own(socket_.release()); }

 private:
  void await_clients() { socket_.async_wait(asio::posix::stream_descriptor::wait_read, resume()); }

  std::function<void(const IoProblem&)> resume() {
    return [this, alive = std::weak_ptr(alive_)](const IoProblem& problem) {
      if (!problem && !alive.expired()) accept_clients();
    };
  }

  void accept_clients() {
    constexpr int most_in_a_turn = 64;
    for (int taken = 0; taken < most_in_a_turn; ++taken) {
      const int client =
          open_own([this] { return accept4(socket_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK); });
      if (client >= 0) {
        starved_ = false;
        accepted_(client);
      } else if (errno == EAGAIN) {
        break;
      } else if (errno != EINTR && errno != ECONNABORTED) {
        return wait_for_descriptors();
      }
    }
    await_clients();
  }

  /// The client stays in the socket's backlog, which stays readable, so trying again at once would spin.
  void wait_for_descriptors() {
    if (!std::exchange(starved_, true))
      log(LogLevel::warn, std::string("new clients must wait: ") + std::strerror(errno));
    pause_.expires_after(std::chrono::milliseconds(50));
    pause_.async_wait(resume());
  }

  asio::posix::stream_descriptor socket_;
  asio::steady_timer pause_;
  std::function<void(int)> accepted_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  bool starved_ = false;
};

}  // namespace

struct IoLoop::Parts {
  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> work{context.get_executor()};
  std::list<asio::signal_set> signals;
};

IoLoop::IoLoop() : parts_(std::make_unique<Parts>()) {}

IoLoop::~IoLoop() = default;

asio::io_context& IoLoop::context() const { return parts_->context; }

void IoLoop::post(std::function<void()> action) const { asio::post(parts_->context, std::move(action)); }

void IoLoop::on_signals(const std::vector<int>& numbers, std::function<void(int)> action) {
  asio::signal_set& signals = parts_->signals.emplace_back(parts_->context);
  for (const int number : numbers) signals.add(number, asio::signal_set::flags::restart);
  await_signal(signals, std::move(action));
}

void IoLoop::run() const {
  for (;;) logging_failure_of_io([this] { parts_->context.run(); });
}

void logging_failure_of_io(FunctionRef<void()> step) {
  logging_failure(LogLevel::error, "while a client was read or written to", step);
}

struct DescriptorWatcher::Parts {
  asio::posix::stream_descriptor stream;
  int descriptor;
};

DescriptorWatcher::DescriptorWatcher(const IoLoop& loop, int descriptor)
    : parts_(std::make_unique<Parts>(asio::posix::stream_descriptor(loop.context()), descriptor)) {}

DescriptorWatcher::~DescriptorWatcher() { release(); }

void DescriptorWatcher::wait(Event event, std::function<void()> action) {
  using Stream = asio::posix::stream_descriptor;
  constexpr std::array kinds{Stream::wait_read, Stream::wait_write, Stream::wait_error};
  if (!parts_->stream.is_open()) parts_->stream.assign(parts_->descriptor);
  parts_->stream.async_wait(kinds.at(static_cast<std::size_t>(event)),
                            [action = std::move(action)](const IoProblem& problem) {
                              if (problem != asio::error::operation_aborted) action();
                            });
}

void DescriptorWatcher::cancel() {
  if (parts_->stream.is_open()) parts_->stream.cancel();
}

void DescriptorWatcher::release() {
  if (parts_->stream.is_open()) parts_->stream.release();
}

void Alarm::set(std::chrono::milliseconds delay, std::function<void()> action) {
  const auto timer = std::make_shared<asio::steady_timer>(loop_.context(), delay);
  pending_ = timer;
  timer->async_wait([this, alive = std::weak_ptr(timer), action = std::move(action)](const IoProblem&) {
    if (alive.expired()) return;
    clear();
    action();
  });
}

std::unique_ptr<Listener> accept_on(const IoLoop& loop, int descriptor, std::function<void(int)> accepted) {
  return std::make_unique<Acceptor>(loop.context(), descriptor, std::move(accepted));
}

}  // namespace koine
