#include "clients/cli/rpc/results.h"

#include <algorithm>

#include "clients/cli/base/failure.h"

namespace koine::cli {

void print_value(Client& client, const Options& options, const Json& value) {
  if (options.json) {
    print_line(serialize(value));
  } else if (is_handle(value) && client.keeps_handles()) {
    print_line(client.run_script("get", {{"target", value}, {"as", "repr"}}, usual_deadline(options)));
  } else {
    print_line(display(value));
  }
  // A named workspace would keep the handle for good, and only wire JSON lets the user send it back.
  if (!options.json && options.workspace && is_handle(value)) {
    client.request("release", client.with_workspace({{"refs", Json::array({value})}}), soon());
  }
}

void print_result(Client& client, const Options& options, const Json& value) {
  if (options.json || !value.is_null()) print_value(client, options, value);
}

int print_job(const Options& options, const Json& started) {
  print_line(options.json ? serialize(started) : display(started.at("job")));
  return exit_status::success;
}

void print_rows(const Options& options, const std::vector<std::string>& columns, const Json& rows) {
  if (options.json) return print_line(serialize(rows));
  std::vector<std::string> lines(rows.size() + 1);
  std::size_t margin = 0;
  for (const std::string& column : columns) {
    for (std::size_t index = 0; index < lines.size(); ++index) {
      const Json cell = index == 0 ? Json(column) : rows.at(index - 1).value(column, Json());
      lines[index].resize(margin, ' ');
      lines[index] += cell.is_null() ? "-" : display(cell);
    }
    margin = std::ranges::max(lines, {}, &std::string::size).size() + 2;
  }
  std::string table;
  for (const std::string& line : lines) table += line + '\n';
  write_text(STDOUT_FILENO, table);
}

}  // namespace koine::cli
