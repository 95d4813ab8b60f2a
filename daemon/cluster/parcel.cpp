#include "daemon/cluster/parcel.h"

#include <array>

#include "daemon/access/grant.h"

namespace koine::cluster {
namespace {

constexpr std::array scope_texts{&TokenScope::name, &TokenScope::user, &TokenScope::template_name};
constexpr std::array scope_paths{&TokenScope::read, &TokenScope::write, &TokenScope::call, &TokenScope::subscribe,
                                 &TokenScope::emit};

// A number goes seven bits to a byte, the lowest first.
constexpr unsigned digit_bits = 7;
constexpr unsigned more_digits = 1U << digit_bits;

void write_texts(Fields& fields, const std::vector<std::string>& texts) {
  fields.number(texts.size());
  for (const std::string& text : texts) fields.text(text);
}

std::vector<std::string> read_texts(FieldReader& fields) {
  std::vector<std::string> texts;
  for (auto left = fields.number(); left > 0; --left) texts.emplace_back(fields.text());
  return texts;
}

Error malformed_parcel() { return {Fault::invalid, "another node sent a malformed message"}; }

}  // namespace

Fields& Fields::number(std::uint64_t value) {
  for (; value >= more_digits; value >>= digit_bits) bytes_ += static_cast<char>(value | more_digits);
  bytes_ += static_cast<char>(value);
  return *this;
}

Fields& Fields::text(std::string_view value) { return number(value.size()).rest(value); }

Fields& Fields::rest(std::string_view value) {
  bytes_.append(value);
  return *this;
}

Fields& Fields::admission(const Admission& value) {
  number(value.replies_only ? 1 : 0).number(value.scope != nullptr ? 1 : 0);
  if (value.scope == nullptr) return *this;
  const TokenScope& scope = *value.scope;
  for (const auto member : scope_texts) text(scope.*member);
  write_texts(*this, scope.methods);
  for (const auto member : scope_paths) {
    number((scope.*member).size());
    for (const auto& path : scope.*member) write_texts(*this, path);
  }
  return number(scope.most_workspaces ? *scope.most_workspaces + 1 : 0);
}

std::uint64_t FieldReader::number() {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64 && !bytes_.empty(); shift += digit_bits) {
    const auto digit = static_cast<unsigned char>(bytes_.front());
    bytes_.remove_prefix(1);
    value |= std::uint64_t{digit % more_digits} << shift;
    if (digit < more_digits) return value;
  }
  throw malformed_parcel();
}

std::string_view FieldReader::text() {
  const std::uint64_t size = number();
  if (size > bytes_.size()) throw malformed_parcel();
  const std::string_view found = bytes_.substr(0, size);
  bytes_.remove_prefix(size);
  return found;
}

Admission FieldReader::admission() {
  const bool replies_only = number() != 0;
  if (number() == 0) return {.replies_only = replies_only};
  TokenScope scope;
  for (const auto member : scope_texts) scope.*member = text();
  scope.methods = read_texts(*this);
  for (const auto member : scope_paths) {
    for (auto left = number(); left > 0; --left) (scope.*member).push_back(read_texts(*this));
  }
  if (const auto most = number(); most != 0) scope.most_workspaces = most - 1;
  Admission admitted = std::make_shared<Grant>(std::move(scope), nullptr)->admission();
  admitted.replies_only = replies_only;
  return admitted;
}

}  // namespace koine::cluster
