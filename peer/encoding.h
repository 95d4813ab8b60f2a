#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kobject/error.h"

namespace koine::peer {

/// Writes values and errors exactly, with their cycles and shared parts. One serves one message.
class Encoder {
 public:
  virtual ~Encoder() = default;

  void number(std::uint64_t number);
  void text(std::string_view text);
  void value(const Value& value);
  void error(const ErrorDetail& detail);

  std::string bytes;

 protected:
  /// The default refuses.
  virtual void object(const Ref& object);

 private:
  void tag(auto tag) { bytes.push_back(static_cast<char>(tag)); }
  /// False where it was written before, and so is done.
  bool open(const void* container, bool repeated, std::size_t size, auto kind);

  std::unordered_map<const void*, std::size_t> repeated_;
  std::size_t depth_ = 0;
};

/// Reads what an Encoder wrote. Each method throws an Error for anything else, and takes no more memory than the
/// bytes can account for.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : rest_(bytes) {}
  /// For a writer that is not trusted. What it reads is safe to walk as a tree: it has no cycle, and stays within the
  /// limits on weight and nesting with each shared part counted wherever it stands. Else it throws `Fault::limit`.
  Decoder(std::string_view bytes, std::optional<std::size_t> heaviest) : rest_(bytes), heaviest_(heaviest) {}
  virtual ~Decoder() = default;

  std::uint64_t number();
  std::string_view text();
  Value value();
  ErrorDetail error();
  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  /// About the memory that all it has read takes.
  [[nodiscard]] std::size_t weight() const { return weight_; }

  template <class Enum>
  Enum up_to(Enum last) {
    const std::uint64_t read = number();
    if (read > static_cast<std::uint64_t>(last)) malformed();
    return static_cast<Enum>(read);
  }
  [[noreturn]] static void malformed();

 protected:
  /// The default refuses.
  virtual Ref object();
  void charge(std::size_t bytes);

 private:
  struct Repeated {
    Value container;
    bool open;
    std::size_t weight = 0;
    std::size_t height = 0;
  };

  std::string_view take(std::size_t size);
  /// How many things follow, each of at least one byte.
  std::size_t count();
  Value container(Value empty);
  Value again();

  std::string_view rest_;
  std::optional<std::size_t> heaviest_;
  std::vector<Repeated> repeated_;
  std::size_t weight_ = 0;
  std::size_t depth_ = 0;
  /// The greatest depth so far in the innermost open container.
  std::size_t reach_ = 0;
};

/// About the memory that it takes. Expects a tree.
std::size_t weight_of(const Value& value);

/// For data that holds no object.
std::string encode_plain(const Value& value);
Value decode_plain(std::string_view bytes);

}  // namespace koine::peer
