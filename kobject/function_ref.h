#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace koine {

template <class Signature>
class FunctionRef;

/// Borrows a callable. It has no destructor, so an interpreter's longjmp may pass over it.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <std::invocable<Parameters...> Callable>
    requires(!std::same_as<Callable, FunctionRef>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* target, Parameters... parameters) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Parameters>(parameters)...);
        }) {}

  Result operator()(Parameters... parameters) const {
    return call_(callable_, std::forward<Parameters>(parameters)...);
  }

 private:
  const void* callable_;
  Result (*call_)(const void*, Parameters...);
};

}  // namespace koine
