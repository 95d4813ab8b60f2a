#include "daemon/transport/listeners.h"

#include "daemon/transport/socket_link.h"
#include "kobject/log.h"

namespace koine {

Listeners::Listeners(const Settings& settings) {
  for (const Address& address : settings.listen) {
    if (address.transport != Address::Transport::unix_socket)
      throw Error(Fault::invalid, "cannot listen on " + address.text);
    bound_.push_back({.address = address, .descriptor = files_.emplace_back(address.path).descriptor()});
  }
}

void Listeners::start(const IoLoop& loop, LoanWatch& loans, Services& services) {
  for (const auto& [address, descriptor] : bound_) {
    const SocketSetting setting{.loop = loop, .loans = loans, .services = services, .framing = address.framing};
    accepting_.push_back(accept_on(loop, descriptor, [setting](int client) { serve_socket(setting, client); }));
    log(LogLevel::info, "listening on " + address.text);
  }
}

void Listeners::close() {
  files_.clear();
  accepting_.clear();
}

}  // namespace koine
