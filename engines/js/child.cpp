#include "engines/js/child.h"

#include <unicode/uloc.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <format>

#include "engines/js/crossing.h"
#include "engines/js/platform.h"
#include "engines/js/private_node.h"
#include "engines/js/random.h"
#include "engines/js/standard_streams.h"

namespace koine::js {
namespace {

auto& template_zone = *new std::optional<std::string>;
auto& template_locale = *new std::string;

std::optional<std::string> variable(const char* name) {
  const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

/// The one that ICU would choose if it started now.
std::string wanted_locale() {
  std::string name = variable("LC_ALL").value_or(variable("LC_MESSAGES").value_or(variable("LANG").value_or("C")));
  name.erase(std::min(name.find_first_of(".@"), name.size()));
  return name == "C" || name == "POSIX" ? "en_US_POSIX" : name;
}

void adopt_zone_and_locale(InJs& js) {
  if (variable("TZ") != template_zone) {
    tzset();
    js.isolate()->DateTimeConfigurationChangeNotification(v8::Isolate::TimeZoneDetection::kRedetect);
  }
  if (const std::string locale = wanted_locale(); locale != template_locale) {
    UErrorCode ignored = U_ZERO_ERROR;
    uloc_setDefault(locale.c_str(), &ignored);
    js.isolate()->LocaleConfigurationChangeNotification();
  }
}

void restart_clocks() {
  const std::chrono::duration<double, std::micro> now = std::chrono::system_clock::now().time_since_epoch();
  node::performance::performance_process_start_timestamp = now.count();
  node::performance::performance_process_start = node::per_process::node_start_time = uv_hrtime();
}

/// libuv aborts where it cannot start its pool, and in a sandbox threads count against a limit once scripts run.
void start_pool_if_sandboxed() {
  // Only a sandbox's process has its parent in another namespace.
  if (getppid() != 0) return;
  static uv_work_t nothing;
  uv_queue_work(runtime().loop.events(), &nothing, [](uv_work_t*) {}, nullptr);
}

}  // namespace

void note_template_process() {
  template_zone = variable("TZ");
  template_locale = wanted_locale();
}

void open_child() {
  if (const int failure = uv_loop_fork(runtime().loop.events()); failure != 0) {
    throw Error(Fault::exhausted, std::format("Node's event loop did not survive the fork: {}", uv_strerror(failure)));
  }
  start_pool_if_sandboxed();
  background_threads().resume();
  // The timers of preloaded libraries must not run in the template's folder and environment.
  runtime().loop.rest(Clock::now() + std::chrono::years(10));
  enter([](InJs& js) {
    reseed_contexts(js);
    js.glue("openChild", js.number(getpid()));
  });
}

void adopt_process() {
  note_standard_streams();
  enter([](InJs& js) {
    adopt_zone_and_locale(js);
    restart_clocks();
    js.glue("adoptProcess", js.number(static_cast<double>(node::performance::performance_process_start)),
            js.number(node::performance::performance_process_start_timestamp));
  });
  runtime().loop.end_rest();
}

}  // namespace koine::js
