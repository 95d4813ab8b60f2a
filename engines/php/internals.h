#pragma once

// The parts of PHP that the engine uses and that PHP does not promise to keep. They hold for PHP 8.2.x without thread
// safety. The compiler checks their names, the loader their symbols, and the functions below the rest. For another
// version, read each against PHP's source.
//
// | File           | Relies on                                                                                        |
// | -------------- | ------------------------------------------------------------------------------------------------ |
// | top_level      | Swapping the tables, arena, handlers and shutdown functions in EG, CG and BG. Built-in entries   |
// |                | come first in each table. What `destroy_zend_class` and `destroy_op_array` free                  |
// | executor       | `zend_execute_ex`, two reserved slots of each function, the layout of a run-time cache, and a    |
// |                | Fiber's handle lying at the top of its stack                                                     |
// | crossing       | A frame of its own at the bottom of the chain; `EG(exception)`, `EG(fake_scope)`                 |
// | program        | `zend_compile_string` and `_file`, the compiler's state after a fatal error, pushing a top-level |
// |                | frame, and the operands of DECLARE_CLASS, DECLARE_ANON_CLASS and DECLARE_FUNCTION                |
// | syntax         | `zend_ast_process`, the shapes of statements, the parser's messages, and the hidden name of      |
// |                | `__COMPILER_HALT_OFFSET__`                                                                       |
// | bare_names     | The constants and cache slot of INIT_FCALL_BY_NAME and INIT_NS_FCALL_BY_NAME; `zend_autoload`    |
// | hooks          | The cache slot of ASSIGN_OBJ, and handlers that belong to one object                             |
// | interrupt      | `zend_interrupt_function` and its callers, and which temporaries PHP frees as it unwinds         |
// | errors         | The objects that unwind for `exit` and for a destroyed Fiber; `PG(last_error_*)`                 |
// | fatal          | `zend_error_cb`, `EG(bailout)`, the messages of a full heap, and `EG(delayed_oom)` if it exists  |
// | overflow       | That a jump may leave PHP's own code from a signal handler                                       |
// | runtime        | The hooks that intern strings, `SIGG(reset)`, `PG(during_request_startup)`                       |
// | exit_hooks     | The order of `php_request_shutdown`, and how its steps fail where there is no frame              |
// | process        | The caches of `stat` and of real paths, and which functions of pcntl and posix touch the process |
// | template       | The flags that say a random generator is seeded, and `PG(php_sys_temp_dir)`                      |
// | sweep          | The object store, static variables, class constants and a generator's frame                      |
// | native_object  | An unused bit of a generator's flags                                                             |
// | native_file    | An unused bit of a stream's flags, and where an SplFileObject keeps its stream                   |
// | foreign_file   | That an unbuffered stream fills its own buffer only to read a line                               |
// | input          | The `eof` bit of a stream, and the operations of the wrapper of plain files                      |
// | empty_map      | That PHP copies an immutable array before any edit                                               |
// | stand_ins      | The operands of FETCH_CLASS                                                                      |
// | class_tests    | The operands of INSTANCEOF and CATCH                                                             |
// | counterpart    | Adding methods to a linked class, and what its interfaces cache of them                          |
// | proxy          | That a method flagged as a constructor may be overridden freely; the live range of NEW           |
// | live_array     | The layout of packed and hashed arrays                                                           |

namespace koine::php {

/// Once PHP's extensions have started: throws, naming the part, if one is missing or another extension has taken it.
void check_internals();
/// Likewise, once some PHP code has run.
void check_executor();

}  // namespace koine::php
