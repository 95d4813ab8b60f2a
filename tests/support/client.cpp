#include "tests/support/client.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "tests/support/process.h"

namespace koine::test {
namespace {

std::string brief(const Json& json) { return json.dump().substr(0, 2000); }

}  // namespace

LineSocket::LineSocket(int descriptor) : descriptor_(descriptor) {
  const timeval limit{.tv_sec = patience.count()};
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  setsockopt(descriptor_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

LineSocket::~LineSocket() { close(descriptor_); }

std::unique_ptr<LineSocket> LineSocket::connect(const std::filesystem::path& unix_socket) {
  sockaddr_un address{.sun_family = AF_UNIX};
  unix_socket.native().copy(address.sun_path, sizeof address.sun_path - 1);
  auto made = std::make_unique<LineSocket>(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::connect(made->descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return nullptr;
  return made;
}

void LineSocket::write(std::string_view message) {
  if (!write_bytes(std::string(message) + '\n')) throw std::runtime_error("the daemon does not take the message");
}

bool LineSocket::write_bytes(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<std::string> LineSocket::read() {
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    std::array<char, 65536> chunk;
    const ssize_t size = recv(descriptor_, chunk.data(), chunk.size(), 0);
    if (size < 0 && errno == EAGAIN) throw std::runtime_error("the daemon does not answer");
    if (size <= 0) return std::nullopt;
    const std::size_t searched = unread_.size();
    end = unread_.append(chunk.data(), static_cast<std::size_t>(size)).find('\n', searched);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

void LineSocket::half_close() const { shutdown(descriptor_, SHUT_WR); }

std::int64_t Client::send(const std::string& method, const Json& params) {
  channel_->write(Json{{"jsonrpc", "2.0"}, {"id", ++last_id_}, {"method", method}, {"params", params}}.dump());
  return last_id_;
}

void Client::notify(const std::string& method, const Json& params) {
  channel_->write(Json{{"jsonrpc", "2.0"}, {"method", method}, {"params", params}}.dump());
}

Json Client::take(const std::function<bool(const Json&)>& wanted) {
  for (std::size_t at = 0;; ++at) {
    if (at == unread_.size()) {
      const auto message = channel_->read();
      if (!message) throw std::runtime_error("the daemon closed the connection");
      unread_.push_back(Json::parse(*message));
    }
    if (!wanted(unread_[at])) continue;
    Json found = std::move(unread_[at]);
    unread_.erase(unread_.begin() + static_cast<std::ptrdiff_t>(at));
    return found;
  }
}

Json Client::reply(std::int64_t id) {
  return take([&](const Json& message) {
    return message.contains("id") && !message.contains("method") && message["id"] == id;
  });
}

Json Client::incoming(const std::string& method) {
  return take([&](const Json& message) { return message.contains("method") && message["method"] == method; });
}

Json Client::next() {
  return take([](const Json&) { return true; });
}

Json Client::ask(const std::string& method, const Json& params) {
  Json answer = reply(send(method, params));
  if (!answer.contains("result")) throw std::runtime_error(method + " " + brief(params) + " failed: " + brief(answer));
  return std::move(answer["result"]);
}

Json Client::refused(const std::string& method, const Json& params) {
  Json answer = reply(send(method, params));
  if (!answer.contains("error"))
    throw std::runtime_error(method + " " + brief(params) + " should fail: " + brief(answer));
  return std::move(answer["error"]);
}

Json Client::eval(const std::string& language, const std::string& code, Json params) {
  params["language"] = language;
  params["code"] = code;
  return ask("evaluate", params);
}

void Client::run(const std::string& language, const std::string& code, Json params) {
  params["as"] = "none";
  eval(language, code, std::move(params));
}

}  // namespace koine::test
