#include "daemon/isolation/templates.h"

#include <map>

#include "daemon/isolation/child_process.h"
#include "daemon/isolation/template_launch.h"
#include "host/threads/threads.h"
#include "kobject/log.h"
#include "kobject/text.h"

namespace koine {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

std::string quoted_start(std::string_view text) { return "'" + scrub_utf8(text.substr(0, 200)) + "'"; }

void check_template(const std::string& name, const Settings& settings) {
  if (settings.templates.contains(name)) return;
  std::string known;
  for (const auto& [other, ignored] : settings.templates) known.append(known.empty() ? "" : ", ").append(other);
  throw Error(Fault::not_found, "there is no template " + quoted_start(name) + "; there are: " + known);
}

/// Empty where none is wished for, and the daemon's has been removed.
fs::path checked_folder(const fs::path& wished, const fs::path& daemons) {
  std::error_code failure;
  if (wished.empty()) return fs::is_directory(daemons, failure) ? daemons : fs::path();
  fs::path folder = daemons / wished;
  if (fs::is_directory(folder, failure)) return folder;
  throw Error(Fault::not_found, "there is no folder " + quoted_start(folder.native()));
}

/// The template's, or lower ones.
ProcessLimits checked_limits(ProcessLimits wished, const TemplateSettings& from) {
  if (wished.disk_bytes && !from.sandbox) throw Error(Fault::invalid, "the limit disk_bytes needs a sandbox");
  for (const auto& [name, limit] : {std::pair{"memory_bytes", &ProcessLimits::memory_bytes},
                                    {"cpu_seconds", &ProcessLimits::cpu_seconds},
                                    {"processes", &ProcessLimits::processes},
                                    {"open_files", &ProcessLimits::open_files},
                                    {"disk_bytes", &ProcessLimits::disk_bytes}}) {
    const std::optional<std::int64_t> most = from.limits.*limit;
    if (most && wished.*limit > most) {
      throw Error(Fault::denied, "the template allows at most " + std::to_string(*most) + " for the limit " + name);
    }
    if (!(wished.*limit)) wished.*limit = most;
  }
  return wished;
}

}  // namespace

struct Templates::State {
  /// While it loads, only those who wait hold it. So one that hangs is killed when the last of them gives up.
  struct Latest {
    std::weak_ptr<TemplateProcess> known;
    std::shared_ptr<TemplateProcess> loaded;
  };

  std::shared_ptr<TemplateProcess> find_or_launch(const std::string& name) {
    const std::lock_guard lock(mutex);
    if (is_shut_down) throw Error(Fault::cancelled, "the daemon is stopping");
    if (auto known = latest[name].known.lock()) return known;
    auto launched = std::make_shared<TemplateProcess>(name, settings, program, poller);
    latest[name].known = launched;
    std::erase_if(keepers, [](const auto& keeper) { return keeper.expired(); });
    keepers.push_back(launched->kept());
    return launched;
  }

  /// These two do nothing where another has taken its place.
  void keep(const std::string& name, const std::shared_ptr<TemplateProcess>& process) {
    const std::lock_guard lock(mutex);
    if (latest[name].known.lock() == process) latest[name].loaded = process;
  }

  bool forget(const std::string& name, const std::shared_ptr<TemplateProcess>& process) {
    const std::lock_guard lock(mutex);
    return latest[name].known.lock() == process && latest.erase(name) > 0;
  }

  std::shared_ptr<TemplateProcess> loaded_template(const std::string& name, Clock::time_point asked) {
    for (;;) {
      auto process = find_or_launch(name);
      try {
        process->await_loaded();
        return process;
      } catch (const Error& error) {
        if (error.is_stop()) throw;
        if (forget(name, process)) log(LogLevel::warn, error.what());
        if (process->is_newer_than(asked)) throw;
      }
    }
  }

  /// Keeps it if it has seen every change made before the time `asked`, and otherwise forgets it.
  bool confirm_fresh(const std::string& name, const std::shared_ptr<TemplateProcess>& process,
                     Clock::time_point asked) {
    const auto why = process->is_newer_than(asked) ? std::nullopt : process->why_stale();
    if (!why) {
      keep(name, process);
    } else if (forget(name, process)) {
      log(LogLevel::info, "the template '" + name + "' is loaded again, since " + *why);
    }
    return !why;
  }

