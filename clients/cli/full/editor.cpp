#include <histedit.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <filesystem>
#include <iostream>

#include "clients/cli/base/console.h"
#include "clients/cli/base/input_lines.h"
#include "clients/cli/base/text.h"
#include "clients/cli/full/parts.h"

namespace koine::cli {
namespace {

constexpr int history_length = 1000;
constexpr const char* indentation = "    ";
constexpr std::wstring_view end_of_paste = L"\x1b[201~";

/// Empty where there is no home. History is a convenience, so a folder that cannot be made is no error.
std::string history_file() {
  std::filesystem::path folder = environment("XDG_STATE_HOME");
  if (folder.empty()) {
    if (environment("HOME").empty()) return "";
    folder = std::filesystem::path(environment("HOME")) / ".local/state";
  }
  std::error_code ignored;
  std::filesystem::create_directories(folder / "koine", ignored);
  return folder / "koine/history";
}

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

std::string common_start(const std::vector<std::string>& words) {
  const auto [least, most] = std::ranges::minmax(words);
  auto end = std::ranges::mismatch(least, most).in1;
  while (end != least.begin() && end != least.end() && continues_character(*end)) --end;
  return {least.begin(), end};
}

/// A line ends in CR, LF or both, and libedit has the terminal swap the two.
std::wstring with_newlines(std::wstring_view text) {
  std::wstring lines;
  while (!text.empty()) {
    lines += text.front() == L'\r' ? L'\n' : text.front();
    text.remove_prefix(text.starts_with(L"\r\n") || text.starts_with(L"\n\r") ? 2 : 1);
  }
  return lines;
}

class TerminalEditor final : public LineEditor {
 public:
  explicit TerminalEditor(Completer completer) : completer_(std::move(completer)) {
    HistEvent event;
    history(history_.get(), &event, H_SETSIZE, history_length);
    history(history_.get(), &event, H_SETUNIQUE, 1);
    history(history_.get(), &event, H_LOAD, history_file_.c_str());
    el_set(editor_.get(), EL_CLIENTDATA, this);
    el_set(editor_.get(), EL_EDITOR, "emacs");
    el_set(editor_.get(), EL_SIGNAL, 1);
    el_set(editor_.get(), EL_HIST, history, history_.get());
    el_set(editor_.get(), EL_PROMPT, +[](EditLine* editor) { return of(editor).prompt_.data(); });
    el_set(editor_.get(), EL_ADDFN, "complete", "", +[](EditLine* editor, int) { return of(editor).complete(); });
    el_set(editor_.get(), EL_BIND, "^I", "complete", nullptr);
    el_set(editor_.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(editor_.get(), EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_set(editor_.get(), EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
    el_source(editor_.get(), nullptr);
    // After the user's settings, since choosing an editor there drops all bindings.
    el_set(editor_.get(), EL_ADDFN, "paste", "", +[](EditLine* editor, int) { return of(editor).paste(); });
    el_set(editor_.get(), EL_BIND, "\\e[200~", "paste", nullptr);
  }

  std::optional<std::string> read_line(const std::string& prompt) override {
    prompt_ = prompt;
    int count = 0;
    ask_for_paste_marks(true);
    const char* const typed = el_gets(editor_.get(), &count);
    ask_for_paste_marks(false);
    if (typed == nullptr) {
      std::cout << '\n' << std::flush;
      check_interrupt();
      return std::nullopt;
    }
    std::string line = typed;
    if (line.ends_with('\n')) line.pop_back();
    if (!split(line, " \t\n").empty()) remember(line);
    return line;
  }

 private:
  static TerminalEditor& of(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return *static_cast<TerminalEditor*>(self);
  }

  void remember(const std::string& line) {
    HistEvent event;
    history(history_.get(), &event, H_ENTER, line.c_str());
    history(history_.get(), &event, H_SAVE, history_file_.c_str());
  }

  void ask_for_paste_marks(bool wanted) {
    int edits = 0;
    el_get(editor_.get(), EL_EDITMODE, &edits);
    if (edits == 0 || isatty(STDOUT_FILENO) == 0 || environment("TERM") == "dumb") return;
    std::cout << (wanted ? "\x1b[?2004h" : "\x1b[?2004l") << std::flush;
  }

  /// Inserts what comes before the closing mark as text, so that no tab completes and no line ending runs it.
  unsigned char paste() {
    std::wstring text;
    for (wchar_t letter = 0; !text.ends_with(end_of_paste); text += letter) {
      if (el_wgetc(editor_.get(), &letter) != 1) return CC_EOF;
    }
    text.resize(text.size() - end_of_paste.size());
    el_winsertstr(editor_.get(), with_newlines(text).c_str());
    return CC_REFRESH;
  }

  unsigned char complete() {
    const LineInfo* const line = el_line(editor_.get());
    const std::string before_cursor(line->buffer, line->cursor);
    if (split(before_cursor, " ").empty()) {
      el_insertstr(editor_.get(), indentation);
      return CC_REFRESH;
    }
    const auto [prefix, matches] = completer_(before_cursor);
    if (matches.empty()) return CC_ERROR;
    const std::string agreed = common_start(matches);
    if (agreed.size() <= prefix.size() && matches.size() > 1) {
      std::cout << '\n' << join(matches, "  ") << '\n' << std::flush;
      return CC_REDISPLAY;
    }
    const auto characters = std::ssize(prefix) - std::ranges::count_if(prefix, continues_character);
    el_deletestr(editor_.get(), static_cast<int>(characters));
    el_insertstr(editor_.get(), agreed.c_str());
    return CC_REFRESH;
  }

  Completer completer_;
  std::string prompt_;
  std::string history_file_ = history_file();
  std::unique_ptr<History, decltype(&history_end)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, decltype(&el_end)> editor_{el_init("koine", stdin, stdout, stderr), el_end};
};

class PipedLines final : public LineEditor {
 public:
  std::optional<std::string> read_line(const std::string& /*prompt*/) override { return input_lines().take(); }
};

}  // namespace

std::unique_ptr<LineEditor> open_editor(Completer completer) {
  if (isatty(STDIN_FILENO) == 0) return std::make_unique<PipedLines>();
  // Code is UTF-8 whatever the user's locale, and libedit drops what its locale cannot read.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  return std::make_unique<TerminalEditor>(std::move(completer));
}

}  // namespace koine::cli
