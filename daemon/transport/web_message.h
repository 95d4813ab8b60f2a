#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace koine {

class FileBody;

using WebHeaders = std::vector<std::pair<std::string, std::string>>;

/// An HTTP request, less its body.
struct WebHead {
  std::string method;
  std::string target;
  /// Their names are in lower case.
  WebHeaders headers{};
  bool is_over_tls = false;
  bool is_http_1_0 = false;
  bool asks_for_websocket = false;
  /// Whom a wrong token counts against.
  std::string source{};

  /// The first of that name.
  [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const;
  /// All of that name, as one.
  [[nodiscard]] std::optional<std::string> joined(std::string_view name) const;
};

struct WebResponse {
  unsigned status = 200;
  std::string body{};
  /// Empty for none.
  std::string content_type = "text/plain; charset=utf-8";
  WebHeaders headers{};
  /// What follows `body`, if anything does.
  std::shared_ptr<FileBody> rest{};

  [[nodiscard]] bool has_content() const { return status != 204 && status != 304; }
};

/// With a line of text as its body.
WebResponse plain_response(unsigned status, std::string_view text, WebHeaders headers = {});

/// For a request whose token expired or was revoked while it ran.
WebResponse token_has_ended();

std::string http_date(std::chrono::sys_seconds time);
/// The time now, for a Date header.
std::string http_date();
/// Nothing where it has none of HTTP's three forms.
std::optional<std::chrono::sys_seconds> read_http_date(std::string_view text);

}  // namespace koine
