#pragma once

#include "engines/js/in_js.h"
#include "kobject/error.h"

namespace koine::js {

void prepare_errors(InJs& js);

/// What a script threw, as it leaves the current entry.
Error error_from(InJs& js, const v8::TryCatch& caught) noexcept;
/// The same for the reason of a rejected promise.
Error error_from_rejection(InJs& js, Handle reason) noexcept;

/// What JavaScript sees of `error`: the value that it threw itself, a ForeignError, or a native exception.
Handle exception_for(InJs& js, const Error& error);
/// Throws that in the running script, or terminates it for a stop or an exit. The caller must return to V8.
void raise(InJs& js, const Error& error) noexcept;

}  // namespace koine::js
