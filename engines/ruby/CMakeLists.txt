pkg_check_modules(RUBY REQUIRED ruby-4.0)
find_library(RUBY_LIBRARY NAMES ruby ruby-4.0 HINTS ${RUBY_LIBRARY_DIRS} REQUIRED)

koine_engine(ruby)
target_include_directories(engine_ruby SYSTEM PRIVATE ${RUBY_INCLUDE_DIRS})
target_link_libraries(engine_ruby PRIVATE ${RUBY_LIBRARY})
