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
    is_stream ? send_file(source, target, nullptr, false) : send(source, target, true);
    writes_.drain();
  }

 private:
  using Identity = std::pair<dev_t, ino_t>;

  /// Links are followed, as what they lead to may not be on the daemon's machine.
  void send(const std::string& source, const std::string& target, bool may_exist) {
    struct stat facts{};
    if (stat(source.c_str(), &facts) != 0) return transfer_.leave_out(with_cause("cannot read " + source, errno));
    // An earlier copy of a read-only file would refuse a write.
    const bool renames = may_exist && (facts.st_mode & S_IWUSR) == 0;
    if (S_ISREG(facts.st_mode)) return send_file(source, target, facts.st_mode & permission_bits, renames);
    if (!S_ISDIR(facts.st_mode)) return transfer_.leave_out(source + " is left out: it is no file or folder");
    const Identity identity{facts.st_dev, facts.st_ino};
    if (std::ranges::count(ancestors_, identity) != 0) {
      return transfer_.leave_out(source + " is left out: it leads back to a folder that holds it");
    }
    ancestors_.push_back(identity);
    send_folder(source, target, facts.st_mode & permission_bits, may_exist && is_folder(target));
    ancestors_.pop_back();
  }

  /// One that is there keeps its mode. A new one stays open to its owner, who has yet to fill it.
  void send_folder(const std::string& source, const std::string& target, mode_t mode, bool exists) {
    std::error_code problem;
    std::vector<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(source, problem))
      names.push_back(entry.path().filename());
    if (problem) return transfer_.leave_out("cannot read " + source + ": " + problem.message());
    if (!exists) writes_.add("file.write", transfer_.at(under(target, ""), {{"data", ""}, {"mode", mode | S_IRWXU}}));
    std::ranges::sort(names);
    for (const std::string& name : names) send(under(source, name), under(target, name), exists);
  }

  void send_file(const std::string& source, const std::string& target, const Json& mode, bool renames) {
    try {
      const FileReader file(source);
      std::string part = file.read_part(part_size);
      if (renames || part.size() == part_size) return send_in_parts(file, std::move(part), target, mode, renames);
      writes_.add("file.write", transfer_.at(target, {{"data", tagged_bytes(part)}, {"mode", mode}}));
    } catch (const UsageError& unreadable) {
      transfer_.leave_out(unreadable.what());
    }
  }

  /// The parts go to a draft beside the target, which takes its place once it is whole.
  void send_in_parts(const FileReader& file, std::string part, const std::string& target, const Json& mode,
                     bool renames) {
    std::random_device random;
    const std::string draft =
        target.substr(0, target.rfind('/') + 1) + ".koine-" + std::to_string(random()) + std::to_string(random());
    try {
      for (std::size_t offset = 0;; offset += part_size, part = file.read_part(part_size)) {
        const Json params{{"data", tagged_bytes(part)}, {"offset", offset}, {"mode", S_IRUSR | S_IWUSR}};
        writes_.add("file.write", transfer_.at(draft, params));
        if (part.size() < part_size) break;
      }
      if (renames) writes_.add("file.write", transfer_.at(draft, {{"data", ""}, {"offset", 0}, {"mode", mode}}));
      writes_.drain();
      const Json params{{"to", text_or_bytes(target)}, {"as_write", !renames}, {"mode", renames ? Json() : mode}};
      transfer_.client.request("file.move", transfer_.at(draft, params), transfer_.deadline);
    } catch (const Failure& failure) {
      discard(draft);
      std::string problem = failure.what();
      const std::size_t named = problem.find(base_name(draft));
      if (named == std::string::npos) throw;
      throw Failure(exit_status::error, problem.replace(named, base_name(draft).size(), base_name(target)));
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
