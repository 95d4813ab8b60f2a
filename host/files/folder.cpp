#include "host/files/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <random>

#include "kobject/activity_frame.h"
#include "kobject/copier.h"
#include "kobject/text.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

/// A stop is heard between pieces.
constexpr std::size_t file_piece = std::size_t{4} << 20U;

Fault fault_of_errno(int cause) {
  switch (cause) {
    case ENOENT:
      return Fault::not_found;
    case EACCES:
    case EPERM:
    case EROFS:
      return Fault::denied;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
    case EMFILE:
    case ENFILE:
      return Fault::limit;
    default:
      return Fault::invalid;
  }
}

/// What a client asked for, in its own words.
struct FileTask {
  [[nodiscard]] std::string refusal(std::string_view cause) const {
    return "cannot " + std::string(action) + " '" + scrub_utf8(path.substr(0, 1000)) + "': " + std::string(cause);
  }
  [[noreturn]] void fail(int cause = errno) const {
    const char* const name = strerrorname_np(cause);
    throw Error(ErrorDetail{
        .fault = fault_of_errno(cause), .message = refusal(std::strerror(cause)), .type = name != nullptr ? name : ""});
  }
  void check(const std::error_code& outcome) const {
    if (outcome) fail(outcome.value());
  }
  void need_regular(const struct stat& facts) const {
    if (S_ISDIR(facts.st_mode)) fail(EISDIR);
    if (!S_ISREG(facts.st_mode)) throw Error(Fault::invalid, refusal("it is not a regular file"));
  }

  std::string_view action;
  std::string_view path;
};

class RegularFile {
 public:
  RegularFile(const FileTask& task, const fs::path& path, int flags, mode_t mode = DEFFILEMODE) : task_(task) {
    // Merely to open a device or a FIFO has effects.
    if (stat(path.c_str(), &facts_) == 0) task.need_regular(facts_);
    number_ = open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode);
    if (number_ < 0) task.fail();
    if (fstat(number_, &facts_) == 0 && S_ISREG(facts_.st_mode)) return;
    close(number_);
    task.fail(EINVAL);
  }
  RegularFile(const RegularFile&) = delete;
  RegularFile& operator=(const RegularFile&) = delete;
  ~RegularFile() { close(number_); }

  /// As they were when it was opened.
  [[nodiscard]] const struct stat& facts() const { return facts_; }

  /// False at the end.
  bool read_more(std::string& data, off_t offset, std::size_t most) const {
    check_stop();
    const std::size_t had = data.size();
    data.resize(had + most);
    const ssize_t got = pread(number_, &data[had], most, offset);
    if (got < 0 && errno != EINTR) task_.fail();
    data.resize(had + std::max<ssize_t>(got, 0));
    return got != 0;
  }

  void write(std::string_view data, off_t offset) const {
    while (!data.empty()) {
      const ssize_t put = pwrite(number_, data.data(), data.size(), offset);
      if (put < 0 && errno == EINTR) continue;
      if (put < 0) task_.fail();
      data.remove_prefix(put);
      offset += put;
    }
  }

  /// The room is taken first, so that a full disk finds the old content whole.
  void resize(off_t size) const {
    if (const int cause = size == 0 ? 0 : posix_fallocate(number_, 0, size); cause != 0) {
      std::ignore = ftruncate(number_, facts_.st_size);
      task_.fail(cause);
    }
    if (ftruncate(number_, size) != 0) task_.fail();
  }

  void copy_from(const RegularFile& source) const {
    resize(source.facts_.st_size);
    std::string piece;
    for (off_t offset = 0; source.read_more(piece, offset, file_piece); piece.clear()) {
      write(piece, offset);
      offset += std::ssize(piece);
    }
  }

  void set_mode(std::optional<std::int64_t> mode) const {
    if (mode && fchmod(number_, static_cast<mode_t>(*mode)) != 0) task_.fail();
  }

  [[nodiscard]] bool take_owner_of(const struct stat& other) const {
    return (other.st_uid == facts_.st_uid && other.st_gid == facts_.st_gid) ||
           fchown(number_, other.st_uid, other.st_gid) == 0;
  }

 private:
  const FileTask& task_;
  int number_ = -1;
  struct stat facts_{};
};

