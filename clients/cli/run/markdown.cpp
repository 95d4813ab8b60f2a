#include "clients/cli/run/markdown.h"

#include <cmark-gfm.h>

#include <memory>

#include "clients/cli/base/text.h"

namespace koine::cli {

std::vector<FencedBlock> fenced_blocks(std::string_view markdown) {
  const std::unique_ptr<cmark_node, decltype(&cmark_node_free)> document(
      cmark_parse_document(markdown.data(), markdown.size(), CMARK_OPT_DEFAULT), cmark_node_free);
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(cmark_iter_new(document.get()), cmark_iter_free);
  std::vector<FencedBlock> blocks;
  while (cmark_iter_next(walk.get()) != CMARK_EVENT_DONE) {
    cmark_node* const node = cmark_iter_get_node(walk.get());
    if (cmark_node_get_type(node) != CMARK_NODE_CODE_BLOCK) continue;
    // Other tools write `js,norun`, `{python}` and `js{1,3}`.
    const auto tags = split(cmark_node_get_fence_info(node), " \t,{}");
    if (tags.empty()) continue;
    blocks.push_back({{tags.begin(), tags.end()}, cmark_node_get_literal(node), cmark_node_get_start_line(node)});
  }
  return blocks;
}

}  // namespace koine::cli