  void replace_spare(const std::shared_ptr<TemplateProcess>& parent) {
    threads.timers().after(parent->head_start(), [this, weak = std::weak_ptr(parent)] {
      threads.plain_workers().run([weak] {
        if (const auto process = weak.lock()) process->fork_ahead();
      });
    });
  }

  std::shared_ptr<ChildProcess> hatch(const ProcessWishes& wishes) {
    const auto asked = Clock::now();
    const std::string& name = wishes.template_name;
    // The first may have been killed while it waited, and the second's template too.
    constexpr int most_children = 3;
    for (int deaths = 0;;) {
      const auto parent = loaded_template(name, asked);
      // The child may set itself up during the check, unless that would start a stale library's timers.
      const bool checks_meanwhile = !parent->is_newer_than(asked) && settings.templates.at(name).preloads.empty();
      if (!checks_meanwhile && !confirm_fresh(name, parent, asked)) continue;
      try {
        auto child = std::make_shared<ChildProcess>(parent->take_child(), parent, poller);
        child->send_wishes(wishes, *parent);
        if (checks_meanwhile && !confirm_fresh(name, parent, asked)) continue;
        if (child->finish_set_up(wishes, *parent)) {
          replace_spare(parent);
          return child;
        }
        if (++deaths == most_children) throw parent->failure("could not make a workspace: " + child->describe_death());
      } catch (const Error& error) {
        if (error.fault() == Fault::script) forget(name, parent);
        throw;
      }
      if (deaths > 1) forget(name, parent);
    }
  }

  const Settings& settings;
  Threads& threads;
  const fs::path program = find_worker_program();
  Poller poller{};
  std::atomic<std::size_t> seats_taken = 0;
  std::mutex mutex{};
  std::map<std::string, Latest> latest{};
  /// Of templates, replaced ones too. Every other process is a descendant of one.
  std::vector<std::weak_ptr<KeptProcess>> keepers{};
  bool is_shut_down = false;
};

Templates::Templates(const Settings& settings, Threads& threads)
    : state_(*new State{.settings = settings, .threads = threads}) {}

std::shared_ptr<WorkerProcess> Templates::start(const ProcessWishes& wishes) {
  const Settings& settings = state_.settings;
  check_template(wishes.template_name, settings);
  ProcessWishes checked = wishes;
  const TemplateSettings& from = settings.templates.at(wishes.template_name);
  checked.limits = checked_limits(wishes.limits, from);
  if (!from.sandbox) {
    checked.folder = checked_folder(wishes.folder, settings.surroundings.folder);
  } else if (!wishes.folder.empty()) {
    // The sandbox judges it, so that the answer tells nothing of what exists outside.
    checked.folder = settings.surroundings.folder / wishes.folder;
  }
  auto seat = std::make_shared<Seat>(state_.seats_taken, settings.limits.isolated_workspaces);
  auto child = state_.hatch(checked);
  child->occupy(std::move(seat));
  return child;
}

std::size_t Templates::processes() const { return state_.seats_taken; }

Poller& Templates::poller() { return state_.poller; }

void Templates::shut_down() {
  std::unique_lock lock(state_.mutex);
  state_.is_shut_down = true;
  const auto keepers = state_.keepers;
  lock.unlock();
  for (const auto& known : keepers) {
    if (const auto keeper = known.lock()) keeper->hang_up();
  }
  const auto until = Clock::now() + 2s;
  for (const auto& known : keepers) {
    if (const auto keeper = known.lock()) keeper->await_keeper_gone(until);
  }
}

void check_templates(const Settings& settings) {
  Poller& poller = *new Poller;
  for (const auto& [name, wanted] : settings.templates) {
    if (wanted.engines.empty() && wanted.engine_options.empty() && wanted.preloads.empty() && !wanted.sandbox) continue;
    try {
      TemplateProcess(name, settings, find_worker_program(), poller).await_loaded();
    } catch (const Error& error) {
      throw Error(Fault::invalid, error.what());
    }
  }
}

}  // namespace koine
