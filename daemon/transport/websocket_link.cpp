#include "daemon/transport/websocket_link.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <list>

#include "daemon/access/tokens.h"
#include "daemon/session/connection.h"
#include "daemon/transport/network_context.h"
#include "daemon/transport/web_message.h"
#include "daemon/transport/wire_stream.h"
#include "protocol/json_reader.h"

namespace koine {
namespace {

namespace beast = boost::beast;
namespace websocket = beast::websocket;
using Problem = WireStream::Problem;

/// What an idle connection may keep of its input buffer.
constexpr std::size_t idle_frame_bytes = 2048;

/// Any thread queues messages. All else happens on the loop.
class WebSocketLink final : public Link, public Carrier, public std::enable_shared_from_this<WebSocketLink> {
 public:
  WebSocketLink(NetworkContext& network, std::unique_ptr<Wire> wire)
      : network_(network), socket_(network.loop, std::move(wire)), deadline_(network.loop) {
    socket_.auto_fragment(false);
    // The limit is checked here, so that the client hears which one it passed.
    socket_.read_message_max(0);
  }

  void accept(const WebHead& head, std::optional<Admission> admission) {
    websocket::request_type request(beast::http::verb::get, head.target, 11);
    for (const auto& [name, value] : head.headers) request.insert(name, value);
    workspace_ = head.header("koine-workspace").value_or("");
    source_ = head.source;
    socket_.set_option(websocket::stream_base::decorator([](websocket::response_type& response) {
      response.set(beast::http::field::server, "koined");
      response.set(beast::http::field::date, http_date());
    }));
    deadline_.set(network_.auth_time(), [this] { hang_up(); });
    socket_.async_accept(request, [self = shared_from_this(), admission = std::move(admission)](
                                      const Problem& problem) { problem ? self->hang_up() : self->open(admission); });
  }

  void send(std::string_view message, Flush /*when*/) override {
    const std::lock_guard lock(mutex_);
    if (closing_) return;
    unsent_ += outbox_.emplace_back(message).size();
    start_writing(lock);
  }

  [[nodiscard]] std::size_t unsent() const override { return unsent_; }

  void close() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    start_writing(lock);
  }

  void drop() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    network_.loop.post([self = shared_from_this()] { self->hang_up(); });
  }

  void expel() override {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    network_.loop.post([self = shared_from_this()] { self->close_for_policy(); });
  }

  void resume_reading() override {
    network_.loop.post([self = shared_from_this()] { self->read(); });
  }

  void go_away() override {
    if (!deaf_) close_code_ = websocket::close_code::going_away;
    connection_ ? connection_->close() : close();
  }

  std::size_t undelivered() override {
    const WireStream& stream = socket_.next_layer();
    if (stream.is_closed()) return 0;
    const std::size_t begun = stream.written() - frame_start_;
    const std::size_t unsent = connection_ ? connection_->unsent() : unsent_.load();
    const bool said_goodbye = says_goodbye_ && begun > 0;
    return unsent - std::min(unsent, begun) + (said_goodbye ? 0 : 1) + stream.wire().in_flight();
  }

 private:
  void open(const std::optional<Admission>& admission) {
    network_.open_links.add(weak_from_this());
    if (!admission) {
      deadline_.set(network_.auth_time(),
                    [this] { turn_away(network_.too_late(), websocket::close_code::policy_error); });
      return read();
    }
    try {
      connected(network_.open(shared_from_this(), *admission));
    } catch (const Error& crowded) {
      return turn_away(error_reply({}, RpcError(crowded)), websocket::close_code::try_again_later);
    }
    read();
  }

  void connected(std::shared_ptr<Connection> connection) {
    connection_ = std::move(connection);
    deadline_.clear();
    seat_.reset();
  }

  void turn_away(std::string_view reply, websocket::close_code code) {
    deaf_ = true;
    close_code_ = code;
    send(reply, Flush::now);
    close();
    if (!connection_) deadline_.set(network_.auth_time(), [this] { hang_up(); });
  }

  /// It waits neither for a client that is behind, nor for the answer to its closing frame.
  void close_for_policy() {
    if (unsent_ > 0) return hang_up();
    deaf_ = true;
    close_code_ = websocket::close_code::policy_error;
    close();
    end_connection();
  }

