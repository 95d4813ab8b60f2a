#include "store/valkey/valkey.h"

#include <fcntl.h>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/host_name_verification.hpp>
#include <boost/redis/connection.hpp>
#include <boost/redis/src.hpp>
#include <charconv>
#include <cstring>
#include <fstream>
#include <future>
#include <span>
#include <thread>

#include "kobject/log.h"

namespace koine {
namespace {

namespace asio = boost::asio;
namespace redis = boost::redis;
using RedisProblem = boost::system::error_code;

constexpr std::chrono::milliseconds reconnect_pause{100};
constexpr std::chrono::seconds connect_patience{2};

std::string read_password(const std::filesystem::path& file) {
  if (file.empty()) return {};
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  if (!stream.is_open() || stream.bad()) {
    throw Error(Fault::invalid, "cannot read the password file " + file.string() + ": " + std::strerror(errno));
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
  if (line.ends_with('\r')) line.pop_back();
  if (line.empty()) throw Error(Fault::invalid, "the first line of " + file.string() + " holds no password");
  return line;
}

asio::ssl::context tls_for(const Valkey::Options& options) try {
  asio::ssl::context tls(asio::ssl::context::tls_client);
  if (!options.address.tls) return tls;
  tls.set_verify_mode(asio::ssl::verify_peer);
  options.ca_file.empty() ? tls.set_default_verify_paths() : tls.load_verify_file(options.ca_file);
  // Sentinels name servers that the settings do not, so there the cluster's own authority has to do.
  if (options.address.master_name.empty()) {
    tls.set_verify_callback(asio::ssl::host_name_verification(options.address.servers.front().host));
  }
  if (!options.cert_file.empty()) {
    tls.use_certificate_chain_file(options.cert_file);
    tls.use_private_key_file(options.key_file, asio::ssl::context::pem);
  }
  return tls;
} catch (const boost::system::system_error& error) {
  throw Error(Fault::invalid, std::string("cannot use --cluster-ca-file or --tls-cert for Valkey: ") + error.what());
}

redis::config config_for(const Valkey::Options& options) {
  const ValkeyAddress& address = options.address;
  redis::config config;
  config.use_ssl = config.sentinel.use_ssl = address.tls;
  config.reconnect_wait_interval = reconnect_pause;
  config.resolve_timeout = config.connect_timeout = config.ssl_handshake_timeout = connect_patience;
  config.sentinel.request_timeout = config.sentinel.ssl_handshake_timeout = connect_patience;
  config.read_buffer_append_size = std::size_t{64} << 10U;

  config.use_setup = true;
  config.setup.clear();
  const std::string password = read_password(options.password_file);
  if (password.empty() && address.user.empty()) {
    config.setup.hello();
  } else {
    config.setup.hello(address.user.empty() ? "default" : address.user, password);
  }
  config.sentinel.setup = config.setup;
  if (address.database != 0) config.setup.push("SELECT", address.database);

  std::vector<redis::address> servers;
  servers.reserve(address.servers.size());
  for (const auto& server : address.servers) servers.push_back({server.host, std::to_string(server.port)});
  config.addr = servers.front();
  config.sentinel.master_name = address.master_name;
  if (!address.master_name.empty()) config.sentinel.addresses = std::move(servers);
  return config;
}

/// One command on its way, and its reply as it comes in.
struct Exchange {
  explicit Exchange(asio::io_context& io) : deadline(io) {}

  void take(const redis::resp3::node_view& node) {
    using redis::resp3::type;
    ValkeyReply* part = &reply;
    for (std::size_t level = 1; level < node.depth; ++level) part = &part->items.back();
    if (node.depth > 0) part = &part->items.emplace_back();
    if (node.data_type == type::simple_error || node.data_type == type::blob_error) {
      refusal = node.value;
    } else if (node.data_type == type::number || node.data_type == type::boolean) {
      part->type = ValkeyReply::Type::integer;
      part->integer = node.value == "t" ? 1 : 0;
      std::from_chars(node.value.begin(), node.value.end(), part->integer);
    } else if (redis::resp3::is_aggregate(node.data_type)) {
      part->type = ValkeyReply::Type::list;
    } else if (node.data_type != type::null) {
      part->type = ValkeyReply::Type::text;
      part->text = node.value;
    }
  }

  redis::request request;
  std::function<void(Valkey::Answer)> done;
  asio::steady_timer deadline;
  asio::cancellation_signal cancel;
  ValkeyReply reply;
  std::string refusal;
};

class RedisConnection final : public Valkey {
 public:
  explicit RedisConnection(const Options& options)
      : url_(options.address.text),
        config_(config_for(options)),
        connection_(io_, tls_for(options), redis::logger(redis::logger::level::info, [this](auto level, auto text) {
                      level <= redis::logger::level::err ? note_trouble(text) : prepare_socket();
                    })) {
    keep_connected();
    thread_ = std::jthread([this] { io_.run(); });
  }
  RedisConnection(const RedisConnection&) = delete;
  RedisConnection& operator=(const RedisConnection&) = delete;
  ~RedisConnection() override { io_.stop(); }

  void send(Command command, Clock::time_point until, std::function<void(Answer)> done) override {
    const auto exchange = std::make_shared<Exchange>(io_);
    if (command.size() == 1) {
      exchange->request.push(command.front());
    } else {
      exchange->request.push_range(command.at(0), std::span(command).subspan(1));
    }
    exchange->done = std::move(done);
    asio::post(io_, [this, exchange, until] { start(exchange, until); });
  }

 private:
  void keep_connected() {
    connection_.async_run(config_, [this](const RedisProblem&) { keep_connected(); });
  }

  /// The library tells of a new socket only through its log.
  void prepare_socket() {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    auto& socket = connection_.next_layer().next_layer();
#pragma GCC diagnostic pop
    if (!socket.is_open()) return;
    fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
    RedisProblem lost_already;
    std::ignore = socket.set_option(asio::ip::tcp::no_delay(true), lost_already);
  }

  void note_trouble(std::string_view text) {
    if (trouble_.empty()) log(LogLevel::warn, url_ + ": " + std::string(text));
    // A refused password is followed by the end of the connection, which explains nothing.
    if (!trouble_.starts_with("Setup") || text.starts_with("Failed")) trouble_ = text;
  }

  void start(const std::shared_ptr<Exchange>& exchange, Clock::time_point until) {
    if (until <= Clock::now()) return exchange->done(silence(false));
    exchange->deadline.expires_at(until);
    exchange->deadline.async_wait([exchange](const RedisProblem& problem) {
      if (!problem) exchange->cancel.emit(asio::cancellation_type::terminal);
    });
    using Event = redis::any_adapter::parse_event;
    const redis::any_adapter::impl_t read = [&taker = *exchange](Event event, const auto& node, RedisProblem&) {
      if (event == Event::node) taker.take(node);
    };
    // All commands that wait are sent together, so this one has not been while the count stands still.
    const auto finish = [this, exchange, sent = commands_sent()](const RedisProblem& problem, std::size_t) {
      exchange->deadline.cancel();
      std::exchange(exchange->done, {})(problem ? silence(commands_sent() != sent) : answer_in(*exchange));
    };
    connection_.async_exec(exchange->request, redis::any_adapter(redis::any_adapter::impl_t(read)),
                           asio::bind_cancellation_slot(exchange->cancel.slot(), finish));
  }

  [[nodiscard]] std::size_t commands_sent() const { return connection_.get_usage().commands_sent; }

  [[nodiscard]] Answer silence(bool was_sent) const {
    return ValkeyFailure{.cause = "Valkey does not answer at " + url_ + (trouble_.empty() ? "" : " (" + trouble_ + ")"),
                         .may_have_run = was_sent};
  }

  Answer answer_in(Exchange& exchange) {
    trouble_.clear();
    if (exchange.refusal.empty()) return std::move(exchange.reply);
    // It has become a replica, so its name or its Sentinels lead to another server by now.
    if (exchange.refusal.starts_with("READONLY")) connection_.cancel(redis::operation::run);
    return ValkeyFailure{.cause = "Valkey refused: " + exchange.refusal};
  }

  const std::string url_;
  const redis::config config_;
  /// The library's last complaint since Valkey answered.
  std::string trouble_;
  asio::io_context io_{1};
  redis::basic_connection<asio::io_context::executor_type> connection_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Valkey> Valkey::connect(const Options& options) { return std::make_unique<RedisConnection>(options); }

void Valkey::check(const Options& options) {
  config_for(options);
  tls_for(options);
}

ValkeyReply Valkey::run(Command command, Clock::time_point until) {
  const auto promised = std::make_shared<std::promise<Answer>>();
  auto future = promised->get_future();
  send(std::move(command), until, [promised](Answer answer) { promised->set_value(std::move(answer)); });
  Answer answer = future.get();
  if (auto* failure = std::get_if<ValkeyFailure>(&answer)) {
    throw Error(ErrorDetail{
        .fault = Fault::unavailable, .message = std::move(failure->cause), .may_have_happened = failure->may_have_run});
  }
  return std::get<ValkeyReply>(std::move(answer));
}

}  // namespace koine
