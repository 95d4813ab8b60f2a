#include "daemon/transport/media_types.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "kobject/text.h"

namespace koine {
namespace {

struct MediaType {
  std::string_view ending;
  std::string_view name;
};

constexpr auto known_media_types = std::to_array<MediaType>({
    {".apng", "image/apng"},
    {".atom", "application/atom+xml"},
    {".avif", "image/avif"},
    {".bmp", "image/bmp"},
    {".cjs", "text/javascript"},
    {".css", "text/css"},
    {".csv", "text/csv"},
    {".flac", "audio/flac"},
    {".gif", "image/gif"},
    {".gz", "application/gzip"},
    {".htm", "text/html"},
    {".html", "text/html"},
    {".ico", "image/x-icon"},
    {".ics", "text/calendar"},
    {".jpeg", "image/jpeg"},
    {".jpg", "image/jpeg"},
    {".js", "text/javascript"},
    {".json", "application/json"},
    {".m4a", "audio/mp4"},
    {".map", "application/json"},
    {".md", "text/markdown"},
    {".mjs", "text/javascript"},
    {".mov", "video/quicktime"},
    {".mp3", "audio/mpeg"},
    {".mp4", "video/mp4"},
    {".ogg", "audio/ogg"},
    {".ogv", "video/ogg"},
    {".opus", "audio/ogg"},
    {".otf", "font/otf"},
    {".pdf", "application/pdf"},
    {".png", "image/png"},
    {".rss", "application/rss+xml"},
    {".svg", "image/svg+xml"},
    {".tar", "application/x-tar"},
    {".ttf", "font/ttf"},
    {".txt", "text/plain"},
    {".vtt", "text/vtt"},
    {".wasm", "application/wasm"},
    {".wav", "audio/wav"},
    {".webm", "video/webm"},
    {".webmanifest", "application/manifest+json"},
    {".webp", "image/webp"},
    {".woff", "font/woff"},
    {".woff2", "font/woff2"},
    {".xhtml", "application/xhtml+xml"},
    {".xml", "application/xml"},
    {".yaml", "application/yaml"},
    {".yml", "application/yaml"},
    {".zip", "application/zip"},
});

}  // namespace

std::string media_type_of(const std::filesystem::path& file) {
  const auto* const found =
      std::ranges::find(known_media_types, lower_case(file.extension().native()), &MediaType::ending);
  if (found == known_media_types.end()) return "application/octet-stream";
  return std::string(found->name) + (found->name.starts_with("text/") ? "; charset=utf-8" : "");
}

}  // namespace koine
