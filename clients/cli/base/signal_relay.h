#pragma once

#include <csignal>
#include <functional>
#include <initializer_list>

#include "clients/cli/base/descriptor.h"

namespace koine::cli {

/// While it lives, signals are passed to a job in place of acting on this command, whenever the command waits for
/// input. Ctrl-Z stops both, and both go on together. Signals that the command was started ignoring stay ignored.
class SignalRelay {
 public:
  /// `to_group` is for a signal that the job's children must get too, as they would from a terminal.
  using Send = std::function<void(int signal, bool to_group)>;

  SignalRelay(std::initializer_list<int> signals, Send send);
  SignalRelay(const SignalRelay&) = delete;
  ~SignalRelay();

 private:
  void relay() const;
  void suspend() const;

  Send send_;
  sigset_t earlier_mask_{};
  Descriptor arrivals_;
};

/// Ends this process as that signal does, so that its parent sees the same as it would of the job.
[[noreturn]] void die_by(int signal);

}  // namespace koine::cli
