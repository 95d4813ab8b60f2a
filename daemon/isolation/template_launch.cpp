#include "daemon/isolation/template_launch.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "worker/control/messages.h"

namespace koine {
namespace {

namespace fs = std::filesystem;
using control::Descriptor;

constexpr int first_unused = control::template_socket + 1;

/// Off the numbers that it is to be given, so that giving one overwrites no other.
void move_aside(Descriptor& descriptor) {
  if (descriptor.get() >= first_unused) return;
  descriptor = Descriptor(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, first_unused));
}

std::vector<std::string> sandboxed_environment(const TemplateSettings& wanted) {
  std::vector<std::string> variables{"LANG=C.UTF-8", "PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/nonexistent"};
  // OpenBLAS would start a thread for each core, and numpy does not load where one is refused.
  if (wanted.limits.processes) variables.emplace_back("OMP_NUM_THREADS=1");
  return variables;
}

class SpawnRecipe {
 public:
  SpawnRecipe(int keeper, int socket, int output) {
    posix_spawn_file_actions_init(&actions_);
    posix_spawn_file_actions_addopen(&actions_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions_, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions_, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions_, keeper, control::keeper_socket);
    posix_spawn_file_actions_adddup2(&actions_, socket, control::template_socket);
    posix_spawn_file_actions_addclosefrom_np(&actions_, first_unused);

    sigset_t signals;
    posix_spawnattr_init(&attributes_);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    // Unlike sigfillset, this covers the C library's own signals, which posix_spawn would leave ignored.
    std::memset(&signals, 0xff, sizeof signals);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
  }
  SpawnRecipe(const SpawnRecipe&) = delete;
  SpawnRecipe& operator=(const SpawnRecipe&) = delete;
  ~SpawnRecipe() {
    posix_spawn_file_actions_destroy(&actions_);
    posix_spawnattr_destroy(&attributes_);
  }

  [[nodiscard]] pid_t spawn(const std::vector<std::string>& words, const std::vector<std::string>& environment) const {
    pid_t pid = 0;
    const int failure = posix_spawn(&pid, words.front().c_str(), &actions_, &attributes_, pointers_to(words).data(),
                                    pointers_to(environment).data());
    if (failure != 0) throw Error(Fault::invalid, "cannot start " + words.front() + ": " + std::strerror(failure));
    return pid;
  }

 private:
  static std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
    std::vector<char*> pointers(texts.size() + 1);
    std::ranges::transform(texts, pointers.begin(), [](const auto& text) { return const_cast<char*>(text.c_str()); });
    return pointers;
  }

  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

}  // namespace

fs::path find_worker_program() {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "libexec/koine-worker";
}

LaunchedTemplate launch_template(const fs::path& program, const std::string& name, const Settings& settings) {
  auto keeper = control::make_sockets();
  auto socket = control::make_sockets();
  auto output = control::make_pipe();
  for (control::DescriptorPair* pair : {&keeper, &socket, &output}) {
    pair->near.make_own();
    move_aside(pair->far);
  }
  const SpawnRecipe recipe(keeper.far.get(), socket.far.get(), output.far.get());
  const TemplateSettings& wanted = settings.templates.at(name);
  const pid_t pid = wanted.sandbox ? recipe.spawn({program, "sandboxed", name}, sandboxed_environment(wanted))
                                   : recipe.spawn({program, "template", name}, settings.surroundings.environment);
  return {.keeper_pid = pid,
          .keeper = std::move(keeper.near),
          .socket = std::move(socket.near),
          .output = std::move(output.near)};
}

}  // namespace koine
