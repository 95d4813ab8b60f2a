#include "worker/control/process_facts.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>

#include "worker/control/descriptor.h"

namespace koine::control {

std::string read_process_file(int pid, std::string_view file) {
  const std::string path = ("/proc/" + std::to_string(pid) + '/').append(file);
  const Descriptor opened(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> part{};
  for (ssize_t size = 0; (size = read(opened.get(), part.data(), part.size())) > 0;) {
    text.append(part.data(), static_cast<std::size_t>(size));
  }
  return text;
}

std::int64_t process_bytes(int pid, std::string_view file, std::initializer_list<std::string_view> names) {
  const std::string text = read_process_file(pid, file);
  std::int64_t kibibytes = 0;
  for (const std::string_view name : names) {
    const std::string start = std::string("\n").append(name).append(":");
    if (const auto found = text.find(start); found != std::string::npos) {
      kibibytes += std::strtoll(text.c_str() + found + start.size(), nullptr, 10);
    }
  }
  return kibibytes * 1024;
}

std::vector<Mapping> list_mappings(int pid) {
  std::vector<Mapping> mappings;
  std::istringstream lines(read_process_file(pid, "maps"));
  std::string rights;
  std::uint64_t offset = 0;
  char separator = 0;
  for (Mapping next; lines >> std::hex >> next.start >> separator >> next.end >> rights >> offset >> next.major >>
                     separator >> next.minor >> std::dec >> next.inode;) {
    next.is_readable = rights.starts_with('r');
    next.is_private = rights.ends_with('p');
    std::getline(lines, next.name);
    next.name.erase(0, next.name.find_first_not_of(' '));
    mappings.push_back(next);
  }
  return mappings;
}

std::vector<ListedProcess> list_processes(const std::string& folder) {
  std::vector<ListedProcess> listed;
  DIR* const entries = opendir(folder.c_str());
  if (entries == nullptr) return listed;
  while (const dirent* entry = readdir(entries)) {
    const auto pid = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    if (pid > 0) listed.push_back({.pid = pid, .inode = entry->d_ino});
  }
  closedir(entries);
  return listed;
}

}  // namespace koine::control
