#include "daemon/transport/http_session.h"

#include <sys/socket.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/websocket/rfc6455.hpp>
#include <format>

#include "daemon/process/logging.h"
#include "daemon/session/connection.h"
#include "daemon/session/services.h"
#include "daemon/transport/file_body.h"
#include "daemon/transport/io.h"
#include "daemon/transport/network_context.h"
#include "daemon/transport/post.h"
#include "daemon/transport/socket_address.h"
#include "daemon/transport/web_routes.h"
#include "daemon/transport/websocket_link.h"
#include "daemon/transport/wire.h"
#include "kobject/text.h"

namespace koine {
namespace {

namespace http = boost::beast::http;
using Parser = http::request_parser<http::string_body>;
using State = Wire::State;
using Event = DescriptorWatcher::Event;

constexpr std::uint32_t longest_head = 8192;
constexpr const char* json_type = "application/json";
/// How a reply to a request with an id begins. Blanks may follow.
constexpr std::string_view reply_start = "HTTP/1.1 200 OK\r\nDate: ";
/// How much of that any response has.
constexpr std::size_t common_start = reply_start.find("200");

/// A proxy adds its client's address last. What stands before that is the client's own word.
std::optional<SocketAddress> forwarded_for(const WebHead& head) {
  std::optional<SocketAddress> client;
  for (const auto& [name, value] : head.headers) {
    if (name == "x-forwarded-for") client = SocketAddress::parse(value.substr(value.find_last_of(", \t") + 1));
  }
  return client;
}

WebHead head_of(const Parser& parser, const SocketAddress& peer, bool is_over_tls, const NetworkSettings& settings) {
  const auto& request = parser.get();
  WebHead head{.method = request.method_string(),
               .target = request.target(),
               .is_over_tls = is_over_tls,
               .is_http_1_0 = request.version() == 10,
               .asks_for_websocket = boost::beast::websocket::is_upgrade(request)};
  for (const auto& field : request) head.headers.emplace_back(lower_case(field.name_string()), field.value());
  const bool trusts_peer = !settings.proxies.empty() && std::ranges::count(settings.proxies, peer.host()) > 0;
  head.source = (trusts_peer ? forwarded_for(head).value_or(peer) : peer).source();
  return head;
}

std::string head_text(const WebResponse& response, bool keeps_alive, bool chunked = false) {
  std::string text = "HTTP/1.1 " + std::to_string(response.status) + ' ';
  const http::status status = http::int_to_status(response.status);
  text.append(status == http::status::unknown ? "" : http::obsolete_reason(status)).append("\r\n");
  const auto add = [&](std::string_view name, std::string_view value) {
    text.append(name).append(": ").append(value).append("\r\n");
  };
  add("Date", http_date());
  for (const auto& [name, value] : response.headers) add(name, value);
  if (response.has_content()) {
    if (!response.content_type.empty()) add("Content-Type", response.content_type);
    const std::uint64_t length = response.body.size() + (response.rest ? response.rest->left() : 0);
    chunked ? add("Transfer-Encoding", "chunked") : add("Content-Length", std::to_string(length));
  }
  add("Connection", keeps_alive ? "keep-alive" : "close");
  return text + "\r\n";
}

WebResponse json_response(unsigned status, std::string json) {
  return {.status = status, .body = std::move(json), .content_type = json_type};
}

/// A route that names the allowed origin itself has the last word.
void add_cors_headers(WebResponse& response, const WebHeaders& cors) {
  const auto names_origin = [](const auto& header) {
    return lower_case(header.first) == "access-control-allow-origin";
  };
  if (std::ranges::none_of(response.headers, names_origin))
    std::ranges::copy(cors, std::back_inserter(response.headers));
}

std::string as_chunk(std::string_view text) { return std::format("{:x}\r\n{}\r\n", text.size(), text); }

/// One HTTP connection, with one request at a time. Between requests it holds no buffer. On the loop's thread.
class HttpSession final : public Carrier, public std::enable_shared_from_this<HttpSession> {
 public:
  HttpSession(NetworkContext& network, const TlsIdentity* tls, std::string_view own_host, int descriptor)
      : network_(network),
        own_host_(own_host),
        is_over_tls_(tls != nullptr),
        peer_(SocketAddress::peer_of(descriptor)),
        wire_(std::make_unique<Wire>(descriptor, tls)),
        watcher_(network.loop, descriptor),
        deadline_(network.loop) {
    allow(network.auth_time());
  }

