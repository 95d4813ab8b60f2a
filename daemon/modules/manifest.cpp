#include "daemon/modules/manifest.h"

#include <toml++/toml.h>

#include "kobject/text.h"

namespace koine {

void read_manifest(const std::filesystem::path& file, ModuleSource& source) {
  const auto mistake = [&](const toml::source_region& where, const std::string& what) {
    return Error(Fault::invalid, file.string() + ":" + std::to_string(where.begin.line) + ": " + what);
  };
  const auto text_of = [&](std::string_view key, const toml::node& node) {
    auto text = node.value_exact<std::string>().value_or("");
    if (text.empty()) throw mistake(node.source(), "'" + std::string(key) + "' takes text, in quotes and not empty");
    return text;
  };

  toml::table manifest;
  try {
    manifest = toml::parse_file(file.string());
  } catch (const toml::parse_error& error) {
    throw mistake(error.source(), error.what());
  }
  for (const auto& [key, node] : manifest) {
    if (lower_case(key) == "name") source.name = text_of(key, node);
  }
  for (const auto& [written, node] : manifest) {
    const std::string key = lower_case(written);
    if (key == "version") {
      source.version = text_of(key, node);
    } else if (key == "entry") {
      source.entry = file.parent_path() / text_of(key, node);
    } else if (key == "depends") {
      if (!node.is_array()) throw mistake(node.source(), "'depends' takes a list of names");
      for (const toml::node& needed : *node.as_array()) source.depends.push_back(text_of(key, needed));
    } else if (key == "processes") {
      const auto count = node.value_exact<std::int64_t>().value_or(0);
      if (count < 1) throw mistake(node.source(), "'processes' takes an integer from 1");
      source.processes = count;
    } else if (key == "template") {
      source.template_name = text_of(key, node);
    } else if (key != "name") {
      throw mistake(written.source(),
                    "there is no key '" + key + "'; there are name, version, entry, depends, processes and template");
    }
  }
  if (source.processes == 0 && !source.template_name.empty())
    throw mistake(manifest.source(), "a 'template' needs 'processes'");
  if (source.entry.empty()) throw mistake(manifest.source(), "it needs an 'entry': the file to run");
}

}  // namespace koine
