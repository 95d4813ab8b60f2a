#include "kobject/record.h"

#include "kobject/copier.h"
#include "kobject/iterator.h"

namespace koine {
namespace {

class Record final : public KObject {
 public:
  Record(std::vector<Entry> entries, std::size_t weight)
      : KObject("koine", "record", {.kind = Kind::map, .plain = true, .iterable = true, .weight = weight}),
        map_(Value::map(std::move(entries))) {}

  std::optional<Value> get(const Value& key, Access access, Pass pass) override {
    if (access == Access::member || !key.is(Value::Type::string)) return std::nullopt;
    const Value* found = map_.as_map().find(key.as_string());
    return found != nullptr ? std::optional(pass_on(*found, pass)) : std::nullopt;
  }

  std::vector<Value> keys() override {
    std::vector<Value> keys;
    for (const auto& [key, value] : map_.as_map().entries) keys.push_back(key);
    return keys;
  }

  std::size_t size() override { return map_.as_map().entries.size(); }
  Value contents() override { return Value::map(map_.as_map().entries); }
  std::string display() override { return to_text(expand(map_, Pass::copy)); }
  Ref iterate() override { return iterate_values(keys()); }

  Value pass(Pass mode) override {
    return Copier(mode).copies_plain_data() ? expand(contents(), Pass::copy) : KObject::pass(mode);
  }

 private:
  Value map_;
};

}  // namespace

Ref make_record(std::vector<Entry> entries, std::size_t weight) {
  return std::make_shared<Record>(std::move(entries), weight);
}

}  // namespace koine
