#include "store/valkey/valkey_address.h"

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "kobject/text.h"

namespace koine {
namespace {

constexpr std::uint16_t valkey_port = 6379;
constexpr std::uint16_t sentinel_port = 26379;

[[noreturn]] void refuse_url(std::string_view cause) {
  // The text is left out, as it may hold a password.
  throw std::invalid_argument("the URL of --cluster " + std::string(cause));
}

/// Takes what stands before the first `mark` out of `text`, with the mark.
std::string_view cut_at(std::string_view& text, std::string_view mark) {
  const std::string_view head = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(text.size(), head.size() + mark.size()));
  return head;
}

std::uint16_t number_in_url(std::string_view text, std::string_view cause) {
  std::uint16_t number = 0;
  const auto [stop, problem] = std::from_chars(text.begin(), text.end(), number);
  if (problem != std::errc{} || stop != text.end()) refuse_url(cause);
  return number;
}

ValkeyAddress::Server server_in(std::string_view text, std::uint16_t usual_port) {
  std::string_view host;
  if (text.starts_with('[')) {
    host = cut_at(text, "]").substr(1);
    if (text.starts_with(':')) text.remove_prefix(1);
  } else {
    host = cut_at(text, ":");
  }
  if (host.empty()) refuse_url("has no host");
  return {.host = std::string(host),
          .port = text.empty() ? usual_port : number_in_url(text, "needs a port from 1 to 65535")};
}

}  // namespace

ValkeyAddress parse_valkey_address(std::string_view text) {
  ValkeyAddress address{.text = std::string(text)};
  const std::string whole_scheme = lower_case(cut_at(text, "://"));
  std::string_view suffix = whole_scheme;
  const std::string_view scheme = cut_at(suffix, "+");
  address.tls = scheme == "valkeys" || scheme == "rediss";
  const bool has_sentinels = suffix == "sentinel";
  if ((!address.tls && scheme != "valkey" && scheme != "redis") || (!has_sentinels && !suffix.empty())) {
    refuse_url("must be valkey://HOST:PORT, valkeys:// for TLS, or valkey+sentinel://HOST:PORT,HOST:PORT/NAME");
  }
  if (text.find('@') != std::string_view::npos) address.user = cut_at(text, "@");
  if (address.user.find(':') != std::string::npos) {
    refuse_url("holds a password, which every user of the machine could see; put it in --cluster-password-file");
  }
  if (text.find_first_of("?#") != std::string_view::npos) refuse_url("takes no options");

  std::string_view servers = cut_at(text, "/");
  do {
    address.servers.push_back(server_in(cut_at(servers, ","), has_sentinels ? sentinel_port : valkey_port));
  } while (!servers.empty());
  if (has_sentinels) {
    address.master_name = cut_at(text, "/");
    if (address.master_name.empty()) refuse_url("needs the name by which the Sentinels know the primary, as /NAME");
  } else if (address.servers.size() > 1) {
    refuse_url("has several servers, which only valkey+sentinel:// takes");
  }
  if (!text.empty()) address.database = number_in_url(text, "must end with a database's number, if with anything");
  return address;
}

}  // namespace koine
