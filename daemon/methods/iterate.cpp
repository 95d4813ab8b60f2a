#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/methods/place.h"
#include "daemon/session/request.h"
#include "kobject/activity_frame.h"
#include "kobject/copier.h"

namespace koine {
namespace {

using Type = Value::Type;

constexpr std::int64_t default_page = 1000;

/// An asynchronous iterator, read by waiting for each item.
class AwaitedIterator final : public KObject {
 public:
  explicit AwaitedIterator(Ref source)
      : KObject(source->language(), source->type_name(), {.iterable = true, .iterator = true}),
        source_(std::move(source)) {}

  Ref iterate() override { return shared_from_this(); }
  std::optional<Value> next(Pass pass) override {
    const auto promise = source_->next(Pass::live);
    const Value first = 0;
    return promise ? find_at(wait_for(*promise, Pass::live), {&first, 1}, pass) : std::nullopt;
  }
  void close() override { source_->close(); }

 private:
  Ref source_;
};

/// For a list that is a copy already, such as an earlier result of a batch.
class CopyIterator final : public KObject {
 public:
  explicit CopyIterator(Value list)
      : KObject("koine", "iterator", {.iterable = true, .iterator = true}), list_(std::move(list)) {}

  Ref iterate() override { return shared_from_this(); }
  std::optional<Value> next(Pass pass) override {
    const Value index = position_++;
    return find_at(list_, {&index, 1}, pass);
  }

 private:
  Value list_;
  std::atomic<std::int64_t> position_ = 0;
};

Ref iterator_over(const Value& source) {
  if (source.is(Type::list)) return std::make_shared<CopyIterator>(source);
  if (!source.is(Type::object))
    throw Error(Fault::invalid, std::string(describe(source.type())) + " cannot be iterated");
  const Ref& object = source.as_object();
  const Traits& traits = object->traits();
  if (traits.async_iterable && !traits.iterable) return std::make_shared<AwaitedIterator>(object->iterate_async());
  return traits.iterator ? object : object->iterate();
}

/// No more than the item will take as JSON, counting a shared part once.
std::size_t least_size(const Value& item) {
  if (item.is(Type::string)) return item.as_string().size() + 3;
  if (item.is(Type::bytes)) return item.as_bytes().size();
  std::size_t size = 2;
  if (item.is(Type::list) && !item.as_list().repeated) {
    for (const Value& inner : item.as_list().items) size += least_size(inner);
  } else if (item.is(Type::map) && !item.as_map().repeated) {
    for (const auto& [key, inner] : item.as_map().entries) size += least_size(key) + least_size(inner);
  }
  return size;
}

Value iterate(Request& request) {
  const std::int64_t limit = request.params().count("limit", default_page);
  const Place place(request);
  const Ref iterator = iterator_over(value_at(place.root, place.path, Pass::live));
  Copier budget(Pass::wire);
  std::vector<Value> items;
  Value rest = iterator;
  // Nothing is read ahead, so a page that ends with the last item still has a `next`.
  while (std::cmp_less(items.size(), limit)) {
    check_stop();
    auto item = iterator->next(request.pass());
    if (!item) {
      rest = {};
      break;
    }
    const bool is_copied = request.pass() == Pass::wire || request.pass() == Pass::bundle;
    budget.charge(least_size(items.emplace_back(is_copied ? request.present(*item) : std::move(*item))));
  }
  return Value::map({{"items", Value::list(std::move(items))}, {"next", rest}});
}

}  // namespace

void add_iterate_method(MethodTable& methods) {
  methods.add({.name = "iterate",
               .summary = "Read a page of items from a collection, iterator or generator.",
               .lane = Lane::script,
               .params = with_place_params({{"limit", ParamType::count, "The most items to read. Default: 1,000."}}),
               .result = "{items, next}; next is a handle to go on from, or null at the end."},
              iterate, for_places_in_sandboxes);
}

}  // namespace koine