  /// Does what can be done without waiting. It may be called at any time.
  void advance() {
    watcher_.cancel();
    if (phase_ == Phase::over || !flush() || phase_ == Phase::awaiting_turn || awaits_disk_) return;
    if (file_) return read_on_in_file();
    if (phase_ == Phase::closing) {
      wire_->take_leave(network_.loop);
      return end();
    }
    if (phase_ == Phase::running) return mind_the_client();
    if (!parse() && (!read() || !parse())) return;
    if (phase_ != Phase::over) network_.loop.post([self = shared_from_this()] { self->advance(); });
  }

  std::size_t undelivered() override {
    if (phase_ == Phase::over) return 0;
    return phase_ == Phase::running ? unknown : output_.size() - sent_ + file_left_ + wire_->in_flight();
  }

 private:
  enum class Phase : std::uint8_t { head, awaiting_turn, body, running, closing, over };

  void wait(Event event) {
    watcher_.cancel();
    watcher_.wait(event, [self = shared_from_this()] { self->advance(); });
  }

  void allow(std::chrono::milliseconds time) {
    deadline_.set(time, [this] { end(); });
  }

  void end() {
    if (std::exchange(phase_, Phase::over) != Phase::closing && wire_) shutdown(wire_->descriptor(), SHUT_RDWR);
    deadline_.clear();
    watcher_.release();
    file_.reset();
    hang_up();
  }

  void hang_up() {
    if (!connection_) return;
    network_.prober.clear(*connection_);
    std::exchange(connection_, nullptr)->hang_up();
  }

  /// Whether all is written.
  bool flush() {
    while (sent_ < output_.size()) {
      const auto [state, size] = wire_->write(std::string_view(output_).substr(sent_));
      if (state != State::moved) {
        state == State::needs_room ? wait(Event::room) : end();
        return false;
      }
      sent_ += size;
      if ((trusted_ || delivers_) && phase_ != Phase::running) allow(network_.peer_time());
    }
    if (file_left_ == 0 && std::exchange(delivers_, false) && !trusted_) allow(network_.auth_time());
    std::string().swap(output_);
    sent_ = 0;
    return true;
  }

  /// Whether input came. It waits for more in any case.
  bool read() {
    const std::span<char> chunk = Wire::chunk();
    const auto [state, size] = wire_->read(chunk);
    input_.append(chunk.data(), size);
    if (state == State::ended && phase_ == Phase::running) {
      // A client that half-closed wants its reply, and one that left does not. The reply's first letter tells
      // them apart, since the one that left answers it with a reset.
      input_ended_ = true;
      suspect();
      if (begun_ == 0) output_ += reply_start[begun_++];
      if (flush()) wait(Event::hang_up);
    } else if (state == State::ended || state == State::failed) {
      end();
    } else {
      wait(state == State::needs_room ? Event::room : Event::input);
    }
    if (size > 0 && phase_ == Phase::body) allow(network_.peer_time());
    return size > 0;
  }

  void mind_the_client() {
    if (!input_ended_ && input_.size() < longest_head) {
      read();
    } else if (wire_->is_hung_up()) {
      end();
    } else {
      suspect();
      watcher_.wait(Event::hang_up, [self = shared_from_this()] {
        if (self->phase_ == Phase::running && self->wire_->is_hung_up()) self->end();
      });
    }
  }

  void suspect() {
    network_.prober.suspect(*connection_, [self = shared_from_this()] {
      if (self->output_.empty()) self->fill();
      self->advance();
    });
  }

  /// Adds to the reply what does not depend on the result. A proxy holds a head back until it is whole, and passes on
  /// only the blanks before the JSON.
  void fill() {
    if (route_->kind == WebRoute::Kind::script && begun_ == common_start) return;
    if (!through_proxy_) {
      output_ += begun_ < reply_start.size() ? reply_start[begun_] : ' ';
    } else if (!std::exchange(chunked_, true)) {
      const WebResponse response{.content_type = json_type, .headers = route_->cors};
      output_ += head_text(response, parser_->keep_alive(), /*chunked=*/true).substr(begun_);
    } else {
      output_ += as_chunk(" ");
    }
    ++begun_;
  }

