#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "kobject/value.h"

namespace koine {

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

struct WireLimits {
  /// Converting between decimal and binary cannot be interrupted, so its cost is bounded.
  std::size_t integer_digits = 1'000'000;
};

/// Set once, at start.
WireLimits& wire_limits();

// The readers give nothing where the text is malformed. Past `integer_digits`, both directions throw `Fault::limit`.

std::optional<Value> read_integer(std::string_view text);
std::string integer_text(const BigInteger& integer);

std::optional<Bytes> read_base64(std::string_view text);
void append_base64(std::string& out, std::string_view bytes);

/// RFC 3339 with any offset, and the signed six-digit years that `instant_text` writes.
std::optional<Instant> read_instant(std::string_view text);

}  // namespace koine
