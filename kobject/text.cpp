#include "kobject/text.h"

#include <algorithm>

namespace koine {
namespace {

unsigned byte_at(std::string_view bytes, std::size_t at) { return static_cast<unsigned char>(bytes[at]); }

bool is_continuation(unsigned byte) { return (byte & 0xC0U) == 0x80; }

/// 0 for a byte that starts no sequence.
std::size_t sequence_length(unsigned lead) {
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  if (lead < 0xE0) return 2;
  return lead < 0xF0 ? 3 : 4;
}

/// The length of the well-formed sequence that starts `bytes`, or 0.
std::size_t valid_sequence(std::string_view bytes) {
  const unsigned lead = byte_at(bytes, 0);
  const std::size_t length = sequence_length(lead);
  if (length <= 1) return length;
  if (length > bytes.size()) return 0;
  for (std::size_t at = 1; at < length; ++at) {
    if (!is_continuation(byte_at(bytes, at))) return 0;
  }
  const unsigned second = byte_at(bytes, 1);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_scalar = (lead == 0xED && second >= 0xA0) || (lead == 0xF4 && second >= 0x90);
  return overlong || no_scalar ? 0 : length;
}

}  // namespace

bool has_lone_surrogate(std::string_view text) {
  for (auto at = text.find('\xED'); at != std::string_view::npos; at = text.find('\xED', at + 1)) {
    if (at + 1 < text.size() && byte_at(text, at + 1) >= 0xA0) return true;
  }
  return false;
}

std::string scrub_utf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  std::size_t copied = 0;
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t length = valid_sequence(bytes.substr(at));
    if (length == 0) {
      text.append(bytes.substr(copied, at - copied)).append("\xEF\xBF\xBD");
      copied = ++at;
    }
    at += length;
  }
  return text.append(bytes.substr(copied));
}

std::size_t unfinished_utf8_tail(std::string_view bytes) {
  for (std::size_t tail = 1; tail <= std::min<std::size_t>(3, bytes.size()); ++tail) {
    const unsigned byte = byte_at(bytes, bytes.size() - tail);
    if (!is_continuation(byte)) return sequence_length(byte) > tail ? tail : 0;
  }
  return 0;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

}  // namespace koine
