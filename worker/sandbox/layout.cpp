#include "worker/sandbox/layout.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

#include "worker/sandbox/checks.h"

namespace koine::sandbox {
namespace {

namespace fs = std::filesystem;
using Links = decltype(Layout::links);

/// A sandbox has its own.
bool is_reserved(const fs::path& path) {
  return path == "/dev" || std::ranges::any_of(std::array{"/proc", control::shared_memory_disk, control::own_disk},
                                               [&](const char* own) { return is_within(path, own); });
}

class Planner {
 public:
  explicit Planner(const control::SandboxPlan& plan) {
    std::error_code missing;
    for (const fs::path& folder : plan.untrusted) untrusted_.push_back(fs::canonical(folder, missing));
    std::erase(untrusted_, fs::path());
  }

  /// False where there is no such file.
  bool show(const fs::path& path, Access access) {
    Links links;
    const auto real = resolve("/", path, links);
    if (!real) return false;
    if (is_reserved(*real)) throw Error(Fault::invalid, "a sandbox cannot be given " + path.string());
    layout_.links.merge(links);
    if (*real != "/") {
      layout_.mounts[*real] = access;
      return true;
    }
    for (const fs::path& entry : fs::directory_iterator(*real)) {
      if (!is_reserved(entry) && entry != "/sys") show(entry, access);
    }
    return true;
  }

  void hide(const fs::path& path) {
    if (const auto real = find(path); real && access_to(*real) != Access::none) layout_.mounts[*real] = Access::none;
  }

  void make_if_in_reach(const fs::path& path) {
    const auto folder = find(path.parent_path());
    if (!folder || access_to(*folder) == Access::none) return;
    // It fails where the file exists, or where the daemon could not make it either.
    mknod((*folder / path.filename()).c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  }

  void seal(const fs::path& path) {
    if (const auto real = find(path); real && access_to(*real) == Access::write) layout_.mounts[*real] = Access::read;
  }

  Layout finish() && {
    Layout lean{.links = std::move(layout_.links)};
    for (const auto& [path, access] : layout_.mounts) {
      const auto* const outer = lean.around(path);
      if (outer != nullptr && outer->second == Access::read && access == Access::read) continue;
      // A mount point cannot be renamed, so no guest moves this away from where the next sandbox looks for it.
      if (outer != nullptr && outer->second == Access::write) {
        for (fs::path step = path.parent_path(); step != outer->first; step = step.parent_path()) {
          lean.mounts[step] = Access::write;
        }
      }
      lean.mounts[path] = access;
    }
    return lean;
  }

 private:
  [[nodiscard]] Access access_to(const fs::path& real) const {
    const auto* const outer = layout_.around(real / "member");
    return outer == nullptr ? Access::none : outer->second;
  }

  [[nodiscard]] std::optional<fs::path> find(const fs::path& path) const {
    Links ignored;
    return resolve("/", path, ignored);
  }

  std::optional<fs::path> resolve(fs::path reached, const fs::path& path, Links& links, int depth = 0) const {
    constexpr int deepest = 40;
    for (const fs::path& step : path) {
      if (step.empty() || step == ".") continue;
      reached = step == ".." ? reached.parent_path() : reached / step;
      std::error_code failure;
      const fs::path text = fs::read_symlink(reached, failure);
      if (failure == std::errc::invalid_argument) continue;
      if (failure || depth == deepest) return std::nullopt;
      const fs::path folder = reached.parent_path();
      if (std::ranges::any_of(untrusted_, [&](const fs::path& open) { return is_within(folder, open); })) {
        throw Error(Fault::invalid,
                    "the sandbox cannot trust the link " + reached.string() + ", which guests may write");
      }
      links[reached] = text;
      const auto target = resolve(folder, text, links, depth + 1);
      if (!target) return std::nullopt;
      reached = *target;
    }
    return reached;
  }

  control::SandboxPlan::Paths untrusted_;
  Layout layout_;
};

}  // namespace

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

const std::pair<const fs::path, Access>* Layout::around(const fs::path& path) const {
  for (fs::path folder = path.parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (const auto found = mounts.find(folder); found != mounts.end()) return &*found;
  }
  return nullptr;
}

Layout lay_out(const control::SandboxPlan& plan, const control::SandboxPlan::Paths& software) {
  Planner planner(plan);
  const auto show_all = [&](const control::SandboxPlan::Paths& paths, Access access) {
    for (const fs::path& path : paths) {
      if (!planner.show(path, access)) throw Error(Fault::invalid, "the sandbox cannot find " + path.string());
    }
  };
  for (const fs::path& path : software) planner.show(path, Access::read);
  show_all({"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}, Access::device);
  show_all(plan.read, Access::read);
  show_all(plan.write, Access::write);
  for (const fs::path& path : plan.sealed) planner.seal(path);
  for (const fs::path& path : plan.coming_secrets) planner.make_if_in_reach(path);
  for (const auto* secrets : {&plan.secrets, &plan.coming_secrets}) {
    for (const fs::path& path : *secrets) planner.hide(path);
  }
  Layout layout = std::move(planner).finish();
  layout.texts["/etc/hosts"] = "127.0.0.1 localhost\n::1 localhost\n";
  // A copy, since the file may have been replaced under a container's mount, which can then be mounted nowhere else.
  if (plan.network) std::getline(std::ifstream("/etc/resolv.conf"), layout.texts["/etc/resolv.conf"], '\0');
  std::erase_if(layout.texts, [&](const auto& text) {
    return layout.mounts.contains(text.first) || layout.links.contains(text.first) ||
           layout.around(text.first) != nullptr;
  });
  return layout;
}

}  // namespace koine::sandbox
