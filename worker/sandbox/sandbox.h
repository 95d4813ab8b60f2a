#pragma once

#include <filesystem>

#include "worker/control/sandbox_plan.h"
#include "worker/control/wishes.h"
#include "worker/sandbox/call_filter.h"
#include "worker/sandbox/software.h"

namespace koine::sandbox {

/// A template makes one, and each of its children enters its own copy. All of it throws Error.
class Sandbox {
 public:
  /// As `find_software` takes the libraries.
  Sandbox(control::SandboxPlan plan, const std::vector<std::string>& libraries);

  /// As `continue_under_keeper`, and the child is confined when it returns. Of its descriptors only `socket` is left.
  void enter(int keeper_socket, int socket);

  // Once inside.

  /// As the daemon knows it.
  [[nodiscard]] int outer_pid() const { return outer_pid_; }
  /// Adds the variables that a guest has unless it was given others. Throws `Fault::denied` for a folder outside.
  void adapt(ProcessWishes& wishes) const;

 private:
  void confine(int socket, int gateway, int traced);

  const control::SandboxPlan plan_;
  const Software software_;
  const CallFilter filter_;
  std::filesystem::path own_folder_;
  int outer_pid_ = 0;
};

}  // namespace koine::sandbox