  /// Whether the input so far led to something other than a need for more.
  bool parse() {
    while (!input_.empty()) {
      if (!parser_) {
        input_.erase(0, input_.find_first_not_of("\r\n"));
        if (input_.empty()) break;
        parser_ = std::make_unique<Parser>();
        parser_->header_limit(longest_head);
        parser_->body_limit(boost::none);
      }
      boost::system::error_code problem;
      input_.erase(0, parser_->put(boost::asio::buffer(input_), problem));
      if (input_.empty()) std::string().swap(input_);
      if (problem == http::error::need_more && input_.size() <= longest_head) return false;
      if (problem == http::error::body_limit) {
        refuse_size();
      } else if (problem) {
        const unsigned too_long = parser_->get().target().empty() ? 414 : 431;
        const unsigned status = problem == http::error::header_limit ? too_long : 400;
        respond({.status = status, .body = "this is not HTTP as it should be: " + problem.message() + '\n'}, false);
      } else if (phase_ == Phase::head && parser_->is_header_done()) {
        take_turn();
      } else if (parser_->is_done()) {
        run();
      } else {
        continue;
      }
      return true;
    }
    return false;
  }

  [[nodiscard]] WebHead head() const {
    return head_of(*parser_, peer_, is_over_tls_, network_.services.settings.network);
  }

  void take_turn() {
    const WebHead head = this->head();
    if (!head.header("authorization")) return take_head(head);
    const auto resume = [self = shared_from_this()] {
      if (self->phase_ != Phase::awaiting_turn) return;
      self->take_head(self->head());
      self->advance();
    };
    phase_ = Phase::awaiting_turn;
    try {
      if (!network_.take_turn(head.source, std::string(bearer_token(head)), resume)) return;
    } catch (const Error& crowded) {
      WebResponse refusal{.status = 429, .body = std::string(crowded.what()) + '\n', .headers = {{"Retry-After", "3"}}};
      add_cors_headers(refusal, cors_headers(head, network_.services.settings.network));
      return respond(std::move(refusal), false);
    }
    take_head(head);
  }

  void take_head(const WebHead& head) {
    route_ = std::make_unique<WebRoute>(route(head, network_, own_host_));
    trusted_ = route_->admission.has_value();
    if (route_->kind == WebRoute::Kind::respond) {
      const bool goes_on = route_->response.status < 400 && parser_->is_done() && parser_->keep_alive();
      return respond(route_->response, goes_on);
    }
    if (route_->kind == WebRoute::Kind::file) return look_for_file(head);
    if (route_->kind == WebRoute::Kind::websocket) {
      if (!input_.empty()) return respond({.status = 400, .body = "wait for the answer to the handshake\n"}, false);
      auto wire = std::move(wire_);
      end();
      return serve_websocket(network_, std::move(wire), head, std::move(route_->admission));
    }
    if (parser_->content_length().value_or(0) > longest_message()) return refuse_size();
    parser_->body_limit(longest_message());
    // A route's status is not known ahead, so its head cannot go first.
    through_proxy_ = route_->kind == WebRoute::Kind::post && !head.is_http_1_0 &&
                     (head.header("via") || head.header("forwarded") || head.header("x-forwarded-for"));
    if (parser_->is_done()) return run();
    if (!head.is_http_1_0 && lower_case(head.header("expect").value_or("")) == "100-continue") {
      output_ = "HTTP/1.1 100 Continue\r\n\r\n";
    }
    phase_ = Phase::body;
    allow(network_.peer_time());
  }

  [[nodiscard]] std::size_t longest_message() const { return network_.services.settings.limits.message_bytes; }

  void refuse_size() { refuse(413, Error::past_limit("size of the message", longest_message(), "max-message-bytes")); }

  void refuse(unsigned status, const Error& cause) {
    respond(json_response(status, error_reply({}, RpcError(cause))), false);
  }

  void run() {
    phase_ = Phase::running;
    deadline_.clear();
    std::string body = std::move(parser_->get().body());
    try {
      connection_ = route_->kind == WebRoute::Kind::script ? call_script(std::move(body)) : post(body);
      seat_.reset();
      if (through_proxy_) suspect();
    } catch (const Error& crowded) {
      refuse(503, crowded);
    }
  }

  std::shared_ptr<Connection> post(std::string_view message) {
    return run_post(network_, std::move(*route_->admission), message,
                    [self = shared_from_this()](std::optional<std::string> text) {
                      if (!text) return self->finish(token_has_ended());
                      const unsigned status = text->empty() ? 204 : 200;
                      self->finish(json_response(status, std::move(*text)));
                    });
  }

  std::shared_ptr<Connection> call_script(std::string body) {
    route_->request->body = std::move(body);
    return run_route(network_, std::move(*route_->request),
                     [self = shared_from_this()](WebResponse response) { self->finish(std::move(response)); });
  }

