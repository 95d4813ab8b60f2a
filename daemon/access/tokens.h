#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/access/admission.h"
#include "daemon/access/secrets.h"
#include "daemon/process/settings.h"

namespace koine {

class IssuedTokens;

/// The most that a client may send before it has shown a token.
constexpr std::size_t longest_greeting = 4096;

/// The tokens that let a network client in. It keeps only their digests. Fixed once serving starts, so thread-safe.
class Tokens {
 public:
  /// Reads the token files; `inherited` stands in where there is no main one. Throws Error.
  Tokens(const NetworkSettings& settings, const std::string& inherited);

  /// With no main token yet, uses the one beside the default socket, which it makes if need be.
  void ensure_main_token();

  /// Expects that there is a main token.
  [[nodiscard]] const Digest& main_digest() const;

  /// From now on, these let a client in too.
  void accept(IssuedTokens& issued) { issued_ = &issued; }

  /// The time that it takes tells nothing of any token.
  [[nodiscard]] std::optional<Admission> admit(std::string_view token) const;

  /// Whether it lets nobody in, but may once this node has applied more of the cluster's log.
  [[nodiscard]] bool may_be_new(std::string_view token) const;

  /// Throws `Fault::denied` unless `token` is the one with which a connection was let in, or none is needed.
  void confirm(std::string_view token, const Admission& admitted) const;

 private:
  struct Known {
    Digest digest;
    Admission admission;
  };

  void add(std::string_view text, const std::string& source, const TokenScope* scope);

  std::vector<Known> known_;
  IssuedTokens* issued_ = nullptr;
  bool has_main_ = false;
};

}  // namespace koine
