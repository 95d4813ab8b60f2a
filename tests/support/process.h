#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace koine::test {

/// Long, because tests share their machine: it bounds a hang and measures nothing.
constexpr std::chrono::seconds patience{60};

/// The build folder and the checkout, found from the running test program.
std::filesystem::path build_folder();
inline bool lacks_php() { return !std::filesystem::exists(build_folder() / "lib/koine/engines/php/engine.so"); }
std::filesystem::path project_folder();

std::string read_file(const std::filesystem::path& path);
/// Makes the folders on the way.
void write_file(const std::filesystem::path& path, const std::string& text);

/// Asks again and again until `condition` holds. False if it never does.
bool eventually(const std::function<bool()>& condition);

/// Removed, with all that is in it, when this goes.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

struct Command {
  /// The program is looked for on PATH.
  std::vector<std::string> arguments;
  std::filesystem::path folder{};
  /// NAME=VALUE sets a variable, and NAME unsets one.
  std::vector<std::string> environment{};
  std::string input{};
};

/// A child whose output goes to files. It is killed when this goes, or when the test dies.
class Process {
 public:
  explicit Process(const Command& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  /// The exit status, or 128 plus the signal. Throws if it does not end.
  int wait();
  [[nodiscard]] std::string out() const { return read_file(files_ / "out"); }
  [[nodiscard]] std::string err() const { return read_file(files_ / "err"); }

 private:
  TemporaryFolder files_;
  pid_t pid_;
  std::optional<int> status_;
};

struct Finished {
  int status;
  std::string out;
  std::string err;
};

Finished run(const Command& command);

}  // namespace koine::test
