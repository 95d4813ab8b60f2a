#include "worker/sandbox/inherited.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <fstream>

#include "worker/sandbox/checks.h"

namespace koine::sandbox {

InheritedDescriptors::InheritedDescriptors() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const bool is_file = entry.is_regular_file();
    open_.push_back({.number = std::stoi(entry.path().filename()),
                     .path = is_file ? std::filesystem::read_symlink(entry) : std::filesystem::path()});
  }
  // The listing had one itself.
  std::erase_if(open_, [](const Open& one) { return fcntl(one.number, F_GETFD) < 0; });
}

void InheritedDescriptors::replace_all_but(std::initializer_list<int> kept) const {
  const auto nothing = must_open(open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
  for (const auto& [number, path] : open_) {
    if (std::ranges::count(kept, number) > 0) continue;
    const control::Descriptor again(open(path.c_str(), fcntl(number, F_GETFL) | O_CLOEXEC, 0));
    if (again.get() >= 0) lseek(again.get(), lseek(number, 0, SEEK_CUR), SEEK_SET);
    const int flags = fcntl(number, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0;
    must(dup3(again.get() >= 0 ? again.get() : nothing.get(), number, flags), "replace a descriptor");
  }
}

void refuse_shared_mappings() {
  std::ifstream lines("/proc/self/smaps");
  std::string name;
  for (std::string line; std::getline(lines, line);) {
    if (std::isupper(line.front()) == 0) name = line.substr(std::min(line.find_first_of("/["), line.size()));
    // "sh" is set where the mapping may be written, now or after an mprotect. libuv drops its ring at a fork.
    if (line.starts_with("VmFlags:") && line.find(" sh ") != std::string::npos && name != "[io_uring]") {
      throw Error(Fault::invalid, "a preloaded library has mapped memory that all its sandboxes would share: " + name);
    }
  }
}

}  // namespace koine::sandbox
