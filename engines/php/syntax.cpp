#include "engines/php/syntax.h"

#include <algorithm>
#include <span>

#include "engines/php/top_level.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

using namespace std::string_view_literals;

struct {
  bool expected = false;
  bool has_added_semicolon = false;
  bool has_constants = false;
  Retirements retired;
} evaluated;

std::span<zend_ast*> children_of(zend_ast* list) {
  return {zend_ast_get_list(list)->child, zend_ast_get_list(list)->children};
}

/// Returns whether there was one to retire.
bool retire(HashTable* table, const std::string& key) {
  const std::size_t before = TopLevel::current()->retirements();
  TopLevel::current()->retire(table, Owned::text(key).string());
  return TopLevel::current()->retirements() > before;
}

void retire_redeclared(zend_ast* statement, std::string& prefix) {
  if (statement == nullptr) return;
  const auto key = [&] { return prefix + lower_case(view(reinterpret_cast<zend_ast_decl*>(statement)->name)); };
  switch (statement->kind) {
    case ZEND_AST_STMT_LIST:
      for (zend_ast* inner : children_of(statement)) retire_redeclared(inner, prefix);
      break;
    case ZEND_AST_NAMESPACE:
      prefix = statement->child[0] == nullptr ? "" : lower_case(view(zend_ast_get_str(statement->child[0]))) + "\\";
      retire_redeclared(statement->child[1], prefix);
      break;
    case ZEND_AST_FUNC_DECL:
      if (retire(EG(function_table), key())) ++evaluated.retired.functions;
      break;
    case ZEND_AST_CLASS:
      if (retire(EG(class_table), key())) ++evaluated.retired.classes;
      break;
    case ZEND_AST_CONST_DECL:
      evaluated.has_constants = true;
      for (zend_ast* constant : children_of(statement)) {
        retire(EG(zend_constants), prefix + std::string(view(zend_ast_get_str(constant->child[0]))));
      }
      break;
    case ZEND_AST_HALT_COMPILER:
      evaluated.has_constants = true;
      retire(EG(zend_constants), std::string("\0__COMPILER_HALT_OFFSET__\0"sv).append(view(CG(compiled_filename))));
      break;
    default:
      break;
  }
}

bool is_expression(const zend_ast& statement) {
  switch (statement.kind) {
    case ZEND_AST_BREAK:
    case ZEND_AST_CLASS:
    case ZEND_AST_CONST_DECL:
    case ZEND_AST_CONTINUE:
    case ZEND_AST_DECLARE:
    case ZEND_AST_DO_WHILE:
    case ZEND_AST_ECHO:
    case ZEND_AST_FOR:
    case ZEND_AST_FOREACH:
    case ZEND_AST_FUNC_DECL:
    case ZEND_AST_GOTO:
    case ZEND_AST_GROUP_USE:
    case ZEND_AST_HALT_COMPILER:
    case ZEND_AST_IF:
    case ZEND_AST_LABEL:
    case ZEND_AST_NAMESPACE:
    case ZEND_AST_RETURN:
    case ZEND_AST_STMT_LIST:
    case ZEND_AST_SWITCH:
    case ZEND_AST_TRY:
    case ZEND_AST_USE:
    case ZEND_AST_WHILE:
      return false;
    default:
      return true;
  }
}

/// Null where the list has only empty statements.
zend_ast** last_statement(zend_ast* list) {
  zend_ast** last = nullptr;
  for (zend_ast*& statement : children_of(list)) {
    if (statement != nullptr) last = &statement;
  }
  const bool is_braced_namespace =
      last != nullptr && (*last)->kind == ZEND_AST_NAMESPACE && (*last)->child[1] != nullptr;
  return is_braced_namespace ? last_statement((*last)->child[1]) : last;
}

bool ends_with_empty_body(zend_ast* statement) {
  if (statement == nullptr) return true;
  switch (statement->kind) {
    case ZEND_AST_IF:
      return ends_with_empty_body(children_of(statement).back()->child[1]);
    case ZEND_AST_WHILE:
      return ends_with_empty_body(statement->child[1]);
    case ZEND_AST_FOR:
    case ZEND_AST_FOREACH:
      return ends_with_empty_body(statement->child[3]);
    default:
      return false;
  }
}

void edit_tree(zend_ast* root) {
  if (!std::exchange(evaluated.expected, false)) return;
  zend_ast** const last = last_statement(root);
  if (last == nullptr) return;
  if (evaluated.has_added_semicolon && ends_with_empty_body(*last)) zend_error(E_COMPILE_ERROR, "%s", missing_body);
  if (is_expression(**last)) *last = zend_ast_create_1(ZEND_AST_RETURN, *last);
  std::string prefix;
  retire_redeclared(root, prefix);
}

constexpr std::string_view open_tag = "<?php";

std::size_t mark_length(std::string_view code) { return code.starts_with("\xEF\xBB\xBF") ? 3 : 0; }

/// The length of a byte order mark and a `#!` line.
std::size_t header_length(std::string_view code) {
  const std::size_t mark = mark_length(code);
  return code.substr(mark).starts_with("#!") ? std::min(code.find('\n'), code.size() - 1) + 1 : mark;
}

std::size_t start_of(std::string_view code) {
  return std::min(code.find_first_not_of(" \t\r\n", header_length(code)), code.size());
}

bool starts_with_tag(std::string_view code) { return lower_case(code.substr(0, open_tag.size())) == open_tag; }

}  // namespace

Prepared prepare(std::string_view code) {
  const std::size_t first = start_of(code);
  const std::string_view rest = code.substr(first);
  const bool has_tag = starts_with_tag(rest);
  // No statement starts with `<` but a heredoc, so this is a template.
  if (!has_tag && rest.starts_with('<') && !rest.starts_with("<<<")) {
    return {std::string(code.substr(mark_length(code))), ZEND_COMPILE_POSITION_AT_SHEBANG};
  }
  // The compiler gives no program for no text.
  std::string blanked = code.empty() ? " " : std::string(code);
  const auto lead = std::span(blanked).first(first + (has_tag ? open_tag.size() : 0));
  std::ranges::replace_if(lead, [](char letter) { return letter != '\n' && letter != '\r'; }, ' ');
  return {std::move(blanked), ZEND_COMPILE_POSITION_AFTER_OPEN_TAG};
}

std::string_view space_before_tag(std::string_view code) {
  const std::size_t first = start_of(code);
  return starts_with_tag(code.substr(first)) ? code.substr(0, first).substr(header_length(code)) : "";
}

bool may_start_with_text(std::string_view code) {
  const std::string rest = lower_case(code.substr(start_of(code)));
  return !rest.starts_with('<') && (rest.find(open_tag) != std::string::npos || rest.find("<?=") != std::string::npos);
}

bool could_be_mended(std::string_view message) {
  return message.starts_with("syntax error, unexpected end of file") ||
         message.starts_with("syntax error, unexpected string content") ||
         message.starts_with("Unterminated comment") ||
         (message.starts_with("Unclosed '") && message.find("does not match") == std::string_view::npos);
}

void install_syntax() { zend_ast_process = edit_tree; }

void expect_evaluated_code(bool has_added_semicolon) {
  evaluated = {.expected = true, .has_added_semicolon = has_added_semicolon};
}

void finish_evaluated_code() {
  evaluated.expected = false;
  evaluated.retired = {};
}

Retirements retirements_of_compilation() { return evaluated.retired; }
bool declared_constants() { return evaluated.has_constants; }

}  // namespace koine::php
