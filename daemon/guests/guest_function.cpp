#include "daemon/guests/guest_function.h"

#include <algorithm>

#include "daemon/access/permissions.h"
#include "daemon/guests/errand.h"
#include "daemon/guests/plain_data.h"
#include "daemon/guests/registry_view.h"
#include "kobject/copier.h"
#include "peer/encoding.h"

namespace koine {
namespace {

/// What a call that is still going on counts as, and each wait for it.
constexpr std::size_t bytes_of_an_open_call = std::size_t{64} << 10U;

Value result_for_sandbox(const Value& result) {
  const Value copy = expand(result, Pass::wire);
  check_plain(copy, "a sandbox", "in the result");
  return without_objects(copy);
}

/// What an asynchronous function will give.
class GuestPromise final : public GuestObject {
 public:
  explicit GuestPromise(std::shared_ptr<GuestAccess> access)
      : GuestObject(std::move(access), "promise", {.kind = Kind::promise}) {}

  void settle(const Errand& errand, Outcome outcome) {
    std::shared_ptr<void> kept;
    try {
      if (const auto* error = std::get_if<Error>(&outcome)) throw *error;
      outcome = result_for_sandbox(std::get<Value>(outcome));
      kept = access_->reserve(peer::weight_of(std::get<Value>(outcome)));
    } catch (...) {
      outcome = errand.for_sandbox(current_error());
    }
    std::unique_lock lock(mutex_);
    outcome_ = outcome;
    kept_ = std::move(kept);
    const auto waiting = std::exchange(waiting_, {});
    lock.unlock();
    for (const auto& done : waiting) done(outcome);
  }

  void when_settled(Pass pass, std::function<void(Outcome)> done) override {
    auto pass_to_asker = [pass, done = std::move(done),
                          kept = access_->reserve(bytes_of_an_open_call)](const Outcome& outcome) {
      const auto* value = std::get_if<Value>(&outcome);
      done(value != nullptr ? Outcome(pass_on(*value, pass)) : outcome);
    };
    std::unique_lock lock(mutex_);
    if (!outcome_) return waiting_.push_back(std::move(pass_to_asker));
    lock.unlock();
    pass_to_asker(*outcome_);
  }

 private:
  std::mutex mutex_;
  std::optional<Outcome> outcome_;
  std::shared_ptr<void> kept_;
  std::vector<std::function<void(const Outcome&)>> waiting_;
};

class GuestFunction final : public GuestObject {
 public:
  GuestFunction(std::shared_ptr<GuestAccess> access, std::shared_ptr<RegistryView> holder, Value key)
      : GuestObject(std::move(access), "function", {.kind = Kind::function}),
        holder_(std::move(holder)),
        key_(std::move(key)) {}

  Value call(const Call& call) override {
    std::vector<Value> given{Value::list({call.arguments.begin(), call.arguments.end()}),
                             Value::map({call.keywords.begin(), call.keywords.end()})};
    if (call.block) given.emplace_back(Value::pinned(call.block));
    const Value data = plain_data(Value::list(std::move(given)));
    const std::vector<Entry>& keywords = data.as_list().items[1].as_map().entries;
    if (!std::ranges::all_of(keywords, [](const Entry& entry) { return entry.first.is(Value::Type::string); })) {
      throw Error(Fault::invalid, "the name of a keyword argument must be a string");
    }

    const auto [function, receiver] = holder_->callee(key_);
    const auto kept = access_->reserve(bytes_of_an_open_call + peer::weight_of(data));
    const auto errand = Errand::start(*access_);
    errand->call_for(access_->terms().owner_of(*function.value.as_object(), ""));
    const Value result = errand->run([&]() -> Value {
      const Value returned = function.value.as_object()->call({.arguments = data.as_list().items[0].as_list().items,
                                                               .keywords = keywords,
                                                               .receiver = receiver,
                                                               .result = Pass::wire,
                                                               .drops_surplus = call.drops_surplus});
      if (!returned.is(Value::Type::object) || returned.as_object()->kind() != Kind::promise) {
        return result_for_sandbox(returned);
      }
      const auto promise = std::make_shared<GuestPromise>(access_);
      const auto open = std::make_shared<std::pair<std::shared_ptr<Errand>, std::shared_ptr<void>>>(errand, kept);
      returned.as_object()->when_settled(Pass::wire, [promise, open](Outcome outcome) {
        // The owner may keep this function for long after it has run.
        const auto over = std::move(*open);
        promise->settle(*over.first, std::move(outcome));
      });
      return promise;
    });
    return pass_on(result, call.result);
  }

  std::optional<Value> operate(const Operation& operation) override {
    if (operation.what != Operator::description) return std::nullopt;
    const Ref function = holder_->callee(key_).first.value.as_object();
    const Value found = Errand::start(*access_)->run(
        [&] { return result_for_sandbox(function->operate({.what = Operator::description}).value_or(Value())); });
    return found.is_null() ? std::nullopt : std::optional(found);
  }

  std::string display() override { return "<function " + path_text({&key_, 1}) + ">"; }

 private:
  const std::shared_ptr<RegistryView> holder_;
  const Value key_;
};

}  // namespace

Ref make_guest_function(std::shared_ptr<GuestAccess> access, std::shared_ptr<RegistryView> holder, Value key) {
  return std::make_shared<GuestFunction>(std::move(access), std::move(holder), std::move(key));
}

}  // namespace koine
