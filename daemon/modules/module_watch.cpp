#include "daemon/modules/module_watch.h"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "daemon/modules/modules.h"
#include "daemon/modules/own_files.h"
#include "host/process/descriptors.h"
#include "kobject/log.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

/// An editor saves in several steps, and a checkout changes many files.
constexpr std::chrono::milliseconds quiet_time{100};
/// A module that never stops writing in its folder must not put a reload off for ever.
constexpr std::chrono::seconds longest_gathering{1};

class ModuleWatch {
 public:
  explicit ModuleWatch(const std::vector<fs::path>& folders)
      : descriptor_(open_own([] { return inotify_init1(IN_CLOEXEC); })), roots_(folders) {
    if (descriptor_ < 0) throw Error(Fault::limit, std::string("--watch cannot start: ") + std::strerror(errno));
    add_roots();
    changed_.clear();
  }

  /// Waits for files to change, and then to rest.
  std::set<fs::path> next_changes() {
    while (changed_.empty()) read_events();
    const auto until = Clock::now() + longest_gathering;
    pollfd more{.fd = descriptor_, .events = POLLIN};
    while (Clock::now() < until && poll(&more, 1, quiet_time.count()) > 0) read_events();
    return std::exchange(changed_, {});
  }

 private:
  void add_roots() {
    for (const fs::path& root : roots_) add(root.lexically_normal(), true);
  }

  /// What is in a new folder counts as changed. Only a module's own folder may be a link, so that none leads in a ring.
  void add(const fs::path& folder, bool is_root) {
    const int watch =
        inotify_add_watch(descriptor_, folder.c_str(), IN_CLOSE_WRITE | IN_MOVE | IN_CREATE | IN_DELETE | IN_ONLYDIR);
    if (watch < 0) {
      if (errno != ENOENT) log(LogLevel::warn, "cannot watch " + folder.string() + ": " + std::strerror(errno));
      return;
    }
    folders_[watch] = folder;
    std::error_code gone;
    for (const auto& entry : fs::directory_iterator(folder, gone)) {
      if (is_kept_by_tools(entry.path().filename())) continue;
      if (entry.is_directory(gone) && (is_root || !entry.is_symlink(gone))) {
        add(entry.path(), false);
      } else {
        changed_.insert(entry.path());
      }
    }
  }

  void read_events() {
    alignas(inotify_event) std::array<char, 1U << 16U> bytes;
    const auto size = read(descriptor_, bytes.data(), bytes.size());
    for (const char* at = bytes.data(); at - bytes.data() < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(at);
      at += sizeof event + event.len;
      take(event);
    }
  }

  void take(const inotify_event& event) {
    if ((event.mask & IN_Q_OVERFLOW) != 0) return add_roots();
    if ((event.mask & IN_IGNORED) != 0) folders_.erase(event.wd);
    const auto folder = folders_.find(event.wd);
    if (folder == folders_.end() || event.len == 0 || is_kept_by_tools(event.name)) return;
    const fs::path path = folder->second / event.name;
    const bool has_come = (event.mask & (IN_CREATE | IN_MOVED_TO)) != 0;
    if (has_come && (event.mask & IN_ISDIR) != 0) add(path, false);
    changed_.insert(path);
  }

  const int descriptor_;
  const std::vector<fs::path> roots_;
  std::map<int, fs::path> folders_;
  std::set<fs::path> changed_;
};

}  // namespace

void watch_modules(const std::vector<fs::path>& folders, Modules& modules) {
  std::thread([watch = std::make_shared<ModuleWatch>(folders), &modules] {
    while (true) {
      try {
        modules.refresh_for(watch->next_changes());
      } catch (...) {
        log(LogLevel::error, "--watch: " + current_error().report());
      }
    }
  }).detach();
}

}  // namespace koine
