#pragma once

#include <functional>

namespace koine {

class OpenLinks;

/// Joins the parent's input and output, which may be pipes, files or a terminal, to a socket, and gives the other
/// end of that. `ended` runs on a thread of its own once all output is written, or the parent takes no more.
int bridge_to_socket(int input, int output, OpenLinks& open_links, std::function<void()> ended);

}  // namespace koine
