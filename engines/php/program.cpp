#include "engines/php/program.h"

#include <zend_inheritance.h>
#include <zend_language_scanner.h>

#include <cstring>

#include "engines/php/errors.h"
#include "engines/php/fatal.h"
#include "engines/php/syntax.h"
#include "engines/php/top_level.h"

namespace koine::php {
namespace {

constexpr std::size_t most_cached_programs = 256;
constexpr std::size_t longest_cached_source = std::size_t{16} << 10U;

decltype(zend_compile_string) compile_string_as_usual = nullptr;
decltype(zend_compile_file) compile_file_as_usual = nullptr;

void note_new_code() {
  if (TopLevel* top_level = TopLevel::current()) top_level->has_new_code = true;
}

std::size_t count_declarations() {
  return zend_hash_num_elements(EG(function_table)) + zend_hash_num_elements(EG(class_table));
}

/// What was added is half made, so it is dropped and not destroyed.
void shrink(HashTable* table, std::uint32_t size) {
  while (zend_hash_num_elements(table) > size) zend_hash_del_bucket(table, table->arData + table->nNumUsed - 1);
}

/// Puts the compiler back as it was if it refuses the code.
zend_op_array* compile_carefully(FunctionRef<zend_op_array*()> compile) {
  const std::size_t declarations = count_declarations();
  const std::uint32_t classes = zend_hash_num_elements(EG(class_table));
  const std::uint32_t functions = zend_hash_num_elements(EG(function_table));
  const zend_compiler_globals before = compiler_globals;
  zend_lex_state lexer;
  zend_save_lexical_state(&lexer);
  zend_op_array* code = nullptr;
  const auto refusal = attempt([&] { code = compile(); });
  if (refusal) {
    if (CG(ast_arena) != before.ast_arena) {
      zend_ast_destroy(CG(ast));
      zend_arena_destroy(CG(ast_arena));
    }
    // The code may have retired some entries before it added its own.
    const Retirements retired = retirements_of_compilation();
    shrink(EG(class_table), classes - retired.classes);
    shrink(EG(function_table), functions - retired.functions);
    CG(active_op_array) = before.active_op_array;
    CG(active_class_entry) = before.active_class_entry;
    CG(in_compilation) = before.in_compilation;
    CG(context) = before.context;
    CG(file_context) = before.file_context;
    CG(memoized_exprs) = before.memoized_exprs;
    CG(memoize_mode) = before.memoize_mode;
    CG(compiler_options) = before.compiler_options;
    CG(loop_var_stack).top = before.loop_var_stack.top;
    CG(delayed_oplines_stack).top = before.delayed_oplines_stack.top;
    CG(short_circuiting_opnums).top = before.short_circuiting_opnums.top;
  }
  zend_restore_lexical_state(&lexer);
  if (refusal) refusal->raise();
  if (count_declarations() != declarations) note_new_code();
  return code;
}

/// Links a class that is declared at run time. One that is refused is left half linked, so it leaves the table.
void link_carefully(zend_string* key, FunctionRef<void()> link) {
  const auto* type = static_cast<zend_class_entry*>(zend_hash_find_ptr(EG(class_table), key));
  if (type == nullptr) {
    zend_throw_exception(zend_ce_compile_error, "Cannot declare this class: its declaration has run already", 0);
    return;
  }
  note_new_code();
  const auto refusal = attempt(link);
  if (!refusal) return;
  Owned name;
  for_each(EG(class_table), [&](zend_string* other, zend_long, zval* entry) {
    if (Z_CE_P(entry) == type) name = Owned::adopt(zend_string_copy(other));
  });
  if (name) zend_hash_del(EG(class_table), name.string());
  CG(current_linking_class) = nullptr;
  refusal->raise();
}

zend_string* parent_named_by(const zend_op* instruction) {
  return instruction->op2_type == IS_CONST ? Z_STR_P(RT_CONSTANT(instruction, instruction->op2)) : nullptr;
}

int go_on(zend_execute_data* frame) {
  if (EG(exception) == nullptr) ++frame->opline;
  return ZEND_USER_OPCODE_CONTINUE;
}

int declare_class(zend_execute_data* frame) {
  zval* const names = RT_CONSTANT(frame->opline, frame->opline->op1);
  const auto bind = [&] { do_bind_class(names, parent_named_by(frame->opline)); };
  if (!zend_hash_exists(EG(class_table), Z_STR(names[0]))) {
    link_carefully(Z_STR(names[1]), bind);
  } else if (const auto name_in_use = attempt(bind)) {
    name_in_use->raise();
  }
  return go_on(frame);
}

int declare_anonymous_class(zend_execute_data* frame) {
  zend_string* const key = Z_STR_P(RT_CONSTANT(frame->opline, frame->opline->op1));
  auto* type = static_cast<zend_class_entry*>(zend_hash_find_ptr(EG(class_table), key));
  if (type == nullptr || (type->ce_flags & ZEND_ACC_LINKED) == 0) {
    link_carefully(key, [&] { zend_do_link_class(type, parent_named_by(frame->opline), key); });
  }
  return EG(exception) == nullptr ? ZEND_USER_OPCODE_DISPATCH : ZEND_USER_OPCODE_CONTINUE;
}

int declare_function(zend_execute_data* frame) {
  const zend_op* const instruction = frame->opline;
  auto* function = reinterpret_cast<zend_function*>(frame->func->op_array.dynamic_func_defs[instruction->op2.num]);
  note_new_code();
  if (const auto refusal = attempt([&] { do_bind_function(function, RT_CONSTANT(instruction, instruction->op1)); })) {
    refusal->raise();
  }
  return go_on(frame);
}

/// Null, with an exception pending, if it is refused.
zend_op_array* compile_evaluated(const Prepared& prepared, bool adds_semicolon, const std::string& filename) {
  TopLevel& top_level = *TopLevel::current();
  const std::size_t retired = top_level.retirements();
  const Owned text = Owned::text(adds_semicolon ? prepared.code + "\n;" : prepared.code);
  expect_evaluated_code(adds_semicolon);
  zend_op_array* const code = zend_compile_string(text.string(), filename.c_str(), prepared.start);
  finish_evaluated_code();
  if (code == nullptr) top_level.reinstate(retired);
  if (top_level.retirements() != retired) note_new_code();
  return code;
}

/// Null, with `mistake` set to the first one, if the code does not parse even with a last semicolon.
zend_op_array* compile_leniently(InPhp& php, const Prepared& prepared, const std::string& filename,
                                 ErrorDetail& mistake) {
  if (zend_op_array* code = compile_evaluated(prepared, false, filename)) return code;
  if (EG(exception)->ce != zend_ce_parse_error) php.check();
  mistake = take_exception(php).detail();
  mistake.incomplete = could_be_mended(mistake.message);
  if (!mistake.incomplete) return nullptr;
  if (zend_op_array* code = compile_evaluated(prepared, true, filename)) return code;
  const Error second = take_exception(php);
  if (second.detail().type != "ParseError" && second.detail().message != missing_body) throw Error(second);
  return nullptr;
}

zend_op_array* compile_source(InPhp& php, const Source& source) {
  const std::string filename(source.filename.empty() ? "<php>" : source.filename);
  ErrorDetail mistake;
  zend_op_array* code = compile_leniently(php, prepare(source.code), filename, mistake);
  if (code == nullptr && filename.ends_with(".php") && may_start_with_text(source.code)) {
    code = compile_leniently(php, {std::string(source.code), ZEND_COMPILE_POSITION_AT_SHEBANG}, filename, mistake);
  }
  if (code == nullptr) throw Error(mistake);
  return code;
}

}  // namespace

void install_compiler() {
  compile_string_as_usual =
      std::exchange(zend_compile_string, [](zend_string* code, const char* file, zend_compile_position start) {
        return compile_carefully([&] { return compile_string_as_usual(code, file, start); });
      });
  compile_file_as_usual = std::exchange(zend_compile_file, [](zend_file_handle* file, int type) {
    return compile_carefully([&] { return compile_file_as_usual(file, type); });
  });
  install_syntax();
  zend_set_user_opcode_handler(ZEND_DECLARE_CLASS, declare_class);
  zend_set_user_opcode_handler(ZEND_DECLARE_ANON_CLASS, declare_anonymous_class);
  zend_set_user_opcode_handler(ZEND_DECLARE_FUNCTION, declare_function);
}

Program::~Program() {
  if (is_broken()) return;
  zend_destroy_static_vars(code_);
  destroy_op_array(code_);
  efree(code_);
}

std::shared_ptr<Program> Program::from_source(InPhp& php, const Source& source) {
  TopLevel& top_level = *TopLevel::current();
  const bool may_cache = source.code.size() <= longest_cached_source;
  std::string key;
  if (may_cache) {
    key.append(source.filename).append(1, '\0').append(source.code);
    if (const auto known = top_level.programs.find(key); known != top_level.programs.end()) return known->second;
  }
  const std::size_t declared = count_declarations() + top_level.retirements();
  auto program = std::make_shared<Program>(compile_source(php, source));
  php.check();
  // Compiling is what declares functions and classes, so such code must be compiled each time.
  if (may_cache && count_declarations() + top_level.retirements() == declared && !declared_constants() &&
      program->code_->static_variables == nullptr) {
    if (top_level.programs.size() >= most_cached_programs) top_level.programs.clear();
    top_level.programs.emplace(std::move(key), program);
  }
  return program;
}

std::shared_ptr<Program> Program::from_file(InPhp& php, const std::filesystem::path& file) {
  // A stream would use up the numbers of the first resources, which scripts expect to be their standard streams.
  FILE* const opened = std::fopen(file.c_str(), "rbe");
  if (opened == nullptr) throw Error(Fault::not_found, "cannot read " + file.native() + ": " + std::strerror(errno));
  zend_file_handle handle;
  zend_stream_init_fp(&handle, opened, file.c_str());
  zend_op_array* const code = zend_compile_file(&handle, ZEND_REQUIRE);
  zend_destroy_file_handle(&handle);
  php.check();
  return std::make_shared<Program>(code);
}

Owned Program::run(InPhp& php) const {
  zend_execute_data* const frame = zend_vm_stack_push_call_frame(ZEND_CALL_TOP_CODE | ZEND_CALL_HAS_SYMBOL_TABLE,
                                                                 reinterpret_cast<zend_function*>(code_), 0, nullptr);
  frame->symbol_table = &EG(symbol_table);
  Owned result;
  zend_init_code_execute_data(frame, code_, result.get());
  zend_execute_ex(frame);
  zend_vm_stack_free_call_frame(frame);
  // A frame keeps the top-level variables that it names in its own slots, and this one has taken them from it.
  zend_execute_data* const outer = php.top_level_frame(TopLevel::current());
  if (outer != nullptr && code_->last_var > 0) {
    zend_attach_symbol_table(outer);
    ZEND_ADD_CALL_FLAG(outer, ZEND_CALL_NEEDS_REATTACH);
  }
  return result;
}

}  // namespace koine::php
