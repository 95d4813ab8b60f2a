#include <algorithm>
#include <cctype>
#include <csignal>
#include <map>

#include "clients/cli/client.h"
#include "clients/cli/commands.h"
#include "clients/cli/extras.h"
#include "clients/cli/languages.h"
#include "clients/cli/remote_error.h"
#include "clients/cli/text.h"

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

class Repl {
 public:
  explicit Repl(const Invocation& invocation)
      : options_(invocation.options),
        client_(invocation),
        languages_(client_),
        language_(languages_.require(options_.language.value_or(languages_.names().at(0)))),
        editor_(invocation.extras->open_editor([this](const std::string& line) { return complete(line); })) {}

  int run() {
    client_.configure_workspace();
    if (interactive_) print_line("Koine, with " + join(languages_.names(), ", ") + ". Type .help for help.");
    while (!exit_status_) {
      try {
        take_line();
      } catch (const Interrupted& interrupt) {
        if (!interactive_ || interrupt.status() != exit_status::signal_base + SIGINT) throw;
        unfinished_.clear();
      } catch (const UsageError& mistake) {
        mistake.report(false);
      }
    }
    const int hooks = client_.finish_early(never);
    return hooks != exit_status::success ? hooks : *exit_status_;
  }

 private:
  void take_line() {
    const auto line =
        editor_->read_line(unfinished_.empty() ? language_ + "> " : std::string(language_.size(), '.') + "> ");
    if (!line) {
      exit_status_ = exit_status::success;
      if (!unfinished_.empty()) evaluate();
    } else if (const auto directive = directive_in(*line); directive && unfinished_.empty()) {
      obey(*directive);
    } else if (!unfinished_.empty() || !split(*line, " \t\r").empty()) {
      const bool block_may_go_on = is_indented(*line) && opens_indented_block(unfinished_);
      unfinished_ += *line + '\n';
      if (!block_may_go_on) evaluate();
    }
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
    std::string code = std::exchange(unfinished_, {});
    try {
      const std::string& nothing = display_of_nothing();
      const std::string shown = display_of(code, deadline_for(options_));
      if (shown != nothing) print_line(shown);
    } catch (const RemoteError& error) {
      if (error.is(ErrorCode::exited)) {
        exit_status_ = error.status();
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
    return client_.run_script("evaluate", {{"language", language_}, {"code", code}, {"as", "repr"}}, deadline);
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
  std::map<std::string, std::string> nothings_;
  std::optional<int> exit_status_;
};

}  // namespace

int repl(const Invocation& invocation) { return Repl(invocation).run(); }

}  // namespace koine::cli
