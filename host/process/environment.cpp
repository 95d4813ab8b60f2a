// The C library frees and shifts `environ` while other threads walk it, and each runtime has only its own lock.
// These definitions come before its own, for every library that the program loads, and need no care from readers.
#include "host/process/environment.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace koine {
namespace {

using Clock = std::chrono::steady_clock;

/// A reader may look at one place of the array twice, so every change makes a new array. An old one is freed only
/// when both of these have passed, and a writer that is quicker than that waits. Entries are never freed.
constexpr std::size_t most_kept_bytes = std::size_t{32} << 20U;
constexpr std::chrono::seconds shortest_keeping{1};

class Environment {
 public:
  static Environment& instance() {
    static auto* const only = new Environment;
    return *only;
  }

  void set(std::string_view name, std::string_view value, bool overwrite) {
    const std::lock_guard lock(mutex_);
    Entries entries = current();
    const auto place = std::ranges::find_if(entries, [&](const char* entry) { return is_named(entry, name); });
    if (place != entries.end() && !overwrite) return;
    char* const entry = entry_for(name, value);
    if (place == entries.end()) {
      entries.push_back(entry);
    } else if (std::exchange(*place, entry) == entry) {
      return;
    }
    publish(std::move(entries));
  }

  void unset(std::string_view name) {
    const std::lock_guard lock(mutex_);
    Entries entries = current();
    if (std::erase_if(entries, [&](const char* entry) { return is_named(entry, name); }) > 0)
      publish(std::move(entries));
  }

  void change(std::span<const std::pair<std::string, std::optional<std::string>>> variables, bool from_nothing) {
    const std::lock_guard lock(mutex_);
    Entries entries = current();
    if (from_nothing) entries.clear();
    for (const auto& [name, value] : variables) {
      std::erase_if(entries, [&](const char* entry) { return is_named(entry, name); });
      if (value) entries.push_back(entry_for(name, *value));
    }
    most_entries_ = std::max(most_entries_, entries.size());
    publish(std::move(entries));
  }

 private:
  using Entries = std::vector<char*>;

  struct Version {
    Entries entries;
    Clock::time_point replaced{};
  };

  Environment() {
    const auto unlock = [] { instance().mutex_.unlock(); };
    pthread_atfork([] { instance().mutex_.lock(); }, unlock, unlock);
  }

  static bool is_named(std::string_view entry, std::string_view name) {
    return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
  }

  char* entry_for(std::string_view name, std::string_view value) {
    return const_cast<char*>(texts_.insert(std::string(name).append("=").append(value)).first->c_str());
  }

  Entries current() {
    Entries entries;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) entries.push_back(*entry);
    most_entries_ = std::max(most_entries_, entries.size() + 1);
    return entries;
  }

  void publish(Entries entries) {
    // The nulls are for readers such as libuv, which count in one array and then index whichever is current.
    entries.resize(most_entries_ + 1);
    if (!versions_.empty()) versions_.back().replaced = Clock::now();
    kept_bytes_ += entries.capacity() * sizeof(char*);
    std::atomic_ref(environ).store(versions_.emplace_back(std::move(entries)).entries.data());
    for (; kept_bytes_ > most_kept_bytes && versions_.size() > 1; versions_.pop_front()) {
      std::this_thread::sleep_until(versions_.front().replaced + shortest_keeping);
      kept_bytes_ -= versions_.front().entries.capacity() * sizeof(char*);
    }
  }

  std::mutex mutex_;
  std::set<std::string> texts_;
  std::deque<Version> versions_;
  std::size_t kept_bytes_ = 0;
  std::size_t most_entries_ = 0;
};

bool check_name(std::string_view name) {
  if (!name.empty() && name.find('=') == std::string_view::npos) return true;
  errno = EINVAL;
  return false;
}

}  // namespace

void change_environment(std::span<const std::pair<std::string, std::optional<std::string>>> variables,
                        bool from_nothing) {
  Environment::instance().change(variables, from_nothing);
}

}  // namespace koine

using koine::check_name;
using koine::Environment;

int setenv(const char* name, const char* value, int overwrite) noexcept {
  if (!check_name(name)) return -1;
  Environment::instance().set(name, value, overwrite != 0);
  return 0;
}

int unsetenv(const char* name) noexcept {
  if (!check_name(name)) return -1;
  Environment::instance().unset(name);
  return 0;
}

/// Copies the entry, since its owner may free it while another thread still reads it.
int putenv(char* entry) noexcept {
  const std::string_view text = entry;
  const std::size_t sign = text.find('=');
  if (sign == std::string_view::npos) return unsetenv(entry);
  Environment::instance().set(text.substr(0, sign), text.substr(sign + 1), true);
  return 0;
}

int clearenv() noexcept {
  koine::change_environment({}, true);
  return 0;
}
