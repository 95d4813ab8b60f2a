#pragma once

namespace koine::ruby {

/// Makes `Koine::Native::ThreadMarks` and `FiberMarks`, which the glue puts before Thread and Fiber's own class. They
/// set `is_thread_marked`, and so does the use of a Fiber, which no other thread could resume.
void define_thread_marks();

}  // namespace koine::ruby
