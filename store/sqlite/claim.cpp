#include "store/sqlite/claim.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "host/process/descriptors.h"
#include "store/encoding.h"

namespace koine::stored {
namespace {

// The header of any SQLite file: https://sqlite.org/fileformat.html
using Header = std::array<char, 100>;
constexpr std::string_view sqlite_magic = "SQLite format 3";
constexpr std::size_t journal_mode_at = 18;
constexpr char uses_log = 2;
constexpr std::size_t version_at = 60;
constexpr std::size_t application_id_at = 68;

std::int64_t number_in(const Header& header, std::size_t offset) {
  std::uint32_t number = 0;
  for (const char byte : std::span(header).subspan(offset, 4)) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

Error system_refusal() { return {Fault::invalid, std::strerror(errno)}; }

}  // namespace

void check_version(std::int64_t version) {
  if (version < 1) throw damage("it has no version");
  if (version <= format_version) return;
  throw Error(Fault::invalid, "it has the newer format version " + std::to_string(version) +
                                  ", and this koined reads up to version " + std::to_string(format_version));
}

Claim::Claim(const std::filesystem::path& file) {
  const bool is_new = !std::filesystem::exists(file);
  descriptor_ = open_own([&] { return open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR); });
  if (descriptor_ < 0) throw system_refusal();
  try {
    judge(std::filesystem::canonical(file), is_new);
  } catch (...) {
    close_own(descriptor_);
    throw;
  }
}

Claim::~Claim() { close_own(descriptor_); }

void Claim::judge(const std::filesystem::path& file, bool is_new) {
  if (!std::filesystem::is_regular_file(file)) throw Error(Fault::invalid, "it is not a regular file");
  // SQLite's own kind of lock would go as soon as a script had opened and closed the file. This kind excludes that too.
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (fcntl(descriptor_, F_OFD_SETLK, &whole) != 0) {
    throw errno == EAGAIN ? Error(Fault::invalid, "it is in use by another process") : system_refusal();
  }

  Header header{};
  const ssize_t size = pread(descriptor_, header.data(), header.size(), 0);
  if (size < 0) throw system_refusal();
  const std::filesystem::path log = file.native() + "-wal";
  has_log_ = std::filesystem::exists(log);
  if (size == 0 && has_log_ && !is_new) throw damage("it is empty, though it has a write-ahead log");
  if (size != 0) {
    if (!std::string_view(header.data(), header.size()).starts_with(sqlite_magic)) {
      throw Error(Fault::invalid, "it is not a Koine state file, or its header is damaged: it is no SQLite database");
    }
    if (size < std::ssize(header)) throw damage("its header is cut short");
    if (number_in(header, application_id_at) != application_id) {
      throw Error(Fault::invalid, "it is not a Koine state file: it is another program's SQLite database");
    }
    check_version(number_in(header, version_at));
  }
  // A backup or a new file has no log, so one that is there belonged to the file that it replaced.
  if (has_log_ && header[journal_mode_at] != uses_log) has_log_ = !std::filesystem::remove(log);
}

}  // namespace koine::stored
