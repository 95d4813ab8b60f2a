#include "protocol/framing.h"

#include <algorithm>
#include <charconv>

#include "kobject/text.h"
#include "protocol/rpc_error.h"

namespace koine {
namespace {

constexpr std::size_t longest_header = 8192;
constexpr std::string_view length_header = "Content-Length: ";
constexpr auto npos = std::string_view::npos;

void check_length(std::size_t length, std::size_t longest) {
  if (length > longest) throw RpcError(Error::past_limit("size of the message", longest, "max-message-bytes"));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r";
  const auto first = text.find_first_not_of(blank);
  return first == npos ? std::string_view{} : text.substr(first, text.find_last_not_of(blank) + 1 - first);
}

std::size_t read_length(std::string_view digits) {
  std::size_t length = 0;
  const auto [stop, problem] = std::from_chars(digits.data(), digits.data() + digits.size(), length);
  if (problem == std::errc::result_out_of_range) return npos;
  if (problem != std::errc{} || stop != digits.data() + digits.size())
    throw RpcError(Code::parse_error, "the Content-Length header is no number");
  return length;
}

}  // namespace

void Framer::feed(std::string_view bytes) {
  keep_unread();
  unread_ = unread_is_kept_ ? std::string_view(kept_.append(bytes)) : bytes;
}

void Framer::keep_unread() {
  if (unread_.empty()) {
    std::string().swap(kept_);
  } else if (unread_is_kept_) {
    kept_.erase(0, kept_.size() - unread_.size());
  } else {
    kept_ = unread_;
  }
  unread_is_kept_ = !unread_.empty();
  unread_ = kept_;
}

std::optional<std::string_view> Framer::next(std::size_t longest) {
  auto message = framing_ == Framing::lines ? next_line(longest) : next_lsp(longest);
  if (!message) keep_unread();
  return message;
}

std::optional<std::string_view> Framer::next_line(std::size_t longest) {
  while (!unread_.empty()) {
    const auto newline = unread_.find('\n', searched_);
    std::string_view line = unread_.substr(0, newline);
    if (line.ends_with('\r')) line.remove_suffix(1);
    check_length(line.size(), longest);
    if (newline == npos && !ended_) {
      searched_ = unread_.size();
      break;
    }
    unread_.remove_prefix(newline == npos ? unread_.size() : newline + 1);
    searched_ = 0;
    if (line.starts_with('{') || !trim(line).empty()) return line;
  }
  return std::nullopt;
}

std::optional<std::string_view> Framer::next_lsp(std::size_t longest) {
  std::optional<std::size_t> length;
  bool any_header = false;
  std::size_t body = 0;
  for (;;) {
    const auto newline = unread_.find('\n', body);
    if (std::min(newline, unread_.size()) > longest_header)
      throw RpcError(Code::parse_error, "a message's headers do not end");
    if (newline == npos) return std::nullopt;
    const std::string_view line = trim(unread_.substr(body, newline - body));
    body = newline + 1;
    if (line.empty() && any_header) break;
    if (line.empty()) continue;
    any_header = true;
    const auto colon = line.find(':');
    if (colon == npos || line.starts_with('{') || line.starts_with('[')) {
      throw RpcError(Code::parse_error, "this listener expects a Content-Length header before each message");
    }
    if (lower_case(line.substr(0, colon)) == "content-length") length = read_length(trim(line.substr(colon + 1)));
  }
  if (!length) throw RpcError(Code::parse_error, "a message has no Content-Length header");
  check_length(*length, longest);
  if (unread_.size() - body < *length) return std::nullopt;
  const std::string_view message = unread_.substr(body, *length);
  unread_.remove_prefix(body + *length);
  return message;
}

void append_framed(std::string& out, std::string_view message, Framing framing, std::size_t begun) {
  if (framing == Framing::lsp) {
    out.append(length_header.substr(std::min(begun, length_header.size())));
    out.append(std::to_string(message.size())).append("\r\n\r\n");
  }
  out.append(message);
  if (framing == Framing::lines) out += '\n';
}

void append_filler(std::string& out, Framing framing, std::size_t begun) {
  out += framing == Framing::lsp && begun < length_header.size() ? length_header[begun] : ' ';
}

}  // namespace koine
