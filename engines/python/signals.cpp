#include "engines/python/signals.h"

#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>

#include "engines/python/convert.h"
#include "engines/python/crossing.h"
#include "kobject/thread.h"

namespace koine::python {
namespace {

std::atomic<pid_t> listening_thread = 0;
std::atomic<sighandler_t> pythons_handler = nullptr;

/// The kernel prefers the process's first thread, and only a signal to the script's own ends its sleep.
void forward(int number) {
  const int cause = errno;
  if (gettid() == listening_thread || tgkill(getpid(), listening_thread, number) != 0) pythons_handler.load()(number);
  errno = cause;
}

struct sigaction action_of(int number) {
  struct sigaction action{};
  sigaction(number, nullptr, &action);
  return action;
}

bool is_function(sighandler_t handler) { return handler != SIG_DFL && handler != SIG_IGN; }

int number_in(InPython& python, Arguments arguments) { return static_cast<int>(to_integer(python, arguments[0])); }

PyRef call_unguarded(InPython& /*python*/, Arguments arguments) {
  const SignalSetup setup;
  return PyRef::adopt(PyObject_Vectorcall(arguments[0], arguments.data() + 1, arguments.size() - 1, nullptr));
}

PyRef disposition(InPython& python, Arguments arguments) {
  const sighandler_t handler = action_of(number_in(python, arguments)).sa_handler;
  return is_function(handler) ? none() : integer(handler == SIG_IGN ? 1 : 0);
}

/// The arguments of these two are a signal, a handler, and the stock `signal`.
PyRef record_handler(InPython& python, Arguments arguments) {
  const int number = number_in(python, arguments);
  const SignalSetup setup;
  const struct sigaction before = action_of(number);
  PyRef::adopt(PyObject_Vectorcall(arguments[2], arguments.data(), 2, nullptr));
  sigaction(number, &before, nullptr);
  return none();
}

PyRef hear_on_this_thread(InPython& python, Arguments arguments) {
  const int number = number_in(python, arguments);
  become_main_thread(python);
  listening_thread = gettid();
  const SignalSetup setup;
  PyRef::adopt(PyObject_Vectorcall(arguments[2], arguments.data(), 2, nullptr));
  struct sigaction action = action_of(number);
  if (!is_function(action.sa_handler)) return none();
  pythons_handler = std::exchange(action.sa_handler, &forward);
  sigaction(number, &action, nullptr);
  return none();
}

/// A thread goes on with the mask that its handler leaves here.
void block_from_now_on(int /*number*/, siginfo_t* /*facts*/, void* context) {
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGCONT, SIGWINCH, SIGIO}) {
    sigaddset(&static_cast<ucontext_t*>(context)->uc_sigmask, number);
  }
}

/// Or one of the host's threads would take a signal that the program has blocked, and die of it.
PyRef deafen_other_threads(InPython& /*python*/, Arguments /*arguments*/) {
  const int messenger = SIGRTMIN + 6;
  struct sigaction action{};
  action.sa_sigaction = &block_from_now_on;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&action.sa_mask);
  sigaction(messenger, &action, nullptr);
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    if (const pid_t thread = std::stoi(task.path().filename()); thread != gettid()) tgkill(getpid(), thread, messenger);
  }
  return none();
}

}  // namespace

void define_signals(InPython& python) {
  define(python, "call_unguarded", 1, &call_unguarded);
  define(python, "deafen_other_threads", 0, &deafen_other_threads);
  define(python, "disposition", 1, &disposition);
  define(python, "record_handler", 3, &record_handler);
  define(python, "hear_on_this_thread", 3, &hear_on_this_thread);
}

}  // namespace koine::python
