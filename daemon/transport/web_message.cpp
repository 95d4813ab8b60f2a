#include "daemon/transport/web_message.h"

#include <algorithm>
#include <clocale>
#include <ctime>
#include <format>

namespace koine {

std::optional<std::string_view> WebHead::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &WebHeaders::value_type::first);
  return found == headers.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

std::optional<std::string> WebHead::joined(std::string_view name) const {
  std::optional<std::string> all;
  for (const auto& [own, value] : headers) {
    if (own == name) (all ? all->append(name == "cookie" ? "; " : ", ") : all.emplace()).append(value);
  }
  return all;
}

WebResponse plain_response(unsigned status, std::string_view text, WebHeaders headers) {
  return {.status = status, .body = text.empty() ? "" : std::string(text) + '\n', .headers = std::move(headers)};
}

WebResponse token_has_ended() {
  return plain_response(401, "the token has expired or was revoked", {{"WWW-Authenticate", "Bearer"}});
}

std::string http_date(std::chrono::sys_seconds time) { return std::format("{:%a, %d %b %Y %T} GMT", time); }

std::string http_date() {
  return http_date(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

std::optional<std::chrono::sys_seconds> read_http_date(std::string_view text) {
  // A script may have changed the process's own.
  static auto* const c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  for (const char* form : {"%a, %d %b %Y %T GMT", "%a, %d-%b-%y %T GMT", "%a %b %e %T %Y"}) {
    std::tm parts{};
    const char* const rest = strptime_l(terminated.c_str(), form, &parts, c_locale);
    if (rest != nullptr && *rest == '\0') return std::chrono::sys_seconds(std::chrono::seconds(timegm(&parts)));
  }
  return {};
}

}  // namespace koine
