#pragma once

#include "engines/ruby/crossing.h"
#include "kobject/error.h"

namespace koine::ruby {

/// What `exception` is to other languages, with the frames that it has passed since it last entered Ruby.
/// It runs the exception's own methods, so it may throw a Jump.
Error error_from(InRuby& ruby, VALUE exception);

/// For an exception that `error_from` cannot read.
Error unreadable_error(VALUE exception);

/// The exception to raise for `error`: the original, where it is Ruby's own.
VALUE exception_for(InRuby& ruby, const Error& error);

/// An instance of `Koine::Stop` or its subclass, which leaves Ruby as `reason`.
VALUE stop_from(InRuby& ruby, VALUE klass, const Error& reason);

void define_errors();

}  // namespace koine::ruby