  void read() {
    if (reading_ || deaf_) return;
    if (connection_ && !connection_->wants_input()) {
      network_.prober.suspect(*connection_, [self = shared_from_this()] { self->probe(); });
      if (std::exchange(minds_hang_up_, true)) return;
      return socket_.next_layer().on_hang_up([self = shared_from_this()] { self->hang_up(); });
    }
    if (connection_) network_.prober.clear(*connection_);
    reading_ = true;
    socket_.async_read_some(input_, Wire::chunk_bytes,
                            [self = shared_from_this()](const Problem& problem, std::size_t) {
                              self->reading_ = false;
                              problem ? self->hang_up() : self->take_input();
                            });
  }

  void probe() {
    if (says_goodbye_ || std::exchange(pinging_, true)) return;
    socket_.async_ping({}, [self = shared_from_this()](const Problem& problem) {
      self->pinging_ = false;
      if (problem) self->hang_up();
    });
  }

  void take_input() {
    if (deaf_) return;
    const std::size_t longest = connection_ ? connection_->longest_message() : longest_greeting;
    if (input_.size() > longest) {
      const RpcError excess(Error::past_limit("size of the message", longest, "max-message-bytes"));
      return turn_away(connection_ ? error_reply({}, excess) : network_.too_long(), websocket::close_code::too_big);
    }
    if (!socket_.is_message_done()) return read();
    try {
      if (connection_ ||
          network_.take_turn_to_greet(source_, message(), [self = shared_from_this()] { self->take_message(); }))
        take_message();
    } catch (const UnreadableMessage& crowded) {
      turn_away(error_reply(crowded.id, crowded), websocket::close_code::try_again_later);
    }
  }

  [[nodiscard]] std::string_view message() const {
    return {static_cast<const char*>(input_.data().data()), input_.size()};
  }

  void take_message() {
    if (deaf_) return;
    try {
      if (!connection_) connected(network_.connect(source_, message(), shared_from_this(), std::move(workspace_)));
    } catch (const UnreadableMessage& refusal) {
      return turn_away(error_reply(refusal.id, refusal), websocket::close_code::policy_error);
    }
    connection_->receive(message());
    input_.clear();
    if (input_.capacity() > idle_frame_bytes) input_.shrink_to_fit();
    read();
  }

  void start_writing(const std::lock_guard<std::mutex>&) {
    if (!std::exchange(writing_, true)) network_.loop.post([self = shared_from_this()] { self->write(); });
  }

  void write() {
    const std::lock_guard lock(mutex_);
    frame_start_ = socket_.next_layer().written();
    if (!outbox_.empty()) {
      socket_.async_write(boost::asio::buffer(outbox_.front()),
                          [self = shared_from_this()](const Problem& problem, std::size_t) {
                            problem ? self->hang_up() : self->written();
                          });
    } else if (closing_) {
      says_goodbye_ = true;
      deadline_.set(network_.auth_time(), [this] { hang_up(); });
      socket_.async_close(close_code_, [self = shared_from_this()](const Problem&) { self->hang_up(); });
    } else {
      writing_ = false;
    }
  }

  void written() {
    {
      const std::lock_guard lock(mutex_);
      unsent_ -= outbox_.front().size();
      outbox_.pop_front();
    }
    write();
    if (connection_) connection_->drained();
  }

  void hang_up() {
    const auto self = shared_from_this();
    {
      const std::lock_guard lock(mutex_);
      closing_ = writing_ = true;
    }
    deaf_ = true;
    deadline_.clear();
    socket_.next_layer().close();
    end_connection();
  }

  void end_connection() {
    if (connection_) network_.prober.clear(*connection_);
    if (const auto connection = std::move(connection_)) connection->hang_up();
  }

  NetworkContext& network_;
  NetworkContext::Seat seat_ = network_.seat();
  websocket::stream<WireStream, /*deflateSupported=*/false> socket_;
  Alarm deadline_;
  std::string source_;
  std::string workspace_;
  std::shared_ptr<Connection> connection_;
  beast::flat_buffer input_;
  websocket::close_code close_code_ = websocket::close_code::normal;
  bool reading_ = false;
  bool deaf_ = false;
  bool minds_hang_up_ = false;
  bool pinging_ = false;
  bool says_goodbye_ = false;
  /// What had been written when the latest message, or the closing frame, began.
  std::size_t frame_start_ = 0;

  std::mutex mutex_;
  /// The first is being written.
  std::list<std::string> outbox_;
  std::atomic<std::size_t> unsent_ = 0;
  bool writing_ = false;
  bool closing_ = false;
};

}  // namespace

void serve_websocket(NetworkContext& network, std::unique_ptr<Wire> wire, const WebHead& head,
                     std::optional<Admission> admission) {
  std::make_shared<WebSocketLink>(network, std::move(wire))->accept(head, std::move(admission));
}

}  // namespace koine
