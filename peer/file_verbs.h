#pragma once

#include "host/files/folder.h"
#include "peer/encoding.h"
#include "peer/message.h"

namespace koine::peer {

constexpr bool is_about_files(Verb verb) { return verb >= Verb::read_file && verb <= Verb::list_folder; }

/// The values are the arguments of Folder's method, with null for one that is absent.
inline Value answer_about_files(const Folder& folder, Verb verb, const Values& values) {
  const auto count_at = [&](std::size_t index) {
    return values.at(index).is_null() ? std::nullopt : std::optional(values.at(index).as_integer());
  };
  const std::string& path = values.at(0).as_bytes();
  switch (verb) {
    case Verb::read_file:
      return folder.read(path, values.at(1).as_integer(), count_at(2), values.at(3).as_integer());
    case Verb::write_file:
      folder.write(path, values.at(1).as_bytes(), count_at(2), count_at(3));
      return {};
    case Verb::move_file:
      if (values.at(2).as_boolean()) {
        folder.install(path, values.at(1).as_bytes(), count_at(3));
      } else {
        folder.move(path, values.at(1).as_bytes());
      }
      return {};
    case Verb::remove_file:
      return folder.remove(path);
    case Verb::list_folder:
      return folder.list(path, values.at(1).as_boolean());
    default:
      Decoder::malformed();
  }
}

}  // namespace koine::peer
