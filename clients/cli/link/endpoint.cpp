#include "clients/cli/link/endpoint.h"

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"

namespace koine::cli {
namespace {

std::string token_for(const Address& address, const Options& options) {
  const std::string source = options.token_file.value_or("KOINE_TOKEN");
  const std::string text = options.token_file ? read_input(source) : std::string(environment("KOINE_TOKEN"));
  const auto lines = split(without_byte_order_mark(text), "\r\n");
  const std::string_view line = lines.empty() ? "" : lines.front();
  const auto start = line.find_first_not_of(" \t");
  if (start == std::string_view::npos) {
    throw UsageError(options.token_file ? source + " holds no token"
                                        : address.text + " needs a token: give --token-file or set KOINE_TOKEN");
  }
  if (lines.size() > 1 || !is_utf8(line) || line.find('\0') != std::string_view::npos) {
    throw UsageError(source + " must hold only a token: one line of UTF-8");
  }
  return std::string(line.substr(start, line.find_last_not_of(" \t") + 1 - start));
}

}  // namespace

std::optional<Address> chosen_address(const Options& options) {
  const std::string text = options.address.value_or(std::string(environment("KOINE_ADDRESS")));
  if (options.private_daemon || (!options.address && text.empty())) return std::nullopt;
  try {
    Address address = parse_address(text);
    if (address.transport == Address::Transport::stdio) {
      throw UsageError("only a daemon's parent can reach it on stdio; --private starts one");
    }
    return address;
  } catch (const std::invalid_argument& error) {
    throw UsageError(error.what());
  }
}

Endpoint endpoint_at(Address address, const Options& options) {
  std::string token = address.transport == Address::Transport::unix_socket ? "" : token_for(address, options);
  return {std::move(address), std::move(token), options.ca_file, options.workspace};
}

}  // namespace koine::cli
