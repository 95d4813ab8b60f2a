#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace koine::test {

using Json = nlohmann::json;

/// Whole messages to and from a daemon. A read that takes longer than `patience` throws.
class Channel {
 public:
  virtual ~Channel() = default;
  virtual void write(std::string_view message) = 0;
  /// Empty once the daemon has closed its end.
  virtual std::optional<std::string> read() = 0;
};

/// One message a line, on a stream socket.
class LineSocket final : public Channel {
 public:
  /// Takes a connected descriptor.
  explicit LineSocket(int descriptor);
  LineSocket(const LineSocket&) = delete;
  LineSocket& operator=(const LineSocket&) = delete;
  ~LineSocket() override;

  /// Null where nobody listens.
  static std::unique_ptr<LineSocket> connect(const std::filesystem::path& unix_socket);

  void write(std::string_view message) override;
  std::optional<std::string> read() override;
  /// With no newline added. False where the daemon has closed its end.
  bool write_bytes(std::string_view bytes) const;
  void half_close() const;
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
  std::string unread_;
};

/// A JSON-RPC client that shares no code with the daemon. What goes against a test's expectation throws.
class Client {
 public:
  explicit Client(std::unique_ptr<Channel> channel) : channel_(std::move(channel)) {}

  /// Sends a request, and gives its id.
  std::int64_t send(const std::string& method, const Json& params = Json::object());
  void notify(const std::string& method, const Json& params = Json::object());
  /// The whole reply to that request. Other messages are kept for later.
  Json reply(std::int64_t id);
  /// The next request or notification from the daemon with that method.
  Json incoming(const std::string& method);
  /// The next message, whatever it is.
  Json next();

  /// The result.
  Json ask(const std::string& method, const Json& params = Json::object());
  /// The error.
  Json refused(const std::string& method, const Json& params = Json::object());
  Json eval(const std::string& language, const std::string& code, Json params = Json::object());
  /// Evaluates with `as: none`.
  void run(const std::string& language, const std::string& code, Json params = Json::object());

  Channel& channel() { return *channel_; }
  /// Expects a LineSocket.
  LineSocket& socket() { return dynamic_cast<LineSocket&>(*channel_); }
  void hang_up() { channel_.reset(); }

 private:
  Json take(const std::function<bool(const Json&)>& wanted);

  std::unique_ptr<Channel> channel_;
  std::deque<Json> unread_;
  std::int64_t last_id_ = 0;
};

}  // namespace koine::test