/// Where a chain of links ends, also if nothing is there yet.
fs::path behind_links(const FileTask& task, fs::path path) {
  constexpr int most_links = 40;
  for (int followed = 0; followed < most_links; ++followed) {
    std::error_code is_no_link;
    const fs::path target = fs::read_symlink(path, is_no_link);
    if (is_no_link) return path;
    path = path.parent_path() / target;
  }
  task.fail(ELOOP);
}

fs::path draft_beside(const fs::path& path) {
  std::random_device entropy;
  return path.parent_path() / (".koine-" + std::to_string(entropy()) + std::to_string(entropy()));
}

/// Writes a file beside `path`, and renames it. False, with nothing changed, where `old` can only be written in place.
bool swap_in(const FileTask& task, const fs::path& path, std::string_view data, std::optional<std::int64_t> mode,
             const struct stat* old) {
  const fs::path draft = draft_beside(path);
  if (old != nullptr && !mode) mode = old->st_mode & ACCESSPERMS;
  try {
    const RegularFile file(task, draft, O_WRONLY | O_CREAT | O_EXCL, mode ? S_IRUSR | S_IWUSR : DEFFILEMODE);
    if (old != nullptr && !file.take_owner_of(*old)) task.fail(EPERM);
    file.write(data, 0);
    file.set_mode(mode);
    if (rename(draft.c_str(), path.c_str()) != 0) task.fail(errno == EBUSY ? EPERM : errno);
    return true;
  } catch (const Error& error) {
    unlink(draft.c_str());
    if (old == nullptr || error.fault() != Fault::denied) throw;
    return false;
  }
}

void replace_file(const FileTask& task, const fs::path& path, std::string_view data, std::optional<std::int64_t> mode) {
  if (access(path.c_str(), F_OK) != 0) return void(swap_in(task, behind_links(task, path), data, mode, nullptr));
  // A rename would not ask for the right to write it.
  const RegularFile old(task, path, O_WRONLY);
  if (old.facts().st_nlink == 1 && swap_in(task, behind_links(task, path), data, mode, &old.facts())) return;
  old.resize(std::ssize(data));
  old.write(data, 0);
  old.set_mode(mode);
}

/// Only a new file tells what the umask and its folder give.
std::int64_t usual_mode_at(const FileTask& task, const fs::path& path) {
  const fs::path sample = draft_beside(path);
  const RegularFile file(task, sample, O_WRONLY | O_CREAT | O_EXCL);
  unlink(sample.c_str());
  return file.facts().st_mode & ACCESSPERMS;
}

Value text_or_bytes(const std::string& name) { return scrub_utf8(name) == name ? Value(name) : Value(Bytes{name}); }

std::string_view kind_of_file(mode_t mode) {
  if (S_ISREG(mode)) return "file";
  if (S_ISDIR(mode)) return "folder";
  return S_ISLNK(mode) ? "link" : "other";
}

}  // namespace

Folder::Folder() {
  std::error_code is_removed;
  base_ = fs::current_path(is_removed);
}

Bytes Folder::read(const std::string& path, std::int64_t offset, std::optional<std::int64_t> length,
                   std::size_t most) const {
  const FileTask task{.action = "read", .path = path};
  const RegularFile file(task, base_ / path, O_RDONLY);
  const auto wanted = static_cast<std::size_t>(std::min(length.value_or(KObject::to_end), KObject::to_end - offset));
  // Only a guess: the file may grow, and those of /proc claim to be empty.
  const std::size_t expected = std::min<std::size_t>(wanted, std::max<off_t>(file.facts().st_size - offset, 0));
  Bytes found;
  std::string& data = found.data;
  for (bool goes_on = true; goes_on && data.size() < wanted && std::max(expected, data.size()) <= most;) {
    const std::size_t piece = data.size() < expected ? std::min(expected - data.size(), file_piece) : BUFSIZ;
    goes_on = file.read_more(data, offset + std::ssize(data), std::min(piece, wanted - data.size()));
  }
  if (std::max(expected, data.size()) <= most) return found;
  throw Error(Fault::limit, task.refusal("one result holds " + std::to_string(most) +
                                         " bytes of it at most, so read it in pieces, with offset and length"));
}

