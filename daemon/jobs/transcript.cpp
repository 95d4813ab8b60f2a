#include "daemon/jobs/transcript.h"

#include <algorithm>

#include "peer/encoding.h"

namespace koine {
namespace {

/// To drop the start of a chunk moves the rest, so they are short.
constexpr std::size_t longest_chunk = 4096;

/// The first place from `at` where no character is cut.
std::size_t character_start(std::string_view text, std::size_t at) {
  while (at < text.size() && (static_cast<unsigned char>(text[at]) & 0xC0U) == 0x80U) ++at;
  return std::min(at, text.size());
}

}  // namespace

std::size_t Transcript::Chunk::weight() const {
  return sizeof(Chunk) + text.size() + (bundle.is_null() ? 0 : peer::weight_of(bundle));
}

void Transcript::add(Stream stream, std::string_view text) {
  while (!text.empty()) {
    const Chunk* const last = chunks_.empty() ? nullptr : &chunks_.back();
    if (last == nullptr || last->stream != stream || !last->bundle.is_null() || last->text.size() >= longest_chunk) {
      weight_ += chunks_.emplace_back(Chunk{.position = end_, .stream = stream}).weight();
    }
    std::string& open = chunks_.back().text;
    const std::size_t taken = character_start(text, longest_chunk - open.size());
    open.append(text.substr(0, taken));
    text.remove_prefix(taken);
    end_ += taken;
    weight_ += taken;
  }
}

void Transcript::add(const Value& bundle) {
  const Chunk& added = chunks_.emplace_back(Chunk{.position = end_,
                                                  .stream = Stream::out,
                                                  .text = bundle.as_map().find("text/plain")->as_string() + '\n',
                                                  .bundle = bundle});
  end_ += added.text.size();
  weight_ += added.weight();
}

void Transcript::trim(std::size_t most_bytes) {
  while (weight_ > most_bytes) {
    Chunk& oldest = chunks_.front();
    const std::size_t cut = character_start(oldest.text, weight_ - most_bytes);
    if (cut == oldest.text.size() || !oldest.bundle.is_null()) {
      weight_ -= oldest.weight();
      chunks_.pop_front();
    } else {
      oldest.text.erase(0, cut);
      oldest.position += cut;
      weight_ -= cut;
    }
  }
}

std::vector<Entry> Transcript::read(std::size_t since) const {
  const auto is_read = [&](const Chunk& chunk) { return chunk.position + chunk.text.size() <= since; };
  std::vector<Value> rows;
  for (auto next = std::ranges::partition_point(chunks_, is_read); next != chunks_.end();) {
    const Chunk& first = *next++;
    std::string text = first.text.substr(character_start(first.text, std::max(since, first.position) - first.position));
    for (; next != chunks_.end() && next->stream == first.stream && first.bundle.is_null() && next->bundle.is_null();
         ++next) {
      text += next->text;
    }
    std::vector<Entry> row{{"stream", first.stream == Stream::out ? "stdout" : "stderr"}, {"text", std::move(text)}};
    if (!first.bundle.is_null()) row.emplace_back("data", first.bundle);
    rows.push_back(Value::map(std::move(row)));
  }
  std::vector<Entry> page{{"chunks", Value::list(std::move(rows))}, {"next", end_}};
  const std::size_t start = chunks_.empty() ? end_ : chunks_.front().position;
  if (start > since) page.emplace_back("dropped", start - since);
  return page;
}

}  // namespace koine
