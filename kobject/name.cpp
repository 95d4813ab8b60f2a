#include "kobject/name.h"

#include <array>
#include <atomic>
#include <memory>

namespace koine {
namespace {

/// Open addressing, and never more than half full.
constinit std::array<std::atomic<const Name*>, std::size_t{2} * Name::most> table{};
constinit std::atomic<std::uint32_t> count = 0;

std::unique_ptr<Name> make_name(std::string_view text, std::uint32_t hash) {
  for (std::uint32_t index = count; index < Name::most;) {
    if (count.compare_exchange_weak(index, index + 1)) return std::make_unique<Name>(std::string(text), hash, index);
  }
  return nullptr;
}

}  // namespace

const Name* Name::of(std::string_view text) {
  if (text.size() > longest) return nullptr;
  const std::uint32_t hash = hash_name(text);
  std::unique_ptr<Name> made;
  for (std::size_t place = hash;; ++place) {
    std::atomic<const Name*>& slot = table[place % table.size()];
    const Name* known = slot;
    if (known == nullptr) {
      if (!made) made = make_name(text, hash);
      if (!made || slot.compare_exchange_strong(known, made.get())) return made.release();
    }
    if (known->text == text) return known;
  }
}

}  // namespace koine
