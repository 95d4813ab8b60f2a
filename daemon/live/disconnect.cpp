#include "daemon/live/disconnect.h"

#include "daemon/host/runtime.h"
#include "daemon/host/script_workspace.h"
#include "daemon/script/api.h"

namespace koine {

void announce_disconnect(Runtime& runtime, const Caller& caller, const std::shared_ptr<ScriptWorkspace>& workspace) {
  constexpr auto name = "koine.disconnect";
  if (!runtime.events().is_heard(name)) return;
  const auto announce = [&runtime, caller, done = std::make_shared<std::atomic<bool>>()] {
    if (done->exchange(true)) return;
    runtime.jobs().add({}, [&runtime, caller] { runtime.events().emit(name, describe_caller(caller)); });
  };
  if (!workspace) return announce();
  workspace->on_close(announce);
  runtime.timers().after(std::chrono::milliseconds(runtime.settings().waits.give_up), announce);
}

}  // namespace koine
