#include "worker/template/template.h"

#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <thread>

#include "host/process/descriptors.h"
#include "host/process/process.h"
#include "host/process/signal_guard.h"
#include "host/script_host.h"
#include "kobject/log.h"
#include "worker/control/letter.h"
#include "worker/control/packing.h"
#include "worker/sandbox/inherited.h"
#include "worker/sandbox/namespaces.h"
#include "worker/sandbox/sandbox.h"
#include "worker/template/hatchery.h"
#include "worker/template/thread_census.h"

namespace koine {
namespace {

using namespace std::chrono_literals;
using control::TemplatePlan;
using control::TemplateReport;

void report(int socket, const TemplateReport& news) {
  std::fflush(nullptr);
  control::send_letter(socket, control::pack(news), {}, control::WaitInPlace());
}

[[noreturn]] void fail(int socket, const Error& error) {
  report(socket, {.failure = error.report()});
  std::_Exit(EXIT_FAILURE);
}

/// Files are stamped by a clock that lags, so this waits until that one has passed the time too.
std::chrono::nanoseconds time_before_all_later_changes() {
  const auto read = [](clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
  };
  const auto now = read(CLOCK_REALTIME);
  for (int tries = 50; tries > 0 && read(CLOCK_REALTIME_COARSE) <= now; --tries) std::this_thread::sleep_for(1ms);
  return now;
}

void follow(const TemplatePlan& plan) {
  if (chdir(plan.folder.c_str()) != 0 && chdir("/") != 0) control::throw_errno("enter any folder");
  umask(plan.umask);
  copy_limits() = plan.copy_limits;
  // A workspace with a process of its own has no other work to protect from its callbacks.
  stop_times() = {.grace = plan.cleanup, .background = std::chrono::years(1)};
  log_sinks().message = [](LogLevel level, std::string_view text) {
    if (level >= LogLevel::info) write_fully(log_descriptor(), std::string(text) + '\n');
  };
  log_sinks().output = [](Stream, std::string_view text) { write_fully(log_descriptor(), text); };
}

Engine& engine_for(const EngineOption& preload, const Engines& engines) {
  try {
    return *engines.all()[engines.index_of(preload.engine)];
  } catch (const Error& error) {
    throw Error(error.fault(), preload.place + error.what());
  }
}

void preload(Engine& engine, const std::string& library) {
  try {
    engine.preload(library);
  } catch (...) {
    throw Error(Fault::invalid,
                engine.info().name + " could not preload '" + library + "': " + current_error().report());
  }
}

void add_shared_libraries(std::vector<std::string>& files) {
  const auto add = [](dl_phdr_info* library, std::size_t, void* list) {
    if (library->dlpi_name[0] == '/') static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(add, &files);
}

void load(const TemplatePlan& plan, const Engines& engines, TemplateReport& news) {
  trust_threads_so_far();
  for (const EngineOption& libraries : plan.preloads) {
    for (const std::string& library : libraries.values) preload(engine_for(libraries, engines), library);
  }
  for (Engine* engine : engines.all()) {
    std::ranges::move(engine->loaded_files(), std::back_inserter(news.loaded));
    std::ranges::copy(engine->info().file_endings, std::back_inserter(news.file_endings));
  }
  // Each open checks these files. Glue would be half of them, and changes only when Koine's libraries do.
  std::erase_if(news.loaded,
                [glue = (engines_folder() / "").string()](const auto& file) { return file.starts_with(glue); });
  for (Engine* engine : engines.all()) engine->freeze();
  refuse_threads_lost_at_fork();
  if (plan.sandbox) sandbox::refuse_shared_mappings();
  add_shared_libraries(news.loaded);
}

bool has_preloads(const TemplatePlan& plan) {
  return std::ranges::any_of(plan.preloads, [](const EngineOption& libraries) { return !libraries.values.empty(); });
}

/// As `Engines` gives it the setting `paths`.
std::vector<std::string> paths_of(const Engine& engine, const HostSettings& host, const Engines& engines) {
  const auto applies = [&](const EngineOption& option) {
    return option.name == "paths" && engines.find(option.engine) == &engine;
  };
  if (const auto own = std::ranges::find_if(host.overriding_options, applies); own != host.overriding_options.end()) {
    return own->values;
  }
  std::vector<std::string> paths;
  for (const EngineOption& option : host.engine_options) {
    if (applies(option) && (option.place.empty() || paths.empty()))
      std::ranges::copy(option.values, std::back_inserter(paths));
  }
  return paths;
}

/// Never destroyed. Null where the plan has none.
sandbox::Sandbox* make_sandbox(const TemplatePlan& plan, const Engines& engines) {
  if (!plan.sandbox) return nullptr;
  control::SandboxPlan reach = *plan.sandbox;
  for (const Engine* engine : engines.all()) {
    for (const std::string& path : paths_of(*engine, plan.host, engines)) {
      if (std::filesystem::exists(path)) reach.read.push_back(std::filesystem::absolute(path));
    }
  }
  std::vector<std::string> runtimes;
  add_shared_libraries(runtimes);
  auto* const made = new sandbox::Sandbox(std::move(reach), runtimes);
  try_sandbox(*made);
  return made;
}

[[noreturn]] void boot(int socket, TemplatePlan& plan, std::span<char> role) {
  follow(plan);
  const auto began = time_before_all_later_changes();
  plan.host.is_private = plan.host.is_forkable = true;
  auto& service = *new Service;
  auto& host = *new ScriptHost(plan.host, service.commons());
  for (const EngineOption& libraries : plan.preloads) engine_for(libraries, host.engines());
  sandbox::Sandbox* const sandbox = make_sandbox(plan, host.engines());
  if (plan.checks_only) {
    report(socket, {});
    std::_Exit(EXIT_SUCCESS);
  }
  host.boot();
  restore_default_signals();
  guard_faults();
  host.threads().script_threads().start([&] {
    try {
      TemplateReport news{.began = began};
      load(plan, host.engines(), news);
      report(socket, std::exchange(news, {}));
    } catch (...) {
      fail(socket, current_error());
    }
    Rehearsals rehearsals(host);
    hatch_on_demand(socket,
                    {.host = host, .service = service, .give_up = plan.give_up, .role = role, .sandbox = sandbox},
                    has_preloads(plan) ? nullptr : &rehearsals);
  });
  for (;;) pause();
}

}  // namespace

void run_sandboxed_template(const char* name) {
  try {
    sandbox::restart_in_outer_namespace("template", name);
  } catch (...) {
    fail(control::template_socket, current_error());
  }
}

void run_template(std::span<char> role) {
  prepare_hatchery();
  prepare_worker_process();
  fcntl(control::template_socket, F_SETFD, FD_CLOEXEC);
  const int socket = open_own([] { return control::template_socket; });
  try {
    const auto letter = control::receive_letter(socket, control::WaitInPlace());
    if (!letter) std::_Exit(EXIT_SUCCESS);
    auto plan = control::unpack<TemplatePlan>(letter->bytes);
    boot(socket, plan, role);
  } catch (...) {
    fail(socket, current_error());
  }
}

}  // namespace koine