  void finish(WebResponse response) {
    if (phase_ != Phase::running) return;
    // It is too late for another status.
    if (response.status != 200 && (chunked_ || begun_ > common_start)) return end();
    hang_up();
    seat_ = network_.seat();
    respond(std::move(response), parser_->keep_alive() && !network_.services.stopping);
    advance();
  }

  /// Runs `work` on another thread, and then `take` with its result on this one. `work` must not throw.
  template <class Work, class Take>
  void ask_disk(Work work, Take take) {
    awaits_disk_ = true;
    allow(network_.peer_time());
    network_.services.threads.plain_workers().run([self = shared_from_this(), work = std::move(work), take]() mutable {
      const IoLoop& loop = self->network_.loop;
      // The session must not end its life on this thread.
      loop.post([self = std::move(self), result = work(), take]() mutable {
        self->awaits_disk_ = false;
        if (self->phase_ == Phase::over) return;
        take(std::move(result));
        self->advance();
      });
    });
  }

  void look_for_file(const WebHead& head) {
    const auto look = [&files = network_.static_files, head, path = route_->file]() -> std::optional<WebResponse> {
      try {
        return files.answer(head, path);
      } catch (...) {
        log(LogLevel::warn, current_error().report());
        return plain_response(503, "the file cannot be read now");
      }
    };
    ask_disk(look, [this](std::optional<WebResponse> found) {
      respond(std::move(found).value_or(route_->response),
              parser_->is_done() && parser_->keep_alive() && !network_.services.stopping);
    });
  }

  void read_on_in_file() {
    ask_disk([file = file_] { return file->read_piece(); },
             [this](std::string piece) {
               // The length has been promised, so only a cut tells the client.
               if (piece.empty()) return end();
               output_ = std::move(piece);
               file_left_ = file_->left();
               if (file_left_ == 0) file_.reset();
             });
  }

  void record(unsigned status) const {
    network_.services.metrics.count_response(route_->label, status);
    if (!is_logged(LogLevel::debug)) return;
    log_with(LogLevel::debug, "responded", {{"route", route_->label}, {"status", status}});
  }

  void respond(WebResponse response, bool goes_on) {
    if (route_) add_cors_headers(response, route_->cors);
    delivers_ = route_ && !route_->label.empty();
    if (delivers_) record(response.status);
    if (chunked_) {
      output_ += as_chunk(response.body) + as_chunk("");
    } else {
      output_ += head_text(response, goes_on).substr(std::min(begun_, reply_start.size()));
      if (parser_->get().method() != http::verb::head && response.has_content()) {
        output_ += response.body;
        file_ = std::move(response.rest);
        file_left_ = file_ ? file_->left() : 0;
      }
    }
    begun_ = 0;
    chunked_ = input_ended_ = false;
    parser_.reset();
    route_.reset();
    phase_ = goes_on ? Phase::head : Phase::closing;
    allow(trusted_ || delivers_ ? network_.peer_time() : network_.auth_time());
  }

  NetworkContext& network_;
  const std::string_view own_host_;
  const bool is_over_tls_;
  const SocketAddress peer_;
  NetworkContext::Seat seat_ = network_.seat();
  std::unique_ptr<Wire> wire_;
  DescriptorWatcher watcher_;
  Alarm deadline_;
  Phase phase_ = Phase::head;
  /// Its last request had a token.
  bool trusted_ = false;
  /// A file or a route's response is going out, for which a client with no token has time too.
  bool delivers_ = false;
  bool awaits_disk_ = false;
  bool through_proxy_ = false;
  bool input_ended_ = false;
  /// How often the reply has been filled, and whether its head has gone so.
  std::size_t begun_ = 0;
  bool chunked_ = false;
  std::string input_;
  std::unique_ptr<Parser> parser_;
  std::unique_ptr<WebRoute> route_;
  std::shared_ptr<Connection> connection_;
  std::string output_;
  std::size_t sent_ = 0;
  /// What follows `output_`, and how much that was before any read that is under way.
  std::shared_ptr<FileBody> file_;
  std::uint64_t file_left_ = 0;
};

}  // namespace

void serve_http(NetworkContext& network, const TlsIdentity* tls, std::string_view own_host, int descriptor) {
  const auto session = std::make_shared<HttpSession>(network, tls, own_host, descriptor);
  network.open_links.add(session);
  session->advance();
}

}  // namespace koine
