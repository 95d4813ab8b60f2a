#pragma once

#include <array>
#include <vector>

#include "kobject/value.h"

// Both classes need their engine's lock.

namespace koine {

/// Past this many keys a map is taken for a table, whose keys will not come again.
inline constexpr std::size_t most_record_keys = 64;

/// So many uses show that a text is part of a program, and not of its data. Names are few, and never given back.
inline constexpr unsigned uses_for_a_name = 16;

/// Makes Values of an engine's keys and member names, and Names of those that keep coming.
class RecurringNames {
 public:
  /// `hash` may be the runtime's own.
  Value value_of(std::string_view text, std::size_t hash) {
    Candidate& candidate = candidates_[hash % candidates_.size()];
    if (candidate.hash != hash) {
      candidate = {.hash = hash};
    } else if (candidate.name != nullptr) {
      if (candidate.name->text == text) return *candidate.name;
    } else if (++candidate.uses == uses_for_a_name) {
      candidate.name = Name::of(text);
    }
    return text;
  }

 private:
  struct Candidate {
    std::size_t hash = 0;
    unsigned uses = 0;
    const Name* name = nullptr;
  };

  std::array<Candidate, 256> candidates_{};
};

/// An engine's own form of each Name that it has met. A `Native` is false until it is made.
template <class Native>
class NativeNames {
 public:
  /// `make` may give the lock up.
  template <class Make>
  Native find(const Name& name, const Make& make) {
    if (name.index < natives_.size() && natives_[name.index]) [[likely]] {
      return natives_[name.index];
    }
    return add(name, make);
  }

 private:
  template <class Make>
  [[gnu::noinline]] Native add(const Name& name, const Make& make) {
    const Native made = make();
    if (name.index >= natives_.size()) natives_.resize(name.index + 1);
    return natives_[name.index] = made;
  }

  std::vector<Native> natives_;
};

}  // namespace koine
