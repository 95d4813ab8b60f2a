#pragma once

#include <boost/asio/compose.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/bind_handler.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/role.hpp>

#include "daemon/transport/io.h"
#include "daemon/transport/wire.h"

namespace koine {

/// A Wire as Beast wants a stream. Asio's own TLS stream would keep some 70 KiB of buffers for each idle client.
class WireStream {
 public:
  using executor_type = boost::asio::io_context::executor_type;
  using Problem = boost::system::error_code;

  WireStream(const IoLoop& loop, std::unique_ptr<Wire> wire)
      : loop_(loop), wire_(std::move(wire)), watched_(loop.context(), wire_->descriptor()) {}
  WireStream(const WireStream&) = delete;
  WireStream& operator=(const WireStream&) = delete;
  ~WireStream() { watched_.release(); }

  executor_type get_executor() noexcept { return watched_.get_executor(); }

  template <typename Buffers, typename Handler>
  auto async_read_some(const Buffers& buffers, Handler&& handler) {
    const boost::asio::mutable_buffer first = boost::beast::buffers_front(buffers);
    const auto attempt = [this, first] { return wire_->read({static_cast<char*>(first.data()), first.size()}); };
    return persevere(attempt, first.size() == 0, std::forward<Handler>(handler));
  }

  /// A frame's header and its text go in one packet.
  template <typename Buffers, typename Handler>
  auto async_write_some(const Buffers& buffers, Handler&& handler) {
    const auto attempt = [this, buffers] {
      const std::span<char> chunk = Wire::chunk();
      const auto progress = wire_->write({chunk.data(), boost::asio::buffer_copy(boost::asio::buffer(chunk), buffers)});
      written_ += progress.bytes;
      return progress;
    };
    return persevere(attempt, boost::asio::buffer_size(buffers) == 0, std::forward<Handler>(handler));
  }

  [[nodiscard]] const Wire& wire() const { return *wire_; }
  [[nodiscard]] bool is_closed() const { return closed_; }
  /// In all.
  [[nodiscard]] std::size_t written() const { return written_; }

  /// Runs `action` if the peer hangs up while nothing reads.
  void on_hang_up(std::function<void()> action) {
    watched_.async_wait(Watched::wait_error, [this, action = std::move(action)](const Problem& problem) {
      if (!problem && wire_->is_hung_up()) action();
    });
  }

  /// Fails what is under way, and all that follows.
  void close() {
    if (std::exchange(closed_, true)) return;
    watched_.cancel();
    wire_->take_leave(loop_);
  }

  friend void beast_close_socket(WireStream& stream) { stream.close(); }

  template <typename Handler>
  friend void async_teardown(boost::beast::role_type /*role*/, WireStream& stream, Handler&& handler) {
    stream.close();
    boost::asio::post(stream.get_executor(), boost::beast::bind_handler(std::forward<Handler>(handler), Problem()));
  }

 private:
  using Watched = boost::asio::posix::basic_stream_descriptor<executor_type>;

  template <typename Attempt, typename Handler>
  auto persevere(Attempt attempt, bool is_empty, Handler&& handler) {
    auto step = [this, attempt, is_empty, started = false](auto& self, Problem problem = {}) mutable {
      // A handler must not run inside the call that was given it.
      if (!std::exchange(started, true)) return boost::asio::post(get_executor(), std::move(self));
      if (closed_) problem = boost::asio::error::operation_aborted;
      if (problem || is_empty) return self.complete(problem, 0);
      const Wire::Progress progress = attempt();
      switch (progress.state) {
        case Wire::State::moved:
          return self.complete({}, progress.bytes);
        case Wire::State::needs_input:
          return watched_.async_wait(Watched::wait_read, std::move(self));
        case Wire::State::needs_room:
          return watched_.async_wait(Watched::wait_write, std::move(self));
        default:
          return self.complete(boost::asio::error::connection_reset, 0);
      }
    };
    return boost::asio::async_compose<Handler, void(Problem, std::size_t)>(std::move(step), handler, watched_);
  }

  const IoLoop& loop_;
  std::unique_ptr<Wire> wire_;
  Watched watched_;
  std::size_t written_ = 0;
  bool closed_ = false;
};

}  // namespace koine
