#pragma once

#include <string>
#include <vector>

#include "tests/support/client.h"
#include "tests/support/process.h"

namespace koine::test {

std::string koined_program();
std::string koine_program();

/// The built daemon, on a Unix socket in a folder of its own, which is also its working directory.
/// It runs with no toolchain activated.
class Daemon {
 public:
  explicit Daemon(const std::vector<std::string>& flags = {});

  /// Waits until the daemon listens. Throws, with its log, if it ends instead.
  Client connect();
  [[nodiscard]] const TemporaryFolder& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path socket_path() const { return folder_ / "koine.sock"; }
  [[nodiscard]] std::string address() const { return "unix:" + socket_path().string(); }
  [[nodiscard]] std::string log() const { return process_.err(); }
  Process& process() { return process_; }
  /// The names of its engines.
  std::vector<std::string> languages();

 private:
  TemporaryFolder folder_;
  Process process_;
};

/// Text that differs wherever JSON values do, 1 from 1.0 included.
inline std::string exactly(const Json& json) { return json.dump(); }
inline std::string exactly(const char* json_text) { return Json::parse(json_text).dump(); }

}  // namespace koine::test
