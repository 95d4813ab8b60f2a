#include "worker/sandbox/sandbox.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "worker/control/letter.h"
#include "worker/control/packing.h"
#include "worker/keeper/keeper.h"
#include "worker/keeper/tracing.h"
#include "worker/sandbox/checks.h"
#include "worker/sandbox/inherited.h"
#include "worker/sandbox/landlock.h"
#include "worker/sandbox/namespaces.h"
#include "worker/sandbox/view.h"

namespace koine::sandbox {
namespace {

namespace fs = std::filesystem;

int start_gateway(const control::Descriptor& socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket.get(), control::gateway_socket);
  posix_spawn_file_actions_addclosefrom_np(&actions, control::gateway_socket + 1);
  std::array<char*, 3> words{const_cast<char*>("koine-worker"), const_cast<char*>("gateway")};
  pid_t pid = 0;
  errno = posix_spawn(&pid, "/proc/self/exe", &actions, nullptr, words.data(), environ);
  must(-errno, "start its gateway");
  posix_spawn_file_actions_destroy(&actions);
  return pid;
}

fs::path name_own_folder() {
  std::uint64_t name = 0;
  must(getrandom(&name, sizeof name, 0), "name its own folder");
  return fs::path(control::own_disk) / std::to_string(name >> 24U);
}

/// Of what it shares with the daemon and the other guests.
void take_last_place() {
  const auto score = must_open(open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC), "use /proc");
  constexpr std::string_view first_to_be_killed = "1000";
  must(write(score.get(), first_to_be_killed.data(), first_to_be_killed.size()), "use /proc");
  constexpr rlimit none{};
  constexpr rlimit few{.rlim_cur = 1024, .rlim_max = 1024};
  setrlimit(RLIMIT_CORE, &none);
  setrlimit(RLIMIT_RTPRIO, &none);
  setrlimit(RLIMIT_SIGPENDING, &few);
}

/// Only a folder that was given can be listed. Of a missing one, what exists of its path decides.
bool is_inside(fs::path folder) {
  std::error_code closed;
  while (!fs::exists(folder, closed) && folder.has_relative_path()) folder = folder.parent_path();
  return control::Descriptor(open(folder.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)).get() >= 0;
}

}  // namespace

Sandbox::Sandbox(control::SandboxPlan plan, const std::vector<std::string>& libraries)
    : plan_(std::move(plan)), software_(find_software(libraries)), filter_(plan_.network) {}

void Sandbox::enter(int keeper_socket, int socket) {
  const KeeperBirth birth;
  Attendants attendants;
  control::DescriptorPair gateway;
  if (plan_.network) {
    gateway = control::make_sockets();
    attendants.gateway = start_gateway(gateway.far);
  }
  attendants.init = start_process_namespace();
  control::DescriptorPair traced = control::make_sockets();
  if (const int child = must(_Fork(), "start its process"); child > 0) {
    must(trace_thread(child) ? 0 : -1, "use ptrace");
    must(write(traced.far.get(), "", 1), "start its process");
    KeeperBirth::become_keeper(child, keeper_socket, attendants);
  }
  traced.far = {};
  gateway.far = {};
  confine(socket, gateway.near.get(), traced.near.get());
  birth.go_on_as_child();
}

void Sandbox::confine(int socket, int gateway, int traced) {
  outer_pid_ = std::stoi(fs::read_symlink("/proc/self"));
  own_folder_ = name_own_folder();
  const InheritedDescriptors inherited;
  const auto self = must_open(open("/proc/self", O_PATH | O_CLOEXEC), "use /proc");
  take_last_place();
  enter_own_namespaces();
  if (plan_.network) route_all_to_loopback();
  const Layout layout = lay_out(plan_, software_.paths);
  enter_view(layout, own_folder_);
  // Without this byte the keeper has failed, and says why.
  if (char byte = 0; read(traced, &byte, 1) != 1) _exit(EXIT_FAILURE);
  become_guest_user(self);
  lock_to(layout, own_folder_, plan_.network);
  inherited.replace_all_but({socket, gateway});
  const control::Descriptor calls = filter_.apply();
  if (!plan_.network) return;
  // The gateway takes the descriptor itself, since a `sendmsg` would wait for it already.
  const std::string plan = control::pack(control::GatewayPlan{.guest = outer_pid_,
                                                              .calls = calls.get(),
                                                              .closed_ports = plan_.closed_ports,
                                                              .cluster_ports = plan_.cluster_ports});
  must(write(gateway, plan.data(), plan.size()), "reach its gateway");
  const auto answer = control::receive_letter(gateway, control::WaitInPlace());
  if (!answer || !answer->bytes.empty()) throw Error(Fault::invalid, answer ? answer->bytes : "the gateway has ended");
}

void Sandbox::adapt(ProcessWishes& wishes) const {
  if (!wishes.folder.empty() && !is_inside(wishes.folder)) {
    throw Error(Fault::denied, "the folder " + wishes.folder.string() + " is outside the sandbox");
  }
  const auto add = [&](const std::string& name, const std::string& value) {
    const auto is_named = [&](const auto& variable) { return variable.first == name; };
    if (std::ranges::none_of(wishes.variables, is_named)) wishes.variables.emplace_back(name, value);
  };
  add("HOME", own_folder_);
  add("TMPDIR", own_folder_);
  add("PATH", software_.program_folders);
  add("USER", "guest");
}

}  // namespace koine::sandbox
