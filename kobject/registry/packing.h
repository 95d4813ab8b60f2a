#pragma once

#include <string>
#include <string_view>

#include "kobject/kobject.h"
#include "kobject/registry/weight.h"

/// Plain data as a string of bytes, which takes a fraction of the memory of Values or nodes. The bytes never leave the
/// process, so they are not checked. No string, list or map may reach 4 GiB, and forms are not kept.
namespace koine::packing {

/// 0 for what is not packed as a scalar: a big integer, a list, a map or an object.
std::size_t scalar_size(const Value& value);
/// Expects room for `scalar_size`, which is not 0.
void write_scalar(char* out, const Value& value);
/// The same two for data with no cycle. A key must be a scalar. Gives the end of what it wrote.
std::size_t data_size(const Value& value);
char* write_data(char* out, const Value& value);
void append_scalar(std::string& out, const Value& value);
/// The items, or keys and items in turn, are appended next. Gives what `end_container` needs.
std::size_t begin_container(std::string& out, Kind kind);
void end_container(std::string& out, std::size_t begun);

/// One packed value, whose bytes it borrows.
class View {
 public:
  explicit View(const char* start) : start_(start) {}

  [[nodiscard]] std::string_view bytes() const;
  [[nodiscard]] bool is_container() const;
  [[nodiscard]] bool is_string(std::string_view text) const;
  [[nodiscard]] Value unpack() const;
  [[nodiscard]] Weight weight() const;

  // Of a list or map. A map's parts are its keys and items in turn.
  [[nodiscard]] Kind kind() const;
  [[nodiscard]] std::size_t length() const;
  [[nodiscard]] View first_part() const;

  /// What follows it. After a container's last part, that is the container's own `next`.
  [[nodiscard]] View next() const { return View(start_ + bytes().size()); }
  bool operator==(const View&) const = default;

 private:
  [[nodiscard]] std::uint8_t tag() const { return static_cast<std::uint8_t>(*start_); }
  [[nodiscard]] std::string_view body() const;

  const char* start_;
};

/// A large list or map on its way to the registry, which takes it with no Value for each item. No script may get it.
class Parcel final : public KObject {
 public:
  explicit Parcel(std::string bytes) : KObject("koine", "parcel", {}), bytes_(std::move(bytes)) {}

  /// Null for any other value.
  static const Parcel* in(const Value& value);
  [[nodiscard]] View view() const { return View(bytes_.data()); }

 private:
  const std::string bytes_;
};

}  // namespace koine::packing
