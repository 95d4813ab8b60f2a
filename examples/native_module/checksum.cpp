// A module in C++: offers shared.checksum.crc32(text_or_bytes) to every language and client.
#include <boost/crc.hpp>

#include "kobject/native_function.h"
#include "kobject/plugin.h"

namespace {

using koine::Value;

Value crc32(const koine::Call& call) {
  const auto takes = [&](Value::Type type) { return call.arguments.size() == 1 && call.arguments[0].is(type); };
  if (!takes(Value::Type::string) && !takes(Value::Type::bytes)) {
    throw koine::Error(koine::Fault::invalid, "crc32 takes one string, or bytes");
  }
  const std::string& data = takes(Value::Type::string) ? call.arguments[0].as_string() : call.arguments[0].as_bytes();
  boost::crc_32_type crc;
  crc.process_bytes(data.data(), data.size());
  return crc.checksum();
}

Value initialise(koine::Host& /*host*/, const std::shared_ptr<koine::Workspace>& /*workspace*/) {
  return Value::map({{"crc32", koine::native_function("crc32", crc32)}});
}

}  // namespace

void koine_plugin(koine::Plugin& plugin) { plugin.modules.push_back({.name = "checksum", .initialise = initialise}); }
