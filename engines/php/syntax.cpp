#include "engines/php/syntax.h"

#include <span>

#include "engines/php/realm.h"
#include "kobject/text.h"

namespace koine::php {
namespace {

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
  const std::size_t before = Realm::current()->retirements();
  Realm::current()->retire(table, Owned::text(key).string());
  return Realm::current()->retirements() > before;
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

}  // namespace

Prepared prepare(std::string_view code) {
  if (code.starts_with("\xEF\xBB\xBF")) code.remove_prefix(3);
  const std::size_t shebang = code.starts_with("#!") ? std::min(code.find('\n'), code.size()) : 0;
  const std::size_t first = std::min(code.find_first_not_of(" \t\r\n", shebang), code.size());
  const std::string_view rest = code.substr(first);
  constexpr std::string_view tag = "<?php";
  if (lower_case(rest.substr(0, tag.size())) == tag) {
    return {std::string(code).erase(first, tag.size()), ZEND_COMPILE_POSITION_AFTER_OPEN_TAG};
  }
  // No statement starts with `<` but a heredoc, so this is a template.
  if (rest.starts_with('<') && !rest.starts_with("<<<")) return {std::string(code), ZEND_COMPILE_POSITION_AT_SHEBANG};
  // The compiler gives no program for no text.
  return {code.empty() ? " " : std::string(code), ZEND_COMPILE_POSITION_AFTER_OPEN_TAG};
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
