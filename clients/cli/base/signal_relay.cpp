#include "clients/cli/base/signal_relay.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <cerrno>
#include <cstdlib>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/waiting.h"

namespace koine::cli {
namespace {

Descriptor divert(std::initializer_list<int> signals, sigset_t& earlier_mask) {
  sigset_t diverted;
  sigemptyset(&diverted);
  for (const int number : signals) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&diverted, number);
  }
  auto arrivals = Descriptor::adopt(signalfd(-1, &diverted, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!arrivals.is_open()) throw Failure(exit_status::error, with_cause("cannot listen for signals", errno));
  sigprocmask(SIG_BLOCK, &diverted, &earlier_mask);
  return arrivals;
}

void raise_unblocked(int number) {
  sigset_t only;
  sigset_t earlier;
  sigemptyset(&only);
  sigaddset(&only, number);
  sigprocmask(SIG_UNBLOCK, &only, &earlier);
  raise(number);
  sigprocmask(SIG_SETMASK, &earlier, nullptr);
}

}  // namespace

SignalRelay::SignalRelay(std::initializer_list<int> signals, Send send)
    : send_(std::move(send)), arrivals_(divert(signals, earlier_mask_)) {
  serve_meanwhile(arrivals_.get(), [this] { relay(); });
}

SignalRelay::~SignalRelay() {
  serve_meanwhile(-1, nullptr);
  sigprocmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void SignalRelay::relay() const {
  for (signalfd_siginfo arrival{}; read(arrivals_.get(), &arrival, sizeof arrival) == sizeof arrival;) {
    const int number = static_cast<int>(arrival.ssi_signo);
    number == SIGTSTP ? suspend() : send_(number, arrival.ssi_code == SI_KERNEL);
  }
}

void SignalRelay::suspend() const {
  // No shell looks after the job's group, so the kernel would discard a SIGTSTP for it.
  send_(SIGSTOP, true);
  raise_unblocked(SIGTSTP);
  send_(SIGCONT, true);
}

void die_by(int signal) {
  // This command's core would be of no use, and might replace the job's.
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  raise_unblocked(signal);
  std::_Exit(exit_status::signal_base + signal);
}

}  // namespace koine::cli
