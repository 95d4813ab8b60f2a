#include "daemon/access/tokens.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/stat.h>

#include <cstring>
#include <fstream>

#include "daemon/access/issued_tokens.h"
#include "daemon/process/socket_file.h"
#include "host/process/process.h"
#include "kobject/log.h"
#include "kobject/text.h"

namespace koine {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_token = 1024;

std::string read_token_file(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  std::string text(longest_greeting, '\0');
  stream.read(text.data(), std::ssize(text));
  if (!stream.is_open() || stream.bad()) {
    throw Error(Fault::invalid, "cannot read the token file " + path.string() + ": " + std::strerror(errno));
  }
  text.resize(static_cast<std::size_t>(stream.gcount()));
  if ((fs::status(path).permissions() & fs::perms::others_read) != fs::perms::none) {
    log(LogLevel::warn, "every user can read the token file " + path.string() + "; give it mode 0600");
  }
  return text;
}

/// It appears whole or not at all, so two daemons that start together end with the same token.
void make_token_file(const fs::path& path) {
  const std::string text = random_hex(32);
  std::string draft = path.string() + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) throw Error(Fault::invalid, "cannot make " + path.string() + ": " + std::strerror(errno));
  write_fully(file, text + '\n');
  close(file);
  std::error_code there_already;
  fs::create_hard_link(draft, path, there_already);
  fs::remove(draft);
}

}  // namespace

Tokens::Tokens(const NetworkSettings& settings, const std::string& inherited) {
  if (!settings.token_file.empty()) {
    add(read_token_file(settings.token_file), settings.token_file, nullptr);
  } else if (!inherited.empty()) {
    add(inherited, "KOINE_TOKEN", nullptr);
  }
  for (const TokenScope& scope : settings.scopes) add(read_token_file(scope.token_file), scope.token_file, &scope);
}

void Tokens::ensure_main_token() {
  if (has_main_) return;
  const fs::path path = fs::path(parse_address(default_address()).path).replace_filename("koine.token");
  prepare_folder_of(path);
  if (!fs::exists(fs::symlink_status(path))) make_token_file(path);
  struct stat found{};
  if (lstat(path.c_str(), &found) != 0 || found.st_uid != getuid() || (found.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    throw Error(Fault::invalid, path.string() + " is not a file of this user's alone; remove it or give --token-file");
  }
  add(read_token_file(path), path, nullptr);
  log(LogLevel::info, "network clients need the token in " + path.string());
}

const Digest& Tokens::main_digest() const {
  return std::ranges::find(known_, nullptr, [](const Known& known) { return known.admission.scope; })->digest;
}

void Tokens::add(std::string_view text, const std::string& source, const TokenScope* scope) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  constexpr std::string_view blank = " \t\r\n";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  const auto first = text.find_first_not_of(blank);
  if (first == std::string_view::npos) throw Error(Fault::invalid, source + " holds no token");
  const std::string_view token = text.substr(first, text.find_last_not_of(blank) + 1 - first);
  const auto is_control = [](unsigned char letter) { return std::iscntrl(letter) != 0; };
  if (token.size() > longest_token || std::ranges::any_of(token, is_control) || scrub_utf8(token) != token) {
    throw Error(Fault::invalid, source + " must hold only a token: one line of UTF-8, of at most 1024 bytes");
  }
  if (admit(token)) throw Error(Fault::invalid, "the token in " + source + " is the same as another");
  known_.push_back({.digest = digest_of(token),
                    .admission = scope != nullptr ? std::make_shared<Grant>(*scope, RateLimit::of(*scope))->admission()
                                                  : Admission()});
  has_main_ = has_main_ || scope == nullptr;
}

std::optional<Admission> Tokens::admit(std::string_view token) const {
  const Digest shown = digest_of(token);
  std::optional<Admission> admission;
  for (const Known& known : known_) {
    if (CRYPTO_memcmp(known.digest.data(), shown.data(), shown.size()) == 0) admission = known.admission;
  }
  return admission || issued_ == nullptr ? admission : issued_->admit(shown);
}

bool Tokens::may_be_new(std::string_view token) const {
  return issued_ != nullptr && issued_->may_come_from_others(token) && !admit(token);
}

void Tokens::confirm(std::string_view token, const Admission& admitted) const {
  if (known_.empty()) return;
  const auto shown = admit(token);
  if (shown && shown->scope == admitted.scope) return;
  throw Error(Fault::denied, "the token is wrong, or not the one that this connection came in with");
}

}  // namespace koine
