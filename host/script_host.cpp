#include "host/script_host.h"

#include <unistd.h>

#include <algorithm>

#include "host/api.h"
#include "host/local_workspace.h"

namespace koine {
namespace {

int fork_within(std::span<Engine* const> engines) {
  return engines.empty() ? ::fork() : engines.front()->fork([&] { return fork_within(engines.subspan(1)); });
}

}  // namespace

ScriptHost::ScriptHost(HostSettings settings, Commons& commons)
    : settings_(std::move(settings)),
      commons_(commons),
      engines_(settings_),
      threads_(engines_.all(), settings_.most_threads),
      jobs_(std::make_shared<Jobs>(threads_, std::weak_ptr<HostedWorkspace>())),
      api_(make_library_api(*this)) {}

void ScriptHost::boot() { engines_.start(*this); }

int ScriptHost::fork() {
  std::vector<Engine*> outermost_first = engines_.all();
  std::ranges::stable_partition(outermost_first, [](const Engine* engine) { return !engine->info().supplies_threads; });
  return fork_within(outermost_first);
}

void ScriptHost::open() {
  threads_.timers().start();
  interrupter_.start(engines_.all());
  for (Engine* engine : engines_.all()) engine->open();
  threads_.script_workers().start_spares();
}

void ScriptHost::collect() const {
  // What one heap lets go of may be all that held an object in another.
  for (std::size_t round = 0; round < engines_.all().size(); ++round) {
    for (Engine* engine : engines_.all()) engine->collect();
  }
}

std::shared_ptr<HostedWorkspace> ScriptHost::make_workspace() { return LocalWorkspace::make(*this); }

}  // namespace koine
