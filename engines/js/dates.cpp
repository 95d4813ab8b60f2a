#include "engines/js/dates.h"

#include <chrono>
#include <cmath>

#include "kobject/error.h"

namespace koine::js {
namespace {

constexpr std::int64_t max_date_seconds = 8'640'000'000'000;
constexpr std::uint32_t nanoseconds_per_millisecond = 1'000'000;

// These need the lock, and are empty until the first instant is cut.
v8::Eternal<v8::Private> cut_time_key;
v8::Eternal<v8::Private> cut_rest_key;

void remember_cut(InJs& js, v8::Local<v8::Date> date, std::uint32_t rest) {
  if (cut_time_key.IsEmpty()) {
    cut_time_key.Set(js.isolate(), v8::Private::New(js.isolate()));
    cut_rest_key.Set(js.isolate(), v8::Private::New(js.isolate()));
  }
  check(date->SetPrivate(js.context(), cut_rest_key.Get(js.isolate()), js.number(rest)));
  check(date->SetPrivate(js.context(), cut_time_key.Get(js.isolate()), js.number(date->ValueOf())));
}

std::uint32_t recall_cut(InJs& js, v8::Local<v8::Date> date) {
  if (cut_time_key.IsEmpty()) return 0;
  const Handle time = check(date->GetPrivate(js.context(), cut_time_key.Get(js.isolate())));
  if (!time->IsNumber() || time.As<v8::Number>()->Value() != date->ValueOf()) return 0;
  return check(date->GetPrivate(js.context(), cut_rest_key.Get(js.isolate()))).As<v8::Uint32>()->Value();
}

}  // namespace

Handle instant_to_js(InJs& js, Instant instant) {
  if (instant.seconds < -max_date_seconds || instant.seconds + (instant.nanoseconds != 0 ? 1 : 0) > max_date_seconds) {
    throw Error(Fault::conversion, "the time is outside the range of a Date");
  }
  const std::int64_t milliseconds = instant.seconds * 1000 + instant.nanoseconds / nanoseconds_per_millisecond;
  const auto date = check(v8::Date::New(js.context(), static_cast<double>(milliseconds))).As<v8::Date>();
  if (const auto rest = instant.nanoseconds % nanoseconds_per_millisecond; rest != 0) remember_cut(js, date, rest);
  return date;
}

Instant instant_from_js(InJs& js, v8::Local<v8::Date> date) {
  if (std::isnan(date->ValueOf())) throw Error(Fault::conversion, "an invalid Date is no instant");
  const std::chrono::milliseconds milliseconds(static_cast<std::int64_t>(date->ValueOf()));
  const auto seconds = std::chrono::floor<std::chrono::seconds>(milliseconds);
  const std::chrono::nanoseconds rest = milliseconds - seconds;
  return {.seconds = seconds.count(), .nanoseconds = static_cast<std::uint32_t>(rest.count()) + recall_cut(js, date)};
}

}  // namespace koine::js
