#pragma once

#include <doctest/doctest.h>

#include <string>

#include "tests/support/daemon.h"

namespace koine::test {

/// A user's shell in an empty folder, with `koine` on PATH and no daemon at the default address.
struct Shell {
  [[nodiscard]] Command command(const std::string& script) const {
    return {.arguments = {"bash", "-c", script},
            .folder = folder.path(),
            .environment = {"PATH=" + (build_folder() / "bin").string() + ":/usr/bin:/bin",
                            "XDG_RUNTIME_DIR=" + runtime_folder.string(), "XDG_STATE_HOME=" + folder.path().string(),
                            "PROJECT=" + project_folder().string(), "KOINE_ADDRESS", "KOINE_TOKEN", "NO_COLOR"}};
  }

  [[nodiscard]] Finished sh(const std::string& script) const { return run(command(script)); }

  /// The standard output of a script that must succeed.
  std::string output(const std::string& script) const {
    const Finished finished = sh(script);
    INFO(script, "\n", finished.err);
    CHECK(finished.status == 0);
    return finished.out;
  }

  /// The standard error of a script that must end with that status.
  std::string failure(int status, const std::string& script) const {
    const Finished finished = sh(script);
    INFO(script, "\n", finished.out, finished.err);
    CHECK(finished.status == status);
    return finished.err;
  }

  void save(const std::string& name, const std::string& text) const { write_file(folder / name, text); }

  TemporaryFolder folder;
  std::filesystem::path runtime_folder = folder.path();
};

/// The same, with a daemon at the default address.
struct ServedShell : Shell {
  explicit ServedShell(const std::vector<std::string>& flags = {}) : daemon(flags) {
    daemon.connect();
    runtime_folder = daemon.folder().path();
  }

  Daemon daemon;
};

/// For `CHECK(text == has("part"))`, which shows the text when it fails.
struct Part {
  std::string text;
  friend bool operator==(const std::string& whole, const Part& part) { return whole.find(part.text) != whole.npos; }
  friend std::ostream& operator<<(std::ostream& out, const Part& part) { return out << "text with " << part.text; }
};

inline Part has(std::string text) { return {std::move(text)}; }

inline bool prints(const Process& process, const std::string& text) {
  return eventually([&] { return process.out() == has(text); });
}

}  // namespace koine::test
