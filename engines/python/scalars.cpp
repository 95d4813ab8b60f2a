#include "engines/python/scalars.h"

#include <datetime.h>

#include <chrono>
#include <cmath>
#include <unordered_map>

#include "engines/python/convert.h"

namespace koine::python {
namespace {

namespace chrono = std::chrono;

constexpr int magnitude_layout = Py_ASNATIVEBYTES_LITTLE_ENDIAN | Py_ASNATIVEBYTES_UNSIGNED_BUFFER;

/// The nanoseconds that each datetime lost on arrival. A datetime has room for no more, nor for a weak reference, so
/// this owns its keys. Guarded by the GIL.
auto& cut_instants() {
  static auto& table = *new std::unordered_map<PyObject*, std::uint32_t>;
  return table;
}

void remember_cut(InPython& python, const PyRef& moment, std::uint32_t nanoseconds) {
  constexpr std::size_t slack = 256;
  static std::size_t prune_at = slack;
  if (cut_instants().size() >= prune_at) {
    forget_unused_instants(python);
    prune_at = 2 * cut_instants().size() + slack;
  }
  cut_instants().emplace(Py_NewRef(moment.get()), nanoseconds);
}

/// Goes by name, so that numpy need not be imported to know that an object is none of its.
bool derives_from(PyObject* object, std::string_view type_name) {
  for (PyObject* base : items_of(Py_TYPE(object)->tp_mro)) {
    if (as_type(base)->tp_name == type_name) return true;
  }
  return false;
}

std::optional<Value> export_numpy_scalar(InPython& python, PyObject* object) {
  if (!std::string_view(Py_TYPE(object)->tp_name).starts_with("numpy.")) return std::nullopt;
  if (derives_from(object, "numpy.bool") || derives_from(object, "numpy.bool_")) {
    return checked(PyObject_IsTrue(object)) != 0;
  }
  if (derives_from(object, "numpy.integer") && !derives_from(object, "numpy.timedelta64")) {
    return export_integer(python, PyRef::adopt(PyNumber_Index(object)).get());
  }
  if (!derives_from(object, "numpy.floating")) return std::nullopt;
  const auto rounded = PyRef::adopt(PyNumber_Float(object));
  const double real = PyFloat_AS_DOUBLE(rounded.get());
  if (!std::isnan(real) && checked(PyObject_RichCompareBool(object, rounded.get(), Py_EQ)) == 0) {
    throw Error(Fault::conversion, "this numpy.longdouble has more digits than a float holds: round it with float()");
  }
  return real;
}

std::optional<Value> export_datetime(InPython& python, PyObject* moment) {
  if (PyDateTime_DATE_GET_TZINFO(moment) == Py_None) return std::nullopt;
  const auto offset = PyRef::adopt(PyObject_CallMethod(moment, "utcoffset", nullptr));
  if (!PyDelta_Check(offset.get())) return std::nullopt;

  int year = PyDateTime_GET_YEAR(moment);
  chrono::nanoseconds fraction =
      chrono::microseconds(PyDateTime_DATE_GET_MICROSECOND(moment) - PyDateTime_DELTA_GET_MICROSECONDS(offset.get()));
  if (const auto cut = cut_instants().find(moment); cut != cut_instants().end()) {
    fraction += chrono::nanoseconds(cut->second);
  }
  // The Timestamp of pandas holds more than its base class does.
  if (const PyRef extra = PyDateTime_CheckExact(moment) ? PyRef() : optional_attribute(moment, "nanosecond")) {
    fraction += chrono::nanoseconds(to_integer(python, extra.get()));
    year = static_cast<int>(to_integer(python, attribute(moment, "year").get()));
  }
  if (std::abs(year) > static_cast<int>(chrono::year::max())) return std::nullopt;
  const chrono::sys_days day = chrono::year(year) / PyDateTime_GET_MONTH(moment) / PyDateTime_GET_DAY(moment);
  const auto carry = chrono::floor<chrono::seconds>(fraction);
  const chrono::seconds seconds =
      day.time_since_epoch() - chrono::days(PyDateTime_DELTA_GET_DAYS(offset.get())) +
      chrono::hours(PyDateTime_DATE_GET_HOUR(moment)) + chrono::minutes(PyDateTime_DATE_GET_MINUTE(moment)) +
      chrono::seconds(PyDateTime_DATE_GET_SECOND(moment) - PyDateTime_DELTA_GET_SECONDS(offset.get())) + carry;
  return Instant{.seconds = seconds.count(), .nanoseconds = static_cast<std::uint32_t>((fraction - carry).count())};
}

}  // namespace

void prepare_scalars(InPython& /*python*/) {
  PyDateTime_IMPORT;
  if (PyDateTimeAPI == nullptr) throw_raised();
}

Value export_integer(InPython& /*python*/, PyObject* number) {
  int overflow = 0;
  const long long small = PyLong_AsLongLongAndOverflow(number, &overflow);
  if (overflow == 0) return small;
  const auto absolute = PyRef::adopt(PyLong_Type.tp_as_number->nb_absolute(number));
  const Py_ssize_t size = checked(PyLong_AsNativeBytes(absolute.get(), nullptr, 0, magnitude_layout));
  std::string magnitude(static_cast<std::size_t>(size), '\0');
  checked(PyLong_AsNativeBytes(absolute.get(), magnitude.data(), size, magnitude_layout));
  return Value::integer(overflow < 0, std::move(magnitude));
}

std::optional<Value> export_uncommon_scalar(InPython& python, PyObject* object) {
  if (PyBytes_Check(object)) {
    return Bytes{std::string(PyBytes_AS_STRING(object), static_cast<std::size_t>(PyBytes_GET_SIZE(object)))};
  }
  if (PyUnicode_Check(object)) return to_string(python, object);
  if (PyLong_Check(object)) return export_integer(python, object);
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyDateTime_Check(object)) return export_datetime(python, object);
  return export_numpy_scalar(python, object);
}

