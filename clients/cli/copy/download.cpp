#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "clients/cli/base/replacement.h"
#include "clients/cli/copy/transfer.h"
#include "clients/cli/rpc/pipeline.h"
#include "clients/cli/rpc/remote_error.h"

namespace koine::cli {
namespace {

namespace fs = std::filesystem;

constexpr mode_t plain_file_mode = 0666;

/// A sandbox's listing is whatever its guest wants it to be.
bool is_one_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of(std::string_view("/\0", 2)) == name.npos;
}

/// For a link that lies `depth` folders down. A step up after a name could start from wherever another link leads.
bool stays_inside(std::string_view destination, std::size_t depth) {
  auto steps = split(destination, "/");
  std::erase(steps, ".");
  const auto first_name = std::ranges::find_if(steps, [](std::string_view step) { return step != ".."; });
  return !destination.starts_with('/') && static_cast<std::size_t>(first_name - steps.begin()) <= depth &&
         std::all_of(first_name, steps.end(), is_one_name);
}

void check_written(const std::string& path, const std::error_code& problem) {
  if (problem) throw Failure(exit_status::error, "cannot write " + path + ": " + problem.message());
}

void make_folders(const std::string& path) {
  std::error_code problem;
  if (!path.empty()) fs::create_directories(path, problem);
  check_written(path, problem);
}

/// One that is there keeps its mode. A new one stays open to its owner, who has yet to fill it.
void make_folder(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), (mode & permission_bits) | S_IRWXU) != 0) make_folders(path);
}

std::string without_last_slashes(const std::string& path) { return path.substr(0, path.find_last_not_of('/') + 1); }

class Download {
 public:
  explicit Download(Transfer& transfer) : transfer_(transfer), reads_(transfer.client, transfer.deadline) {}

  /// Links that the user names are followed, on both sides.
  void fetch_named(const std::string& source, const std::string& target) {
    std::error_code unknown;
    const fs::file_status existing = fs::status(target, unknown);
    // A file that the shell has opened as standard output may hold what others have written there.
    if (target == "-" || fs::equivalent(target, "/dev/stdout", unknown)) return pour(source, "-");
    if (fs::is_other(existing)) return pour(source, target);
    const std::optional<Json> rows = list_if_folder(source);
    make_folders(fs::path(without_last_slashes(target)).parent_path());
    if (rows) {
      if (!fs::is_directory(existing)) make_folder(target, mode_of(without_last_slashes(source), permission_bits));
      fetch_rows(*rows, source, target, 0);
    } else {
      fetch_file(source, fs::exists(existing) ? fs::canonical(target).string() : target,
                 mode_of(source, plain_file_mode));
    }
    reads_.drain();
  }

 private:
  using Sink = std::function<void(std::string_view bytes)>;

  Json list(const std::string& folder) {
    return transfer_.client.request("file.list", transfer_.at(folder, {{"details", true}}), transfer_.deadline);
  }

  std::optional<Json> list_if_folder(const std::string& path) {
    try {
      return list(path);
    } catch (const RemoteError& error) {
      if (error.detail("errno") != "ENOTDIR") throw;
      return std::nullopt;
    }
  }

  /// Only its folder's listing has that, and a file can be in reach where its folder is not.
  mode_t mode_of(const std::string& file, mode_t otherwise) {
    try {
      for (const Json& row : list(file.substr(0, file.rfind('/') + 1) + '.')) {
        if (row.at("kind") != "link" && bytes_in(row.at("name")) == base_name(file)) return row.at("mode");
      }
    } catch (const RemoteError&) {
      return otherwise;
    }
    return otherwise;
  }

  void fetch_rows(const Json& rows, const std::string& source, const std::string& target, std::size_t depth) {
    for (const Json& row : rows) {
      const std::string name = bytes_in(row.at("name"));
      if (!is_one_name(name))
        throw Failure(exit_status::error, "the listing of " + source + " has a name that no file can have");
      const std::string from = under(source, name);
      const std::string to = under(target, name);
      const Json& kind = row.at("kind");
      if (kind == "file") {
        fetch_file(from, to, row.at("mode"));
      } else if (kind == "folder") {
        fetch_folder(from, to, row.at("mode"), depth + 1);
      } else if (kind == "link") {
        make_link(from, to, bytes_in(row.at("target")), depth);
      } else {
        transfer_.leave_out(from + " is left out: it is no file, folder or link");
      }
    }
  }

  void fetch_folder(const std::string& source, const std::string& target, mode_t mode, std::size_t depth) {
    std::error_code unknown;
    if (fs::is_symlink(target, unknown)) return transfer_.leave_out(source + " is left out: " + target + " is a link");
    make_folder(target, mode);
    fetch_rows(list(source), source, target, depth);
  }

  void make_link(const std::string& source, const std::string& target, const std::string& destination,
                 std::size_t depth) {
    if (!stays_inside(destination, depth)) {
      return transfer_.leave_out(source + " is left out: it is a link that may lead out of the copied folder");
    }
    unlink(target.c_str());
    std::error_code problem;
    fs::create_symlink(destination, target, problem);
    check_written(target, problem);
  }

  [[nodiscard]] Json part_of(const std::string& source, std::size_t offset) const {
    return transfer_.at(source, {{"offset", offset}, {"length", part_size}});
  }

  /// The first parts of several files are under way together, and most files have no other.
  void fetch_file(const std::string& source, const std::string& target, mode_t mode) {
    reads_.add("file.read", part_of(source, 0), [=, this](const Json& first) {
      const Replacement file(target);
      read_on(source, first, [&](std::string_view bytes) { file.append(bytes); });
      file.set_mode(mode & permission_bits & ~umask_);
      file.complete();
    });
  }

  /// Into standard output, a pipe or a device, which must not be replaced.
  void pour(const std::string& source, const std::string& target) {
    const Json first = transfer_.client.request("file.read", part_of(source, 0), transfer_.deadline);
    const auto stream = Descriptor::adopt(target == "-" ? dup(STDOUT_FILENO) : open(target.c_str(), O_WRONLY));
    if (!stream.is_open()) throw Failure(exit_status::error, with_cause("cannot write " + target, errno));
    read_on(source, first, [&](std::string_view bytes) { write_text(stream.get(), bytes); });
  }

  /// The first short part is the last, whatever the file has become since.
  void read_on(const std::string& source, const Json& first, const Sink& sink) {
    bool has_ended = false;
    const auto take = [&](const Json& part) {
      if (has_ended) return;
      const std::string bytes = bytes_in(part);
      sink(bytes);
      has_ended = bytes.size() < part_size;
    };
    take(first);
    Pipeline parts(transfer_.client, transfer_.deadline);
    std::size_t offset = 0;
    while (!has_ended) parts.add("file.read", part_of(source, offset += part_size), take);
    parts.drain();
  }

  Transfer& transfer_;
  Pipeline reads_;
  const mode_t umask_ = own_umask();
};

}  // namespace

void download(Transfer& transfer, const std::vector<std::string>& sources, const std::string& target, bool into) {
  std::error_code unknown;
  into = target != "-" && (into || fs::is_directory(target, unknown));
  Download download(transfer);
  for (const std::string& source : sources)
    download.fetch_named(source, into ? place_in_folder(target, source) : target);
}

}  // namespace koine::cli
