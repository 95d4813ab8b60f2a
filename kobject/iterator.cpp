#include "kobject/iterator.h"

#include <atomic>

#include "kobject/copier.h"

namespace koine {
namespace {

class Iterator final : public KObject {
 public:
  using Source = std::function<std::optional<Value>(std::size_t index, Pass pass)>;

  explicit Iterator(Source source)
      : KObject("koine", "iterator", {.iterable = true, .iterator = true}), source_(std::move(source)) {}

  Ref iterate() override { return shared_from_this(); }
  void close() override { ended_ = true; }

  std::optional<Value> next(Pass pass) override {
    if (ended_) return std::nullopt;
    auto item = source_(index_++, pass);
    if (!item) close();
    return item;
  }

 private:
  Source source_;
  std::atomic<std::size_t> index_ = 0;
  std::atomic<bool> ended_ = false;
};

}  // namespace

Ref iterate_items(Ref list) {
  return std::make_shared<Iterator>(
      [list = std::move(list)](std::size_t index, Pass pass) { return list->get(index, Access::item, pass); });
}

Ref iterate_values(std::vector<Value> values) {
  return std::make_shared<Iterator>([values = std::move(values)](std::size_t index, Pass pass) {
    return index < values.size() ? std::optional(pass_on(values[index], pass)) : std::nullopt;
  });
}

}  // namespace koine