PyRef import_big_integer(InPython& /*python*/, const BigInteger& number) {
  auto absolute =
      PyRef::adopt(PyLong_FromUnsignedNativeBytes(number.magnitude.data(), number.magnitude.size(), magnitude_layout));
  return number.negative ? PyRef::adopt(PyNumber_Negative(absolute.get())) : std::move(absolute);
}

PyRef import_instant(InPython& python, Instant instant) {
  constexpr chrono::sys_seconds first = chrono::sys_days(chrono::year(1) / 1 / 1);
  constexpr chrono::sys_seconds end = chrono::sys_days(chrono::year(10000) / 1 / 1);
  const chrono::sys_seconds moment{chrono::seconds(instant.seconds)};
  if (moment < first || moment >= end) {
    throw Error(Fault::conversion, "this instant is outside the years 1 to 9999 that a Python datetime holds");
  }
  const auto day = chrono::floor<chrono::days>(moment);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss time(moment - day);
  auto made = PyRef::adopt(PyDateTimeAPI->DateTime_FromDateAndTime(
      static_cast<int>(date.year()), static_cast<int>(static_cast<unsigned>(date.month())),
      static_cast<int>(static_cast<unsigned>(date.day())), static_cast<int>(time.hours().count()),
      static_cast<int>(time.minutes().count()), static_cast<int>(time.seconds().count()),
      static_cast<int>(instant.nanoseconds / 1000), PyDateTime_TimeZone_UTC, PyDateTimeAPI->DateTimeType));
  if (const std::uint32_t rest = instant.nanoseconds % 1000; rest != 0) remember_cut(python, made, rest);
  return made;
}

void forget_unused_instants(InPython& /*python*/) {
  std::erase_if(cut_instants(), [](const auto& entry) {
    if (Py_REFCNT(entry.first) > 1) return false;
    Py_DECREF(entry.first);
    return true;
  });
}

bool is_datetime(PyObject* object) { return PyDateTime_Check(object); }

bool is_missing_value(InPython& /*python*/, PyObject* object) {
  const std::string_view name = Py_TYPE(object)->tp_name;
  if (name == "numpy.datetime64" || name == "numpy.timedelta64") {
    return checked(PyObject_IsTrue(PyRef::adopt(PyObject_RichCompare(object, object, Py_NE)).get())) != 0;
  }
  return (name.ends_with("NaTType") || name.ends_with("NAType")) &&
         std::string_view(Py_TYPE(object)->tp_base->tp_name).starts_with("pandas.");
}

}  // namespace koine::python
