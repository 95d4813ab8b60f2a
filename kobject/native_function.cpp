#include "kobject/native_function.h"

#include "kobject/copier.h"

namespace koine {
namespace {

class NativeFunction final : public KObject {
 public:
  NativeFunction(std::string name, std::function<Value(const Call&)> body, bool live_arguments)
      : KObject("koine", "function", {.kind = Kind::function, .live_arguments = live_arguments}),
        name_(std::move(name)),
        body_(std::move(body)) {}

  Value call(const Call& call) override {
    Value result = body_(call);
    // A list or map that is returned live stays so between languages, as it does from a script's function.
    return call.result == Pass::copy ? result : pass_on(result, call.result);
  }

  std::string display() override { return "<function " + name_ + ">"; }

 private:
  std::string name_;
  std::function<Value(const Call&)> body_;
};

}  // namespace

Ref native_function(std::string name, std::function<Value(const Call&)> body, bool live_arguments) {
  return std::make_shared<NativeFunction>(std::move(name), std::move(body), live_arguments);
}

}  // namespace koine
