#include "tests/support/kits.h"

#include <array>
#include <bit>
#include <cmath>

#include "tests/support/process.h"

namespace koine::test {
namespace {

Json tagged(const char* tag, Json value) { return {{"$k", tag}, {"value", std::move(value)}}; }

template <typename Items>
auto pick(std::mt19937& random, const Items& items) {
  return *(std::begin(items) + static_cast<std::ptrdiff_t>(random() % std::size(items)));
}

std::string random_digits(std::mt19937& random, std::size_t count) {
  std::string digits;
  while (digits.size() < count) digits += static_cast<char>('1' + (random() % 9));
  return digits;
}

std::string random_text(std::mt19937& random) {
  using namespace std::string_view_literals;
  constexpr std::array pieces{"a"sv,  "Zoë"sv,  "語"sv, "🙂"sv,     "\0"sv,     "\""sv,
                              "\\"sv, "\r\n"sv, " "sv,  "\u2028"sv, "\uFEFF"sv, "#{x}"sv};
  std::string text;
  for (auto count = random() % 5; count > 0; --count) text += pick(random, pieces);
  return text;
}

Json random_real(std::mt19937& random, const std::set<std::string>& lacking) {
  const double real = std::bit_cast<double>(std::uint64_t{random()} << 32U | random());
  if (!std::isfinite(real) || random() % 4 == 0)
    return tagged("float", pick(random, std::array{"NaN", "Infinity", "-Infinity"}));
  if (random() % 8 == 0) return -0.0;
  if (random() % 4 == 0 && !lacking.contains("whole floats")) return static_cast<double>(random() % 100);
  return std::trunc(real) == real && std::abs(real) < 1e16 ? 0.5 : real;
}

Json random_instant(std::mt19937& random) {
  const std::size_t decimals = 3 * (random() % 4);
  return tagged("time", random_digits(random, 4) + "-0" + random_digits(random, 1) + "-1" + random_digits(random, 1) +
                            "T23:59:0" + random_digits(random, 1) + (decimals > 0 ? "." : "") +
                            random_digits(random, decimals) + "Z");
}

Json random_map(std::mt19937& random, const std::set<std::string>& lacking, int depth) {
  const auto size = random() % 4;
  if (size > 0 && random() % 3 == 0 && !lacking.contains("keys of any type")) {
    Json pairs = Json::array();
    const std::array<Json, 4> keys{7, nullptr, "7", 2.5};
    for (std::size_t at = 0; at < size; ++at)
      pairs.push_back(Json::array({keys.at(at), random_value(random, lacking, depth - 1)}));
    return tagged("map", pairs);
  }
  Json object = Json::object();
  while (object.size() < size) {
    const std::string key =
        random() % 2 == 0 ? random_text(random) : pick(random, std::array{"__proto__", "length", "then", "class"});
    object[key] = random_value(random, lacking, depth - 1);
  }
  return object;
}

}  // namespace

Kits::Kits(Client& client, Json common, const std::string& name) : client_(client), common_(std::move(common)) {
  const Json status = client.ask("status");
  for (const Json& engine : status["engines"]) {
    for (const Json& ending : engine["file_endings"]) {
      const auto kit = project_folder() / "tests/pairs/scripts" / (name + ending.get<std::string>());
      if (!std::filesystem::exists(kit)) continue;
      const std::string& language = languages_.emplace_back(engine["name"]);
      Json params = common_;
      params["filename"] = kit;
      client.run(language, read_file(kit), params);
      lacks_[language] = client.ask("call", call(language, "lacks", {})).get<std::set<std::string>>();
    }
  }
}

std::vector<std::pair<std::string, std::string>> Kits::pairs() const {
  std::vector<std::pair<std::string, std::string>> found;
  for (const std::string& first : languages_) {
    for (const std::string& second : languages_) {
      if (first != second) found.emplace_back(first, second);
    }
  }
  return found;
}

bool Kits::lacks(const std::string& language, const std::string& feature) const {
  return lacks_.at(language).contains(feature);
}

std::set<std::string> Kits::lacking(const std::vector<std::string>& route) const {
  std::set<std::string> features;
  for (const std::string& language : route) features.insert(lacks_.at(language).begin(), lacks_.at(language).end());
  return features;
}

Json Kits::function(const std::string& language, const std::string& name) {
  Json& handle = handles_[{language, name}];
  if (!handle.is_null()) return handle;
  const auto ask = [this](const char* method, Json params, const Json& common) {
    params.update(common);
    return client_.ask(method, params);
  };
  if (owners_ == nullptr) return handle = ask("get", {{"language", language}, {"path", name}}, common_);
  ask("set", {{"path", "lent"}, {"value", owners_->function(language, name)}}, owners_->common_);
  handle = ask("get", {{"path", "lent"}}, common_);
  ask("delete", {{"path", "lent"}}, common_);
  return handle;
}

Json Kits::call(const std::string& language, const std::string& name, const std::vector<Json>& arguments) const {
  Json params = common_;
  params.update({{"language", language}, {"path", name}, {"args", arguments}});
  return params;
}

Json Kits::relay(const std::vector<std::string>& route, const Json& value) {
  Json rest = Json::array();
  for (auto language = route.begin() + 1; language != route.end(); ++language)
    rest.push_back(function(*language, "relay"));
  return call(route.front(), "relay", {rest, value});
}

std::vector<std::string> Kits::random_route(std::mt19937& random, std::size_t longest) const {
  std::vector<std::string> route(1 + (random() % longest));
  for (std::string& language : route) language = pick(random, languages_);
  return route;
}

Json random_value(std::mt19937& random, const std::set<std::string>& lacking, int depth) {
  switch (random() % (depth > 0 ? 12 : 8)) {
    case 0:
      return pick(random, std::array<Json, 3>{nullptr, true, false});
    case 1:
      return (static_cast<std::int64_t>(random()) - 0x8000'0000) * static_cast<std::int64_t>(random() % 0x20'0000);
    case 2: {
      const std::size_t digits = lacking.contains("big integers") ? 17 : 17 + (random() % 60);
      return tagged("int", (random() % 2 == 0 ? "-" : "") + random_digits(random, digits));
    }
    case 3:
      return random_real(random, lacking);
    case 4:
      // These bytes start with FF, so no language can take them for text.
      return tagged("bytes", "/w" + random_digits(random, 2 + (4 * (random() % 4))));
    case 5:
      return random_instant(random);
    case 6:
    case 7:
      return random_text(random);
    case 8:
    case 9: {
      Json list = Json::array();
      for (auto count = random() % 5; count > 0; --count) list.push_back(random_value(random, lacking, depth - 1));
      return list;
    }
    default:
      return random_map(random, lacking, depth);
  }
}

}  // namespace koine::test
