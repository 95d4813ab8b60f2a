#include "daemon/session/disconnect.h"

#include "daemon/session/services.h"
#include "host/api.h"

namespace koine {

void announce_disconnect(Services& services, const Caller& caller, const std::shared_ptr<HostedWorkspace>& workspace) {
  constexpr auto name = "koine.disconnect";
  if (!services.commons.events.is_heard(name)) return;
  const auto announce = [&services, caller, done = std::make_shared<std::atomic<bool>>()] {
    if (done->exchange(true)) return;
    services.host.jobs().add({}, [&services, caller] { services.commons.events.emit(name, describe_caller(caller)); });
  };
  if (!workspace) return announce();
  workspace->on_close(announce);
  services.threads.timers().after(std::chrono::milliseconds(services.settings.waits.give_up), announce);
}

}  // namespace koine
