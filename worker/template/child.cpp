#include "worker/template/child.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <future>

#include "host/files/folder.h"
#include "host/process/environment.h"
#include "host/process/process.h"
#include "host/process/signal_guard.h"
#include "host/script_host.h"
#include "worker/control/letter.h"
#include "worker/control/packing.h"
#include "worker/control/process_facts.h"
#include "worker/keeper/fork_gate.h"
#include "worker/sandbox/sandbox.h"

namespace koine {
namespace {

void enter_folder(const std::filesystem::path& folder) {
  if (folder.empty() || chdir(folder.c_str()) == 0) return;
  const char* const cause = std::strerror(errno);
  throw Error(Fault::not_found, "cannot enter the folder " + folder.string() + ": " + cause);
}

/// The service's own descriptors have numbers far past any such limit, and so leave all of it to scripts.
void limit_open_files(std::int64_t most) {
  // The runtimes hold more than this anyway, and `poll` takes no more descriptors than the limit.
  constexpr rlim_t least = 8;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_max = std::min(descriptors.rlim_max, std::max(static_cast<rlim_t>(most), least));
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);
}

bool is_same_file(int first, int second) {
  struct stat one{};
  struct stat other{};
  return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

/// Once all that `open` asked for have started, and with the one that the link is yet to start.
int count_own_threads(ScriptHost& host) {
  const auto started = std::make_shared<std::promise<int>>();
  host.threads().script_threads().start([started] { started->set_value(gettid()); });
  const int last = started->get_future().get();
  const auto is_earlier = [last](const control::ListedProcess& thread) { return thread.pid != last; };
  return static_cast<int>(std::ranges::count_if(control::list_processes("/proc/self/task"), is_earlier)) + 1;
}

bool has_mail(int socket) {
  pollfd watched{.fd = socket, .events = POLLIN};
  return poll(&watched, 1, 0) != 0;
}

/// Does beforehand what it can of `meet_wishes` and `Service::serve`, whose first run in a process is by far the
/// slowest.
void practise(int socket, const ChildParts& parts, const WorkingSet& working_set) {
  working_set.fault_in([socket] { return has_mail(socket); });
  for (Engine* engine : parts.host.engines().all()) {
    if (has_mail(socket)) return;
    engine->adopt_process();
  }
  // A Guest makes one, and the first looks up the C++ library's functions for paths.
  const Folder folder;
  parts.service.prepare();
}

/// The keeper sees to the limits of memory and time.
Service::Terms meet_wishes(int socket, const ChildParts& parts) {
  const auto letter = control::receive_letter(socket, control::WaitInPlace());
  if (!letter) std::_Exit(EXIT_SUCCESS);
  auto wishes = control::unpack<ProcessWishes>(letter->bytes);
  if (parts.sandbox != nullptr) parts.sandbox->adapt(wishes);
  enter_folder(wishes.folder);
  change_environment(wishes.variables, wishes.replaces_environment);
  tzset();
  if (wishes.umask) umask(*wishes.umask);
  for (int standard = 0; const control::Descriptor& stream : letter->descriptors) {
    // A sandbox keeps its own /dev/null, whose mode no guest can change.
    if (parts.sandbox == nullptr || !is_same_file(stream.get(), standard)) dup2(stream.get(), standard);
    ++standard;
  }
  if (wishes.limits.processes && parts.sandbox == nullptr) submit_forks_to_gate();
  const auto when_connected = [most = wishes.limits.open_files] {
    if (most) limit_open_files(*most);
  };
  return {.socket = socket,
          .has_callers_output = wishes.has_callers_output,
          .is_watched = parts.sandbox != nullptr || wishes.limits.need_keeper(),
          .give_up = parts.give_up,
          .when_connected = when_connected};
}

}  // namespace

void live_as_child(control::Descriptor& socket, const ChildParts& parts, const WorkingSet* working_set) {
  prctl(PR_SET_NAME, "koine-worker");
  std::string_view("isolated").copy(parts.role.data(), parts.role.size());
  socket.make_own();
  guard_faults();
  parts.host.open();
  control::ChildReport news{.pid = getpid()};
  if (parts.sandbox != nullptr)
    news = {.pid = parts.sandbox->outer_pid(), .own_threads = count_own_threads(parts.host)};
  if (working_set != nullptr) practise(socket.get(), parts, *working_set);
  const Service::Terms terms = meet_wishes(socket.get(), parts);
  const auto adopt = [&] { std::ranges::for_each(parts.host.engines().all(), &Engine::adopt_process); };
  // Where no library can make it fail, and no limit counts from now, it is done while the client hears the news.
  const bool adopts_later = working_set != nullptr && !terms.is_watched;
  if (!adopts_later) adopt();
  control::send_letter(socket.release(), control::pack(news), {}, control::WaitInPlace());
  try {
    if (adopts_later) adopt();
    parts.service.serve(parts.host, terms);
  } catch (...) {
    write_fully(STDERR_FILENO, current_error().report() + '\n');
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace koine
