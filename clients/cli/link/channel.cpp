#include "clients/cli/link/channel.h"

#include <array>
#include <charconv>
#include <utility>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"

namespace koine::cli {
namespace {

class FramedChannel : public Channel {
 public:
  explicit FramedChannel(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}

  void send(const std::string& message, Deadline deadline) final { stream_->write(frame(message), deadline); }

  std::optional<std::string> receive(Deadline deadline) final {
    for (;;) {
      std::string_view unread = std::string_view(buffer_).substr(taken_);
      if (const auto message = take_message(unread)) {
        taken_ = buffer_.size() - unread.size();
        return std::string(*message);
      }
      buffer_.erase(0, std::exchange(taken_, 0));
      std::array<char, 65536> chunk;
      const std::size_t count = stream_->read_some(chunk, deadline);
      if (count == 0) return std::nullopt;
      buffer_.append(chunk.data(), count);
    }
  }

 private:
  [[nodiscard]] virtual std::string frame(const std::string& message) const = 0;
  /// Where `unread` starts with a whole message, moves past it.
  virtual std::optional<std::string_view> take_message(std::string_view& unread) = 0;

  std::unique_ptr<Stream> stream_;
  std::string buffer_;
  std::size_t taken_ = 0;
};

class LineChannel final : public FramedChannel {
 public:
  using FramedChannel::FramedChannel;

 private:
  [[nodiscard]] std::string frame(const std::string& message) const override { return message + '\n'; }

  std::optional<std::string_view> take_message(std::string_view& unread) override {
    const auto end = unread.find('\n', searched_);
    searched_ = end == std::string_view::npos ? unread.size() : 0;
    if (end == std::string_view::npos) return std::nullopt;
    return std::exchange(unread, unread.substr(end + 1)).substr(0, end);
  }

  std::size_t searched_ = 0;
};

class HeaderChannel final : public FramedChannel {
 public:
  using FramedChannel::FramedChannel;

 private:
  [[nodiscard]] std::string frame(const std::string& message) const override {
    return "Content-Length: " + std::to_string(message.size()) + "\r\n\r\n" + message;
  }

  std::optional<std::string_view> take_message(std::string_view& unread) override {
    if (unread.starts_with('{')) throw Unreachable("this listener frames by lines; drop ?framing=lsp from its address");
    constexpr std::string_view gap = "\r\n\r\n";
    const auto headers_end = unread.find(gap);
    if (headers_end == std::string_view::npos) return std::nullopt;
    const std::size_t length = content_length(unread.substr(0, headers_end));
    const std::string_view body = unread.substr(headers_end + gap.size());
    if (body.size() < length) return std::nullopt;
    unread = body.substr(length);
    return body.substr(0, length);
  }

  static std::size_t content_length(std::string_view headers) {
    for (const std::string_view header : split(headers, "\r\n")) {
      const auto parts = split(header, ": ");
      std::size_t length = 0;
      if (parts.size() == 2 && in_lower_case(parts[0]) == "content-length" &&
          std::from_chars(parts[1].data(), parts[1].data() + parts[1].size(), length).ec == std::errc{}) {
        return length;
      }
    }
    throw Unreachable("the answer has no Content-Length, so this is no Koine listener with ?framing=lsp");
  }
};

}  // namespace

std::unique_ptr<Channel> frame_by_lines(std::unique_ptr<Stream> stream) {
  return std::make_unique<LineChannel>(std::move(stream));
}

std::unique_ptr<Channel> frame_by_headers(std::unique_ptr<Stream> stream) {
  return std::make_unique<HeaderChannel>(std::move(stream));
}

}  // namespace koine::cli
