#include <poll.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <csignal>
#include <map>

#include "clients/cli/base/input_lines.h"
#include "clients/cli/base/text.h"
#include "clients/cli/commands.h"
#include "clients/cli/link/extras.h"
#include "clients/cli/rpc/client.h"
#include "clients/cli/rpc/languages.h"
#include "clients/cli/rpc/remote_error.h"

namespace koine::cli {
namespace {

constexpr std::chrono::seconds completion_timeout{2};

constexpr const char* help_text = R"(.LANGUAGE  Switch language, as in .js, .py or .rb; all share one workspace
.exit      Leave, as Ctrl-D does
Tab        Complete a name, or indent
Ctrl-C     Stop the running code, or drop what you have typed
Ctrl-R     Search the history
An empty line ends an indented block.)";

/// The line, if it is a dot and a word.
std::optional<std::string_view> directive_in(std::string_view line) {
  const auto words = split(line, " \t\r");
  const bool is_directive = words.size() == 1 && words[0].size() > 1 && words[0].starts_with('.') &&
                            std::isalpha(static_cast<unsigned char>(words[0][1])) != 0;
  return is_directive ? std::optional(words[0]) : std::nullopt;
}

bool is_blank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

bool is_indented(std::string_view line) {
  const auto start = line.find_first_not_of(" \t\r");
  return start != 0 && start != std::string_view::npos;
}

/// Whether a line ends in a colon, comments aside. Such a block has no closing word, so it may always go on.
bool opens_indented_block(std::string_view code) {
  for (auto colon = code.find(':'); colon != std::string_view::npos; colon = code.find(':', colon + 1)) {
    if (code.find_first_of("#\n", colon) == code.find_first_not_of(" \t\r", colon + 1)) return true;
  }
  return false;
}

/// Whether the line belongs to an indented block that stands before it.
bool goes_on_with_block(std::string_view line) {
  constexpr std::array<std::string_view, 4> clauses{"elif", "else", "except", "finally"};
  const std::string_view word = line.substr(0, line.find_first_of(" \t(*:"));
  return is_blank(line) || is_indented(line) || line.starts_with('#') || std::ranges::count(clauses, word) != 0;
}

bool more_input_waits() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) == 1 && (input.revents & POLLIN) != 0;
}

class Repl {
 public:
  explicit Repl(const Invocation& invocation)
      : options_(invocation.options),
        client_(invocation),
        languages_(client_),
        language_(languages_.require(options_.language.value_or(languages_.names().at(0)))),
        editor_(invocation.extras->open_editor([this](const std::string& line) { return complete(line); })) {}

  int run() {
    input_lines().stop_reading_ahead();
    client_.prepare_workspace();
    if (interactive_) print_line("Koine, with " + join(languages_.names(), ", ") + ". Type .help for help.");
    while (!exit_status_) {
      try {
        take_entry();
      } catch (const Interrupted& interrupt) {
        if (!interactive_ || interrupt.status() != exit_status::signal_base + SIGINT) throw;
        unfinished_.clear();
        block_may_have_ended_ = false;
      } catch (const UsageError& mistake) {
        mistake.report(false);
      }
    }
    const int hooks = client_.finish_early(never);
    return hooks != exit_status::success ? hooks : *exit_status_;
  }

 private:
  void take_entry() {
    const auto entry =
        editor_->read_line(unfinished_.empty() ? language_ + "> " : std::string(language_.size(), '.') + "> ");
    if (!entry) {
      exit_status_ = exit_status::success;
      return evaluate();
    }
    std::string_view rest = *entry;
    // Pasted lines run together, up to a directive.
    for (auto end = rest.find('\n'); end != std::string_view::npos && !exit_status_; end = rest.find('\n')) {
      add_line(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    if (exit_status_ || !add_line(rest)) return;
    const std::string_view earlier(unfinished_.data(), unfinished_.size() - rest.size() - 1);
    const bool in_block = opens_indented_block(earlier);
    // An empty line that others follow at once was not typed, so the next one tells whether the block goes on.
    block_may_have_ended_ = in_block && is_blank(rest) && more_input_waits();
    if (!block_may_have_ended_ && !(in_block && (is_indented(rest) || rest.starts_with('#')))) evaluate();
  }

  /// Returns whether it was code.
  bool add_line(std::string_view line) {
    const bool ends_block = block_may_have_ended_ && !goes_on_with_block(line);
    if (ends_block && !interactive_) {
      // The block may read this line as its input.
      input_lines().put_back(std::string(line));
      evaluate();
      return false;
    }
    const auto directive = directive_in(line);
    if (ends_block || (directive && line.starts_with('.') && is_known(*directive))) evaluate();
    if (exit_status_ || (unfinished_.empty() && is_blank(line))) return false;
    if (directive && unfinished_.empty()) {
      obey(*directive);
      return false;
    }
    unfinished_.append(line) += '\n';
    return true;
  }

  [[nodiscard]] bool is_known(std::string_view directive) const {
    return directive == ".exit" || directive == ".help" || languages_.find(directive);
  }

  void obey(std::string_view directive) {
    if (directive == ".exit") {
      exit_status_ = exit_status::success;
    } else if (directive == ".help") {
      print_line(help_text);
    } else {
      language_ = languages_.require(directive);
    }
  }

  void evaluate() {
    block_may_have_ended_ = false;
    if (unfinished_.empty()) return;
    std::string code = std::exchange(unfinished_, {});
    try {
      const std::string& nothing = display_of_nothing();
      const std::string shown = display_of(code, deadline_for(options_));
      if (shown != nothing) print_line(shown);
    } catch (const RemoteError& error) {
      if (error.is(ErrorCode::exited)) {
        exit_status_ = error.status();
      } else if (error.is(ErrorCode::ended)) {
        throw;
      } else if (error.is_incomplete_input() && !exit_status_) {
        unfinished_ = std::move(code);
      } else {
        error.report(false);
      }
    } catch (const Interrupted&) {
      if (interactive_) tell("\nInterrupted\n");
      throw;
    }
  }

  std::string display_of(const std::string& code, Deadline deadline) {
    return client_.run_code("evaluate", {{"language", language_}, {"code", code}, {"as", "repr"}}, deadline);
  }

  /// How the language shows the result of code that has none, which is not worth a line.
  const std::string& display_of_nothing() {
    if (!nothings_.contains(language_)) nothings_.emplace(language_, display_of("", deadline_for(options_)));
    return nothings_.at(language_);
  }

  Completions complete(const std::string& line) noexcept {
    try {
      const Json found = client_.request_in_workspace("complete", {{"language", language_}, {"code", line}},
                                                      deadline_after(completion_timeout));
      return {found.at("prefix"), found.at("matches")};
    } catch (const std::exception&) {
      return {};
    }
  }

  const Options& options_;
  const bool interactive_ = isatty(STDIN_FILENO) != 0;
  Client client_;
  Languages languages_;
  std::string language_;
  std::unique_ptr<LineEditor> editor_;
  std::string unfinished_;
  bool block_may_have_ended_ = false;
  std::map<std::string, std::string> nothings_;
  std::optional<int> exit_status_;
};

}  // namespace

int repl(const Invocation& invocation) { return Repl(invocation).run(); }

}  // namespace koine::cli
