#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "store/cluster/log_keys.h"
#include "store/encoding.h"
#include "store/records.h"

// The entries of a cluster's log, as version 1 of its format has them. See docs/cluster-state.md.
namespace koine::stored {

enum class EntryKind : std::uint8_t { write = 1, event = 2, record = 3, precedence = 4, release = 5 };

/// The chain of observers and listeners, on whatever nodes, that led to an entry.
struct Cause {
  /// The entry that set the first of them off, or 0.
  Stamp first = 0;
  std::uint64_t depth = 0;
};

std::string begin_entry(EntryKind kind, const Cause& cause = {});
std::pair<EntryKind, Cause> read_entry_head(Decoder& in);

/// A copy, as `Pass::wire` makes it, with null for each object and cycle. Throws past the limit on results.
void put_payload(std::string& out, const Value& payload);

struct RecordChange {
  std::string kind;
  std::string name;
  /// Empty to erase.
  std::optional<Value> data;
};

void put_record(std::string& out, const std::string& kind, const std::string& name, const Value* data);
RecordChange read_record(Decoder& in);

void put_records(std::string& out, const Records::ByKind& records);
/// Up to the end.
Records::ByKind read_records(Decoder& in);

}  // namespace koine::stored
