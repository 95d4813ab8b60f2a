#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "host/host_settings.h"
#include "kobject/activity.h"
#include "kobject/copier.h"
#include "worker/control/sandbox_plan.h"
#include "worker/control/wishes.h"

// What the daemon, templates, their children and keepers tell each other. Each has a `fields_of`, for `pack`.
namespace koine::control {

/// The descriptors that `koine-worker template NAME` is started with: a socket to its keeper, and one to itself.
constexpr int keeper_socket = 3;
constexpr int template_socket = 4;
/// And that of `koine-worker gateway`, to its sandbox.
constexpr int gateway_socket = 3;

/// The first letter to a template.
struct TemplatePlan {
  HostSettings host{};
  std::vector<EngineOption> preloads{};
  CopyLimits copy_limits{};
  std::chrono::milliseconds cleanup{};
  std::chrono::milliseconds give_up{};
  std::filesystem::path folder{};
  unsigned umask = 0;
  /// It checks the settings, starts no engine, and ends.
  bool checks_only = false;
  std::optional<SandboxPlan> sandbox{};
};

/// Each later letter to a template. It encloses the socket for the child's keeper, and then the child's own.
struct ChildOrder {
  /// Whether nobody waits for it yet.
  bool is_ahead = false;
  /// The language whose interpreter it is likely to stand in for, if any.
  std::string likely_program{};
};

/// From a sandbox to its gateway, as plain bytes. The answer is a letter: empty, or why it failed.
struct GatewayPlan {
  int guest = 0;
  /// The guest's descriptor at which seccomp tells of calls.
  int calls = -1;
  std::vector<std::uint16_t> closed_ports{};
  std::vector<std::uint16_t> cluster_ports{};
};

/// A template's only letter.
struct TemplateReport {
  std::optional<std::string> failure{};
  /// Since 1970. It read no file before, and a file that was changed afterwards has a later time.
  std::chrono::nanoseconds began{};
  /// The files and folders that it loaded code from.
  std::vector<std::string> loaded{};
  /// With the dot: those of the files that its engines run.
  std::vector<std::string> file_endings{};
};

/// The answer to the ProcessWishes, which are a child's only letter. After it the socket carries the peer protocol.
struct ChildReport {
  int pid = 0;
  /// Of a sandbox: those that it needs before any script runs.
  int own_threads = 0;
  /// Where there is no child to be had.
  std::optional<std::string> failure{};
  Fault fault = Fault::script;
};

struct KeeperOrder {
  /// Descendants are killed when the child ends, unless they were spared for that end.
  enum class Kind : std::uint8_t { kill, signal, signal_group, spare_at_exit, spare_at_any_end, limit };

  Kind kind = Kind::kill;
  std::string reason{};
  int signal = 0;
  ProcessLimits limits{};
  /// As in ChildReport.
  int own_threads = 0;
};

/// With no `end`, it answers the order `limit`, and any text says why that failed.
struct KeeperReport {
  std::optional<ProcessEnd> end{};
  std::string text{};
};

template <class Given, class Wanted>
concept Is = std::same_as<std::remove_const_t<Given>, Wanted>;

auto fields_of(Is<EngineOption> auto& it) { return std::tie(it.engine, it.name, it.values, it.place); }
auto fields_of(Is<HostSettings> auto& it) {
  return std::tie(it.engines, it.engine_options, it.overriding_options, it.most_threads, it.most_attachments);
}
auto fields_of(Is<CopyLimits> auto& it) { return std::tie(it.nesting, it.result_bytes); }
auto fields_of(Is<SandboxPlan> auto& it) {
  return std::tie(it.read, it.write, it.secrets, it.coming_secrets, it.sealed, it.untrusted, it.network,
                  it.closed_ports, it.cluster_ports);
}
auto fields_of(Is<GatewayPlan> auto& it) { return std::tie(it.guest, it.calls, it.closed_ports, it.cluster_ports); }
auto fields_of(Is<TemplatePlan> auto& it) {
  return std::tie(it.host, it.preloads, it.copy_limits, it.cleanup, it.give_up, it.folder, it.umask, it.checks_only,
                  it.sandbox);
}
auto fields_of(Is<ChildOrder> auto& it) { return std::tie(it.is_ahead, it.likely_program); }
auto fields_of(Is<TemplateReport> auto& it) { return std::tie(it.failure, it.began, it.loaded, it.file_endings); }
auto fields_of(Is<ProcessLimits> auto& it) {
  return std::tie(it.memory_bytes, it.cpu_seconds, it.processes, it.open_files, it.disk_bytes);
}
/// The streams go as the letter's descriptors.
auto fields_of(Is<ProcessWishes> auto& it) {
  return std::tie(it.folder, it.replaces_environment, it.variables, it.umask, it.has_callers_output, it.limits);
}
auto fields_of(Is<ChildReport> auto& it) { return std::tie(it.pid, it.own_threads, it.failure, it.fault); }
auto fields_of(Is<KeeperOrder> auto& it) { return std::tie(it.kind, it.reason, it.signal, it.limits, it.own_threads); }
auto fields_of(Is<ProcessEnd> auto& it) { return std::tie(it.reason, it.signal, it.status); }
auto fields_of(Is<KeeperReport> auto& it) { return std::tie(it.end, it.text); }

}  // namespace koine::control
