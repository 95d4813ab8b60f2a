// The program's own definition of pthread_create comes before the C library's, for every library that it loads.
#include "worker/template/thread_census.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>
#include <list>
#include <mutex>
#include <set>
#include <span>
#include <thread>

#include "kobject/error.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

struct StartedThread {
  const link_map* library;
  void* (*routine)(void*);
  void* argument;
  /// Zero until it runs.
  std::atomic<pid_t> id = 0;
};

struct Census {
  std::mutex mutex;
  std::list<StartedThread> threads;
  std::set<const link_map*> trusted;
};

std::atomic<bool> is_over = false;

Census& census() {
  static auto* const instance = new Census;
  return *instance;
}

const link_map* library_of(const void* address) {
  Dl_info symbol{};
  link_map* library = nullptr;
  return dladdr1(address, &symbol, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) != 0 ? library : nullptr;
}

/// The first on this stack that is neither the program nor the C++ library, whose std::thread serves them all.
const link_map* calling_library() {
  std::array<void*, 8> frames{};
  for (const void* frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    const link_map* const library = library_of(frame);
    if (library == nullptr || library->l_name[0] == '\0') continue;
    if (std::string_view(library->l_name).find("/libstdc++") == std::string_view::npos) return library;
  }
  return nullptr;
}

/// The names of all that it imports and exports.
std::string_view symbol_names(const link_map& library) {
  ElfW(Addr) start = 0;
  std::size_t size = 0;
  for (const auto* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB) start = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
  }
  return {reinterpret_cast<const char*>(start < library.l_addr ? start + library.l_addr : start), size};
}

/// An engine has `Engine::fork` for that.
bool handles_forks(const link_map& library) {
  return std::ranges::any_of(std::array{"__register_atfork", "pthread_atfork", "koine_plugin"},
                             [&](const char* name) { return symbol_names(library).find(name) != std::string::npos; });
}

const link_map* library_with_lost_thread() {
  const std::lock_guard lock(census().mutex);
  for (const StartedThread& thread : census().threads) {
    if (thread.library == nullptr || census().trusted.contains(thread.library)) continue;
    const bool runs = thread.id == 0 || syscall(SYS_tgkill, getpid(), thread.id.load(), 0) == 0;
    if (runs && !handles_forks(*thread.library)) return thread.library;
  }
  return nullptr;
}

StartedThread& note_thread(void* (*routine)(void*), void* argument) {
  const link_map* const library = calling_library();
  const std::lock_guard lock(census().mutex);
  return census().threads.emplace_back(library, routine, argument);
}

void* run_noted_thread(void* noted) {
  auto& thread = *static_cast<StartedThread*>(noted);
  thread.id = gettid();
  return thread.routine(thread.argument);
}

}  // namespace

void trust_threads_so_far() {
  const std::lock_guard lock(census().mutex);
  for (const StartedThread& thread : census().threads) census().trusted.insert(thread.library);
}

void refuse_threads_lost_at_fork() {
  is_over = true;
  // One that has done its work may need a moment to end.
  for (int tries = 100; tries > 0 && library_with_lost_thread() != nullptr; --tries) std::this_thread::sleep_for(5ms);
  if (const link_map* library = library_with_lost_thread()) {
    throw Error(Fault::invalid, std::filesystem::path(library->l_name).filename().string() +
                                    " has started a thread, which a fork would lose");
  }
}

}  // namespace koine

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                   void* argument) noexcept {
  static const auto next = reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  // A library may fork while it loads, and its child would find the census locked.
  static const pid_t counted_process = getpid();
  if (koine::is_over || getpid() != counted_process) return next(thread, attributes, routine, argument);
  koine::StartedThread& noted = koine::note_thread(routine, argument);
  const int failure = next(thread, attributes, koine::run_noted_thread, &noted);
  if (failure != 0) noted.id = -1;
  return failure;
}
