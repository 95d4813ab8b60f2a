#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/access/admission.h"
#include "daemon/process/settings.h"

namespace koine {

/// The most that a client may send before it has shown a token.
constexpr std::size_t longest_greeting = 4096;

/// The tokens that let a network client in. It keeps only their digests. Fixed once serving starts, so thread-safe.
class Tokens {
 public:
  /// Reads the token files; `inherited` stands in where there is no main one. Throws Error.
  Tokens(const NetworkSettings& settings, const std::string& inherited);

  /// With no main token yet, uses the one beside the default socket, which it makes if need be.
  void ensure_main_token();

  /// Takes the same time whichever token fits, if any.
  [[nodiscard]] std::optional<Admission> admit(std::string_view token) const;

  /// Throws `Fault::denied` unless `token` is the one with which a connection was let in, or none is needed.
  void confirm(std::string_view token, const Admission& admitted) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  struct Known {
    Digest digest;
    const TokenScope* scope;
  };

  static Digest digest_of(std::string_view token);
  void add(std::string_view text, const std::string& source, const TokenScope* scope);

  std::vector<Known> known_;
  bool has_main_ = false;
};

}  // namespace koine
