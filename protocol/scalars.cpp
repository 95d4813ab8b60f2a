#include "protocol/scalars.h"

#include <gmp.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cstring>
#include <ctime>

#include "kobject/error.h"

namespace koine {
namespace {

void check_digits(std::size_t digits) {
  if (digits > wire_limits().integer_digits) {
    throw Error::past_limit("number of digits in an integer", wire_limits().integer_digits, "max-integer-digits");
  }
}

struct GmpInteger {
  GmpInteger() { mpz_init(value); }
  GmpInteger(const GmpInteger&) = delete;
  GmpInteger& operator=(const GmpInteger&) = delete;
  ~GmpInteger() { mpz_clear(value); }
  mpz_t value{};
};

/// Reads fixed-width fields, and remembers whether all were there.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool skip(std::string_view any_of) {
    const bool found = !rest_.empty() && any_of.find(rest_.front()) != std::string_view::npos;
    if (found) rest_.remove_prefix(1);
    return found;
  }
  void expect(std::string_view any_of) { sound_ = skip(any_of) && sound_; }
  [[nodiscard]] bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }
  int digits(int count) {
    int number = 0;
    for (; count > 0 && at_digit(); --count, rest_.remove_prefix(1)) number = (number * 10) + (rest_.front() - '0');
    sound_ = sound_ && count == 0;
    return number;
  }
  int digits_after(std::string_view separator) {
    expect(separator);
    return digits(2);
  }
  /// 1, -1, or 0 where there is no sign.
  int sign() {
    if (skip("+")) return 1;
    return skip("-") ? -1 : 0;
  }
  [[nodiscard]] bool read_all() const { return sound_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool sound_ = true;
};

std::uint32_t read_fraction(Scanner& scan) {
  std::uint32_t nanoseconds = 0;
  std::uint32_t weight = 100'000'000;
  do {
    const auto digit = static_cast<std::uint32_t>(scan.digits(1));
    if (weight == 0 && digit != 0) throw Error(Fault::conversion, "an instant cannot be finer than a nanosecond");
    nanoseconds += digit * weight;
    weight /= 10;
  } while (scan.at_digit());
  return nanoseconds;
}

}  // namespace

WireLimits& wire_limits() {
  static WireLimits limits;
  return limits;
}

std::optional<Value> read_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || !std::ranges::all_of(text, is_digit)) return std::nullopt;
  check_digits(text.size());
  GmpInteger number;
  mpz_set_str(number.value, std::string(text).c_str(), 10);
  std::string magnitude(mpz_sizeinbase(number.value, 256), '\0');
  mpz_export(magnitude.data(), nullptr, -1, 1, 0, 0, number.value);
  return Value::integer(negative, std::move(magnitude));
}

std::string integer_text(const BigInteger& integer) {
  GmpInteger number;
  mpz_import(number.value, integer.magnitude.size(), -1, 1, 0, 0, integer.magnitude.data());
  if (integer.negative) mpz_neg(number.value, number.value);
  // GMP's count may be one too many.
  const std::size_t digits = mpz_sizeinbase(number.value, 10);
  check_digits(digits - 1);
  std::string text(digits + 2, '\0');
  mpz_get_str(text.data(), 10, number.value);
  text.resize(std::strlen(text.c_str()));
  return text;
}

std::optional<Bytes> read_base64(std::string_view text) {
  if (text.size() % 4 != 0) return std::nullopt;
  const std::size_t padding = text.size() - (text.find_last_not_of('=') + 1);
  // OpenSSL skips white space at either end, and reads a misplaced `=` as zero.
  if (padding > 2 || text.substr(0, text.size() - padding).find_first_of("= \t\r\n") != std::string_view::npos)
    return std::nullopt;
  std::string bytes(text.size() / 4 * 3, '\0');
  const int length =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(text.data()), static_cast<int>(text.size()));
  if (std::cmp_not_equal(length, bytes.size())) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return Bytes{std::move(bytes)};
}

void append_base64(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  out.resize(start + ((bytes.size() + 2) / 3 * 4));
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(out.data() + start),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
}

std::optional<Instant> read_instant(std::string_view text) {
  Scanner scan(text);
  std::tm parts{};
  const int year_sign = scan.sign();
  parts.tm_year = (year_sign == 0 ? scan.digits(4) : year_sign * scan.digits(6)) - 1900;
  parts.tm_mon = scan.digits_after("-") - 1;
  parts.tm_mday = scan.digits_after("-");
  parts.tm_hour = scan.digits_after("Tt ");
  parts.tm_min = scan.digits_after(":");
  parts.tm_sec = scan.digits_after(":");
  const std::uint32_t nanoseconds = scan.skip(".") ? read_fraction(scan) : 0;
  int offset_minutes = 0;
  if (const int offset_sign = scan.sign(); offset_sign != 0) {
    const int hours = scan.digits(2);
    const int minutes = scan.digits_after(":");
    if (hours > 23 || minutes > 59) return std::nullopt;
    offset_minutes = offset_sign * ((hours * 60) + minutes);
  } else {
    scan.expect("Zz");
  }
  // timegm moves 30 February on to March, which shows it to be no date.
  std::tm normal = parts;
  const std::int64_t seconds = timegm(&normal);
  const bool real = normal.tm_mon == parts.tm_mon && normal.tm_mday == parts.tm_mday &&
                    normal.tm_hour == parts.tm_hour && normal.tm_min == parts.tm_min;
  if (!scan.read_all() || !real) return std::nullopt;
  return Instant{.seconds = seconds - (offset_minutes * 60L), .nanoseconds = nanoseconds};
}

}  // namespace koine
