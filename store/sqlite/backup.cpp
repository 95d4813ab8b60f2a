#include "store/sqlite/backup.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "host/process/descriptors.h"
#include "kobject/registry.h"
#include "store/edits.h"
#include "store/encoding.h"
#include "store/sqlite/state_file.h"

namespace koine {
namespace {

constexpr std::size_t backup_part_bytes = std::size_t{192} << 10U;

class Backup final : public KObject {
 public:
  /// Fills in the Xs that end `name`.
  explicit Backup(std::string& name)
      : KObject("koine", "backup", {}), descriptor_(open_own([&] { return mkostemp(name.data(), O_CLOEXEC); })) {
    if (descriptor_ < 0) throw Error(Fault::unavailable, std::strerror(errno));
  }
  ~Backup() override { close_own(descriptor_); }

  [[nodiscard]] Bytes read_part() const {
    std::string part(backup_part_bytes, '\0');
    const ssize_t size = read(descriptor_, part.data(), part.size());
    if (size < 0) throw Error(Fault::unavailable, std::string("cannot read the backup: ") + std::strerror(errno));
    part.resize(size);
    return {std::move(part)};
  }

 private:
  int descriptor_;
};

class Upload final : public KObject {
 public:
  Upload() : KObject("koine", "upload", {}) {
    std::string folder = std::filesystem::temp_directory_path() / "koine-restore-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw refusal(folder);
    file_ = std::filesystem::path(folder) / "state.db";
  }
  ~Upload() override {
    std::error_code gone_already;
    std::filesystem::remove_all(file_.parent_path(), gone_already);
  }

  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  void add(std::string_view part) const {
    std::ofstream stream(file_, std::ios::binary | std::ios::app);
    if (!(stream << part).flush()) throw refusal(file_);
  }

 private:
  static Error refusal(const std::string& place) {
    return {Fault::unavailable, "cannot keep the backup in " + place + ": " + std::strerror(errno)};
  }

  std::filesystem::path file_;
};

void fill_backup(stored::StateFile& file, Store& store) {
  stored::Snapshot snapshot = stored::take_snapshot(store.root(), store.transient());
  // A cluster's commits have stamps, and no numbers.
  if (store.is_shared()) snapshot.commit = 0;
  std::vector<stored::RecordEdit> records;
  for (const auto& [kind, named] : store.all_records()) {
    for (const auto& [name, data] : named)
      records.push_back({.kind = kind, .name = name, .data = stored::encode(data)});
  }
  file.drop_snapshots_from(0);
  file.add_to_snapshot(snapshot.commit, snapshot.edits, true);
  file.append(snapshot.commit, "", records);
}

}  // namespace

Ref make_backup(Store& store) {
  std::string name = std::filesystem::temp_directory_path() / "koine-backup-XXXXXX";
  try {
    auto backup = std::make_shared<Backup>(name);
    const std::unique_ptr<const char, int (*)(const char*)> unnamed_at_the_end(name.c_str(), &unlink);
    stored::StateFile file(name);
    fill_backup(file, store);
    return backup;
  } catch (const Error& error) {
    throw Error(Fault::unavailable, "cannot make the backup in " + name + ": " + error.what());
  }
}

std::optional<Bytes> read_backup(KObject& backup) {
  const auto* const ours = dynamic_cast<const Backup*>(&backup);
  return ours != nullptr ? std::optional(ours->read_part()) : std::nullopt;
}

Ref begin_upload() { return std::make_shared<Upload>(); }

bool add_to_upload(KObject& upload, std::string_view part) {
  const auto* const ours = dynamic_cast<const Upload*>(&upload);
  if (ours != nullptr) ours->add(part);
  return ours != nullptr;
}

Uploaded read_upload(KObject& upload, const Transient& transient) try {
  const std::filesystem::path& path = dynamic_cast<const Upload&>(upload).file();
  if (std::filesystem::is_empty(path)) throw Error(Fault::invalid, "it is empty");
  stored::StateFile file(path);
  const Registry aside;
  Node& root = static_cast<Node&>(*aside.root());
  file.replay(root, [](std::uint64_t, std::size_t) {});
  stored::drop_unstored(root, transient);
  return {.data = root.pass(Pass::copy), .records = file.read_records()};
} catch (const Error& error) {
  throw Error(Fault::invalid, std::string("cannot use the backup: ") + error.what());
}

}  // namespace koine
