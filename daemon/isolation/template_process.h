#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "daemon/isolation/kept_process.h"
#include "daemon/isolation/loaded_files.h"
#include "daemon/isolation/sandbox_plan.h"
#include "daemon/process/settings.h"

namespace koine {

/// The daemon's ends of the sockets to a child that a template was asked for, and to its keeper.
struct Hatchling {
  control::Descriptor keeper;
  control::Descriptor socket;
  /// What its sandbox shows and hides. It is of no use once one of those has been replaced.
  FileIdentities mounted;
};

/// One run of a template. Thread-safe. Dropping it ends the template, and none of the children that were taken.
class TemplateProcess {
 public:
  /// Starts it, and does not wait for it to load.
  TemplateProcess(std::string name, const Settings& settings, const std::filesystem::path& program, Poller& poller);
  TemplateProcess(const TemplateProcess&) = delete;
  TemplateProcess& operator=(const TemplateProcess&) = delete;
  ~TemplateProcess();

  [[nodiscard]] const std::shared_ptr<KeptProcess>& kept() const { return kept_; }
  /// Whether it has read no file before that time.
  [[nodiscard]] bool is_newer_than(Clock::time_point time) const { return launched_ >= time; }

  // These throw the current Activity's stop, or `failure`.

  void await_loaded();
  /// The child that was forked ahead, or else a new one. Its sockets are closed where the template has died.
  Hatchling take_child();
  /// Has a child forked for the next `take_child`.
  void fork_ahead();
  /// Waits for one of a child's sockets, as `control::Wait` does.
  void await(int socket, short events, Clock::time_point until) const;

  /// A child stands in for that language's interpreter, so the next may well do the same.
  void note_program(std::string_view language);
  /// How long the child that was just taken should have the processors to itself, before `fork_ahead`.
  [[nodiscard]] Clock::duration head_start() const;
  /// Once it has loaded: why a new one is needed, if one is.
  [[nodiscard]] std::optional<std::string> why_stale() const;
  /// "the template 'NAME' WHAT", of the type TemplateError.
  [[nodiscard]] Error failure(const std::string& what) const;
  /// When what is asked of it now is overdue.
  [[nodiscard]] Clock::time_point deadline() const;

 private:
  struct Loading;

  Hatchling order_child(const control::ChildOrder& order);
  void note_files(control::TemplateReport& report);

  const std::string name_;
  const Settings& settings_;
  const std::filesystem::path program_;
  Poller& poller_;
  const std::optional<control::SandboxPlan> sandbox_;
  const Clock::time_point launched_ = Clock::now();
  const Clock::time_point loaded_by_ = deadline();
  std::shared_ptr<KeptProcess> kept_;
  std::shared_ptr<Loading> loading_;
  std::once_flag files_noted_;
  std::optional<LoadedFiles> files_;
  /// Guards the rest.
  mutable std::mutex spare_mutex_;
  std::optional<Hatchling> spare_;
  bool is_forking_ahead_ = false;
  /// Since the last `fork_ahead`.
  std::string latest_program_;
  Clock::time_point last_taken_;
  bool is_in_demand_ = false;
};

}  // namespace koine
