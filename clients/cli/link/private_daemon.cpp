#include "clients/cli/link/private_daemon.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "clients/cli/base/failure.h"
#include "clients/cli/link/socket.h"

namespace koine::cli {
namespace {

/// How long a daemon gets for its exit hooks when the command is cut short.
constexpr std::chrono::seconds last_words{5};

void export_variables(const std::vector<std::string>& entries) {
  for (const std::string& entry : entries) {
    const auto equals = entry.find('=');
    if (equals != std::string::npos) setenv(entry.substr(0, equals).c_str(), &entry[equals + 1], 1);
  }
}

pid_t spawn(std::vector<std::string> words, const Invocation& invocation) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (invocation.options.json) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  if (!shares_input(invocation)) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t process = 0;
  const int problem = posix_spawn(&process, argv.front(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) throw Unreachable(with_cause("cannot start " + words.front(), problem));
  return process;
}

}  // namespace

PrivateDaemon::PrivateDaemon(const Invocation& invocation) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) {
    throw Unreachable(with_cause("cannot make a socket for a private daemon", errno));
  }
  socket_.emplace(Descriptor::adopt(ends[0]));
  const auto theirs = Descriptor::adopt(ends[1]);
  fcntl(socket_->get(), F_SETFD, FD_CLOEXEC);

  std::vector<std::string> words{invocation.prefix + "/bin/koined", "--private-fd", std::to_string(theirs.get())};
  words.insert(words.end(), invocation.options.daemon_flags.begin(), invocation.options.daemon_flags.end());
  export_variables(invocation.options.environment);
  process_ = spawn(std::move(words), invocation);
}

PrivateDaemon::~PrivateDaemon() {
  if (ending_) return;
  kill(process_, SIGTERM);
  try {
    await_end(Clock::now() + last_words);
  } catch (const Failure&) {
    kill(process_, SIGKILL);
    while (!reap(0)) {
    }
  }
}

std::unique_ptr<Stream> PrivateDaemon::connect() const {
  return std::make_unique<SocketStream>(Descriptor::adopt(fcntl(socket_->get(), F_DUPFD_CLOEXEC, 0)));
}

PrivateDaemon::Ending PrivateDaemon::finish(Deadline deadline) {
  shutdown(socket_->get(), SHUT_WR);
  return await_end(deadline);
}

PrivateDaemon::Ending PrivateDaemon::await_end(Deadline deadline) {
  while (!ending_ && !reap(WNOHANG)) doze(-1, 0, deadline);
  return *ending_;
}

bool PrivateDaemon::reap(int flags) {
  int outcome = 0;
  if (waitpid(process_, &outcome, flags) != process_) return false;
  const int signal = WIFSIGNALED(outcome) ? WTERMSIG(outcome) : 0;
  ending_ = Ending{.status = signal == 0 ? WEXITSTATUS(outcome) : exit_status::signal_base + signal, .signal = signal};
  return true;
}

}  // namespace koine::cli
