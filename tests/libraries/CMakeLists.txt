add_test(NAME libraries/install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install)
set_tests_properties(libraries/install PROPERTIES FIXTURES_SETUP libraries)

# Only root can install Debian's packages, so CTest lists the files that lack theirs as not run.
set(php_packages_needs /usr/share/php/Twig /usr/share/php/Monolog /usr/share/php/Symfony/Component/Yaml
  /usr/share/php/Symfony/Component/EventDispatcher)
set(ruby_sequel_needs /usr/lib/ruby/vendor_ruby/sequel.rb)

file(GLOB files CONFIGURE_DEPENDS *.txt)
list(FILTER files EXCLUDE REGEX /CMakeLists.txt$)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  if(name MATCHES ^php_ AND NOT TARGET engine_php)
    continue()
  endif()
  add_test(NAME libraries/${name} COMMAND scenario_tests --test-case=libraries/${name})
  set_tests_properties(libraries/${name} PROPERTIES FIXTURES_REQUIRED libraries TIMEOUT 600)
  # As a glob, so that the next build notices a package that has come or gone.
  file(GLOB found CONFIGURE_DEPENDS ${${name}_needs} ${file})
  set(missing ${${name}_needs})
  list(REMOVE_ITEM missing ${found})
  if(missing)
    set_tests_properties(libraries/${name} PROPERTIES DISABLED ON)
  endif()
endforeach()