void Folder::write(const std::string& path, std::string_view data, std::optional<std::int64_t> offset,
                   std::optional<std::int64_t> mode) const {
  const FileTask task{.action = "write", .path = path};
  const fs::path whole = base_ / path;
  const bool is_folder = !whole.has_filename();
  if (is_folder && (!data.empty() || offset)) task.fail(EISDIR);
  if (offset > KObject::to_end - std::ssize(data)) task.fail(EFBIG);
  std::error_code outcome;
  if (whole.has_parent_path()) fs::create_directories(whole.parent_path(), outcome);
  task.check(outcome);
  if (is_folder) {
    if (mode && chmod(whole.c_str(), static_cast<mode_t>(*mode)) != 0) task.fail();
  } else if (offset) {
    const RegularFile file(task, whole, O_WRONLY | O_CREAT);
    file.write(data, *offset);
    file.set_mode(mode);
  } else {
    replace_file(task, whole, data, mode);
  }
}

void Folder::move(const std::string& path, const std::string& to) const {
  const std::string action = "move '" + scrub_utf8(path.substr(0, 1000)) + "' to";
  if (rename((base_ / path).c_str(), (base_ / to).c_str()) != 0) FileTask{.action = action, .path = to}.fail();
}

void Folder::install(const std::string& path, const std::string& to, std::optional<std::int64_t> mode) const {
  const FileTask reading{.action = "read", .path = path};
  const FileTask task{.action = "write", .path = to};
  const fs::path source = behind_links(reading, base_ / path);
  const fs::path target = behind_links(task, base_ / to);
  const RegularFile file(reading, source, O_RDONLY);
  std::optional<RegularFile> old;
  if (access(target.c_str(), F_OK) == 0) old.emplace(task, target, O_WRONLY);
  if (std::error_code is_absent; fs::equivalent(source, target, is_absent)) task.fail(EINVAL);
  if (!mode && !old) mode = usual_mode_at(task, target);
  if (!old || (old->facts().st_nlink == 1 && file.take_owner_of(old->facts()))) {
    file.set_mode(mode ? *mode : old->facts().st_mode & ACCESSPERMS);
    if (rename(source.c_str(), target.c_str()) == 0) return;
  }
  if (!old) old.emplace(task, target, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  old->copy_from(file);
  old->set_mode(mode);
  unlink(source.c_str());
}

bool Folder::remove(const std::string& path) const {
  std::error_code outcome;
  const bool was_there = fs::remove(base_ / path, outcome);
  FileTask{.action = "remove", .path = path}.check(outcome);
  return was_there;
}

Value Folder::list(const std::string& path, bool details) const {
  const FileTask task{.action = "list", .path = path};
  const fs::path whole = base_ / path;
  Copier budget(Pass::wire);
  std::vector<std::string> names;
  std::error_code outcome;
  for (fs::directory_iterator next(whole, outcome); !outcome && next != fs::directory_iterator();
       next.increment(outcome)) {
    budget.charge(names.emplace_back(next->path().filename()).size() + (4 * sizeof(Entry)));
  }
  task.check(outcome);
  std::ranges::sort(names);

  std::vector<Value> rows;
  for (const std::string& name : names) {
    check_stop();
    struct stat facts{};
    if (lstat((whole / name).c_str(), &facts) != 0) {
      if (errno == ENOENT) continue;
      task.fail();
    }
    std::vector<Entry> row{{"name", text_or_bytes(name)},
                           {"kind", kind_of_file(facts.st_mode)},
                           {"size", S_ISREG(facts.st_mode) ? facts.st_size : 0}};
    if (details) row.emplace_back("mode", facts.st_mode & ACCESSPERMS);
    if (details && S_ISLNK(facts.st_mode))
      row.emplace_back("target", text_or_bytes(fs::read_symlink(whole / name, outcome)));
    rows.push_back(Value::map(std::move(row)));
  }
  return Value::list(std::move(rows));
}

}  // namespace koine
