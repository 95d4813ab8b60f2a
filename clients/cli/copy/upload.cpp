#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <random>

#include "clients/cli/base/file_reader.h"
#include "clients/cli/copy/transfer.h"
#include "clients/cli/rpc/pipeline.h"
#include "clients/cli/rpc/remote_error.h"

namespace koine::cli {
namespace {

class Upload {
 public:
  explicit Upload(Transfer& transfer) : transfer_(transfer), writes_(transfer.client, transfer.deadline) {}

  /// A read tells that without the cost of a listing.
  bool is_folder(const std::string& path) {
    try {
      transfer_.client.request("file.read", transfer_.at(path, {{"length", 0}}), transfer_.deadline);
      return false;
    } catch (const RemoteError& error) {
      return error.detail("errno") == "EISDIR";
    }
  }

  /// What the user names may also be a pipe or a device.
  void send_named(const std::string& source, const std::string& target) {
    struct stat facts{};
    const bool is_stream =
        source == "-" || (stat(source.c_str(), &facts) == 0 && !S_ISDIR(facts.st_mode) && !S_ISREG(facts.st_mode));
    is_stream ? send_file(source, target, nullptr) : send(source, target);
    writes_.drain();
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  /// Links are followed, as what they lead to may not be on the daemon's machine.
  void send(const std::string& source, const std::string& target) {
    struct stat facts{};
    if (stat(source.c_str(), &facts) != 0) return transfer_.leave_out(with_cause("cannot read " + source, errno));
    if (S_ISREG(facts.st_mode)) return send_file(source, target, facts.st_mode & permission_bits);
    if (!S_ISDIR(facts.st_mode)) return transfer_.leave_out(source + " is left out: it is no file or folder");
    const Identity identity{facts.st_dev, facts.st_ino};
    if (std::ranges::count(ancestors_, identity) != 0) {
      return transfer_.leave_out(source + " is left out: it leads back to a folder that holds it");
    }
    ancestors_.push_back(identity);
    send_folder(source, target);
    ancestors_.pop_back();
  }

  void send_folder(const std::string& source, const std::string& target) {
    std::error_code problem;
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(source, problem))
      names.push_back(entry.path().filename());
    if (problem) return transfer_.leave_out("cannot read " + source + ": " + problem.message());
    if (names.empty()) writes_.add("file.write", transfer_.at(under(target, ""), {{"data", ""}}));
    std::ranges::sort(names);
    for (const std::string& name : names) send(under(source, name), under(target, name));
  }

  void send_file(const std::string& source, const std::string& target, const Json& mode) {
    try {
      const FileReader file(source);
      std::string part = file.read_part(part_size);
      if (part.size() == part_size) return send_in_parts(file, std::move(part), target, mode);
      writes_.add("file.write", transfer_.at(target, {{"data", tagged_bytes(part)}, {"mode", mode}}));
    } catch (const UsageError& unreadable) {
      transfer_.leave_out(unreadable.what());
    }
  }

  /// The parts go to a draft beside the target, which takes its place once it is whole.
  void send_in_parts(const FileReader& file, std::string part, const std::string& target, const Json& mode) {
    std::random_device random;
    const std::string draft =
        target.substr(0, target.rfind('/') + 1) + ".koine-" + std::to_string(random()) + std::to_string(random());
    // Its owner must be able to add to it, and nobody to read it who may not read the file.
    const Json draft_mode = mode.is_null() ? mode : Json(mode.get<mode_t>() | S_IWUSR);
    try {
      for (std::size_t offset = 0;; offset += part_size, part = file.read_part(part_size)) {
        const bool is_last = part.size() < part_size;
        const Json params{{"data", tagged_bytes(part)}, {"offset", offset}, {"mode", is_last ? mode : draft_mode}};
        writes_.add("file.write", transfer_.at(draft, params));
        if (is_last) break;
      }
      writes_.drain();
      transfer_.client.request("file.move", transfer_.at(draft, {{"to", text_or_bytes(target)}}), transfer_.deadline);
    } catch (const Failure&) {
      discard(draft);
      throw;
    }
  }

  void discard(const std::string& draft) {
    try {
      transfer_.client.request("file.remove", transfer_.at(draft), Clock::now() + std::chrono::seconds(5));
    } catch (const Failure&) {
      // The failure that led here is the one to report.
      return;
    }
  }

  Transfer& transfer_;
  Pipeline writes_;
  std::vector<Identity> ancestors_;
};

}  // namespace

void upload(Transfer& transfer, const std::vector<std::string>& sources, const std::string& target, bool into) {
  Upload upload(transfer);
  into = into || upload.is_folder(target);
  if (into && std::ranges::count(sources, "-") != 0) throw UsageError("standard input needs a file's name to go to");
  for (const std::string& source : sources) upload.send_named(source, into ? place_in_folder(target, source) : target);
}

}  // namespace koine::cli
