#include <boost/asio/io_context.hpp>
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "clients/cli/base/failure.h"
#include "clients/cli/full/parts.h"
#include "clients/cli/link/endpoint.h"

namespace koine::cli {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;

constexpr const char* rpc_target = "/rpc";

/// A Stream as Beast's blocking calls want it. Interrupted and TimedOut pass through those calls as exceptions,
/// where an error code would make a WebSocket give up, so the read can be taken up again after a `cancel`.
struct BeastStream {
  using executor_type = asio::io_context::executor_type;

  executor_type get_executor() noexcept { return context.get_executor(); }

  template <typename Buffers>
  std::size_t read_some(const Buffers& buffers, beast::error_code& error) {
    const asio::mutable_buffer first = beast::buffers_front(buffers);
    const std::size_t count = stream->read_some({static_cast<char*>(first.data()), first.size()}, deadline);
    error = count == 0 ? asio::error::eof : beast::error_code();
    return count;
  }

  template <typename Buffers>
  std::size_t write_some(const Buffers& buffers, beast::error_code& error) {
    const std::string bytes = beast::buffers_to_string(buffers);
    stream->write(bytes, deadline);
    error.clear();
    return bytes.size();
  }

  // Beast's checks ask for these two, and it never calls them.
  template <typename Buffers>
  std::size_t read_some(const Buffers& buffers);
  template <typename Buffers>
  std::size_t write_some(const Buffers& buffers);

  friend void teardown(beast::role_type /*role*/, BeastStream& /*stream*/, beast::error_code& error) { error.clear(); }

  std::unique_ptr<Stream> stream;
  asio::io_context& context;
  Deadline deadline = never;
};

std::string authority(const Address& address) {
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  return (is_ipv6 ? '[' + address.host + ']' : address.host) + ':' + std::to_string(address.port);
}

void add_headers(http::fields& headers, const Endpoint& endpoint) {
  headers.set(http::field::authorization, "Bearer " + endpoint.token);
  // It only steers a load balancer, so a name that a header cannot carry unchanged goes without.
  const auto is_visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (endpoint.workspace && std::ranges::all_of(*endpoint.workspace, is_visible)) {
    headers.set("Koine-Workspace", *endpoint.workspace);
  }
}

Failure refusal(const Address& address, const http::response<http::string_body>& response) {
  const bool is_token = response.result() == http::status::unauthorized;
  const bool is_ours = http::to_status_class(response.result()) == http::status_class::client_error;
  return {is_ours ? exit_status::error : exit_status::no_daemon,
          address.text + (is_token ? " refused the token: " : " answered ") + std::to_string(response.result_int()) +
              ' ' + std::string(response.reason())};
}

class PostChannel final : public Channel {
 public:
  PostChannel(std::unique_ptr<Stream> stream, Endpoint endpoint)
      : stream_{std::move(stream), context_}, endpoint_(std::move(endpoint)) {}

  void send(const std::string& message, Deadline deadline) override {
    constexpr unsigned http_1_1 = 11;
    http::request<http::string_body> request(http::verb::post, rpc_target, http_1_1, message);
    request.set(http::field::host, authority(endpoint_.address));
    request.set(http::field::content_type, "application/json");
    add_headers(request, endpoint_);
    request.prepare_payload();
    stream_.deadline = deadline;
    beast::error_code unused;
    http::write(stream_, request, unused);
  }

  std::optional<std::string> receive(Deadline deadline) override {
    http::response_parser<http::string_body> parser;
    parser.body_limit(boost::none);
    stream_.deadline = deadline;
    beast::error_code error;
    http::read(stream_, buffer_, parser, error);
    if (error) throw Unreachable("no HTTP answer from " + endpoint_.address.text + ": " + error.message());
    auto response = parser.release();
    if (response.result() != http::status::ok) throw refusal(endpoint_.address, response);
    return std::move(response.body());
  }

 private:
  asio::io_context context_;
  BeastStream stream_;
  Endpoint endpoint_;
  beast::flat_buffer buffer_;
};

class WebSocketChannel final : public Channel {
 public:
  WebSocketChannel(std::unique_ptr<Stream> stream, const Endpoint& endpoint, Deadline deadline)
      : socket_(BeastStream{std::move(stream), context_, deadline}) {
    socket_.read_message_max(0);
    socket_.set_option(beast::websocket::stream_base::decorator(
        [endpoint](beast::websocket::request_type& request) { add_headers(request, endpoint); }));
    beast::websocket::response_type response;
    beast::error_code error;
    socket_.handshake(response, authority(endpoint.address), rpc_target, error);
    if (error == beast::websocket::error::upgrade_declined) throw refusal(endpoint.address, response);
    if (error) throw Unreachable("no WebSocket at " + endpoint.address.text + ": " + error.message());
  }

  void send(const std::string& message, Deadline deadline) override {
    socket_.next_layer().deadline = deadline;
    beast::error_code unused;
    socket_.write(asio::buffer(message), unused);
  }

  std::optional<std::string> receive(Deadline deadline) override {
    socket_.next_layer().deadline = deadline;
    beast::error_code error;
    socket_.read(buffer_, error);
    if (error) return std::nullopt;
    std::string message = beast::buffers_to_string(buffer_.data());
    buffer_.clear();
    return message;
  }

 private:
  asio::io_context context_;
  beast::websocket::stream<BeastStream, /*deflateSupported=*/false> socket_;
  beast::flat_buffer buffer_;
};

}  // namespace

std::unique_ptr<Channel> open_web(std::unique_ptr<Stream> stream, const Endpoint& endpoint, Deadline deadline) {
  if (endpoint.address.transport == Address::Transport::http) {
    return std::make_unique<PostChannel>(std::move(stream), endpoint);
  }
  return std::make_unique<WebSocketChannel>(std::move(stream), endpoint, deadline);
}

}  // namespace koine::cli
