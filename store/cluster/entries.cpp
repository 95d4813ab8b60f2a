#include "store/cluster/entries.h"

#include "kobject/copier.h"

namespace koine::stored {
namespace {

bool is_sendable(const Value& value) { return !value.is(Value::Type::object) && !value.is_back_reference(); }

}  // namespace

std::string begin_entry(EntryKind kind, const Cause& cause) {
  std::string out(1, static_cast<char>(kind));
  put_count(out, cause.first);
  put_count(out, cause.depth);
  return out;
}

std::pair<EntryKind, Cause> read_entry_head(Decoder& in) {
  const auto kind = static_cast<EntryKind>(in.byte());
  if (kind < EntryKind::write || kind > EntryKind::release) throw damage("it is of no known kind");
  return {kind, {.first = in.count(), .depth = in.count()}};
}

void put_payload(std::string& out, const Value& payload) {
  // Shared parts are told apart here, so this may be far larger than the value.
  if (out.size() > copy_limits().result_bytes) {
    throw Error::past_limit("size of the event", copy_limits().result_bytes, "max-result-bytes");
  }
  if (!is_sendable(payload)) return put_value(out, {});
  if (payload.is(Value::Type::list)) {
    put_tag(out, tag::list);
    for (const Value& item : payload.as_list().items) put_payload(out, item);
  } else if (payload.is(Value::Type::map)) {
    put_tag(out, tag::map);
    for (const auto& [key, item] : payload.as_map().entries) {
      if (!is_sendable(key)) continue;
      put_payload(out, key);
      put_payload(out, item);
    }
  } else {
    return put_value(out, payload);
  }
  put_tag(out, tag::end);
}

void put_record(std::string& out, const std::string& kind, const std::string& name, const Value* data) {
  put_bytes(out, kind);
  put_bytes(out, name);
  data != nullptr ? put_value(out, *data) : void(put_tag(out, tag::hole));
}

RecordChange read_record(Decoder& in) {
  return {.kind = std::string(in.bytes()),
          .name = std::string(in.bytes()),
          .data = in.take_tag(tag::hole) ? std::nullopt : std::optional(in.value())};
}

void put_records(std::string& out, const Records::ByKind& records) {
  for (const auto& [kind, named] : records) {
    for (const auto& [name, data] : named) put_record(out, kind, name, &data);
  }
}

Records::ByKind read_records(Decoder& in) {
  Records::ByKind records;
  while (!in.is_done()) {
    auto [kind, name, data] = read_record(in);
    if (data) records[kind][name] = std::move(*data);
  }
  return records;
}

}  // namespace koine::stored
