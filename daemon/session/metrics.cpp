#include "daemon/session/metrics.h"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>

#include "daemon/session/services.h"

namespace koine {
namespace {

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return std::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

std::string single(std::string_view name, std::uint64_t value, std::string_view help) {
  return heading(name, name.ends_with("_total") ? "counter" : "gauge", help) + std::format("{} {}\n", name, value);
}

/// It has no type, since a counter of that name would be of one family with the gauge `koine_connections`.
std::string connections_alias(std::uint64_t value) {
  return std::format("# HELP {0} The same as koine_connections_opened_total.\n{0} {1}\n", "koine_connections_total",
                     value);
}

std::uint64_t resident_bytes() {
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
}

std::string gauges(const Services& services) {
  const auto uptime = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - services.started);
  const std::uint64_t opened = services.connections_ever;
  std::string text =
      single("koine_uptime_seconds", uptime.count(), "Time since the daemon started.") +
      single("koine_connections", services.connections, "Open connections.") +
      single("koine_connections_opened_total", opened, "Connections made; each HTTP POST is one.") +
      single("koine_requests_pending", services.unanswered, "Requests that run or wait.") +
      single("koine_jobs_unfinished", services.unfinished_jobs, "Detached jobs that run or wait.") +
      single("koine_workspaces", services.workspaces.all().size(), "Private and named workspaces.") +
      single("koine_workspace_threads", services.workspaces.holding_threads(), "Workspaces that hold a thread.") +
      single("koine_workers", services.threads.workers(), "Worker threads.") +
      single("koine_handles", services.handles, "Handles that clients hold.") +
      single("process_resident_memory_bytes", resident_bytes(), "Resident memory.") + connections_alias(opened) +
      heading("koine_proxies", "gauge", "Proxies of foreign objects in each engine's heap.");
  for (const Engine* engine : services.host.engines().all()) {
    text += std::format("koine_proxies{{engine=\"{}\"}} {}\n", engine->info().name, engine->live_proxies());
  }
  return text;
}

}  // namespace

void Metrics::count_answer(std::string_view method, int code, Clock::duration elapsed) {
  const double seconds = std::chrono::duration<double>(elapsed).count();
  const auto bucket = std::ranges::find_if(bucket_seconds, [&](double bound) { return seconds <= bound; });
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find_if(
      answers_, [&](const Answers& kind) { return kind.method.data() == method.data() && kind.code == code; });
  ++(known != answers_.end() ? *known : answers_.emplace_back(method, code)).count;
  ++buckets_.at(bucket - bucket_seconds.begin());
  total_seconds_ += seconds;
}

void Metrics::count_response(const std::string& route, unsigned status) {
  const std::lock_guard lock(mutex_);
  ++responses_[{route, status}];
}

std::string Metrics::report(const Services& services) const {
  std::string text = gauges(services) +
                     single("koine_clients_refused_total", refused_clients_, "Refusals for token, Host or Origin.") +
                     heading("koine_requests_total", "counter", "Answered requests; code 0 is a result.");
  const std::lock_guard lock(mutex_);
  std::map<std::pair<std::string_view, int>, std::uint64_t> answers;
  for (const Answers& kind : answers_) answers[{kind.method, kind.code}] += kind.count;
  for (const auto& [key, count] : answers) {
    text += std::format("koine_requests_total{{method=\"{}\",code=\"{}\"}} {}\n", key.first, key.second, count);
  }
  text += heading("koine_http_responses_total", "counter", "Responses of routes, and of the static folder.");
  for (const auto& [key, count] : responses_) {
    text += std::format("koine_http_responses_total{{route=\"{}\",status=\"{}\"}} {}\n", key.first, key.second, count);
  }
  constexpr std::string_view histogram = "koine_request_duration_seconds";
  text += heading(histogram, "histogram", "From a request's arrival to its answer.");
  std::uint64_t count = 0;
  for (std::size_t index = 0; index < buckets_.size(); ++index) {
    const std::string bound = index < bucket_seconds.size() ? std::format("{:g}", bucket_seconds.at(index)) : "+Inf";
    text += std::format("{}_bucket{{le=\"{}\"}} {}\n", histogram, bound, count += buckets_.at(index));
  }
  return text + std::format("{0}_sum {1}\n{0}_count {2}\n", histogram, total_seconds_, count);
}

}  // namespace koine
