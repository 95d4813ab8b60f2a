#include "host/script_host.h"

#include "host/api.h"
#include "host/local_workspace.h"

namespace koine {

ScriptHost::ScriptHost(HostSettings settings, Commons& commons)
    : settings_(std::move(settings)),
      commons_(commons),
      engines_(settings_),
      threads_(engines_.all(), settings_.most_threads),
      jobs_(std::make_shared<Jobs>(threads_, std::weak_ptr<HostedWorkspace>())),
      api_(make_library_api(*this)) {}

void ScriptHost::start() {
  engines_.start(*this);
  interrupter_.start(engines_.all());
  for (Engine* engine : engines_.all()) engine->open();
  threads_.script_workers().start_spares();
}

std::shared_ptr<HostedWorkspace> ScriptHost::make_workspace() { return LocalWorkspace::make(*this); }

}  // namespace koine
