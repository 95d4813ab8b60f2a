// What libraries need of values, calls and classes, with each language as the owner and each other one as the reader.
#include "tests/pairs/pairs.h"

using namespace koine::test;

namespace {

struct LibraryPairs : Pairs {
  LibraryPairs() : Pairs("needs") {}
};

}  // namespace

TEST_CASE_FIXTURE(LibraryPairs, "libraries take the others' values") {
  expect("use_instant", {"fine_instant"}, R"([true,{"$k":"time","value":"2031-05-09T10:00:00.123456789Z"}])",
         "nanoseconds");
  expect("write_float", {"are_floats"}, "[true,true]", "whole floats");
  expect("write_tuple", {"is_tuple"}, "[true,false]", "tuples");
  expect("write_symbol", {"is_symbol"}, "[true,false]", "symbols");
  expect("write_undefined", {"is_undefined"}, "[true,false]", "undefined");
  expect("encode", {"make_date"}, R"("[\"2031-05-09\"]")", "dates");
  expect("encode", {"make_enum"}, R"("[\"L\"]")", "enums");
  expect("mix_numbers", {"make_decimal", "make_fraction"}, "[true,true,true]", "exact numbers");
  expect("use_path", {"make_path"}, "true", "paths");
  expect("read_rows", {"make_file"}, R"([["tea","3"],["thé","4"]])", "files");
  expect("write_row", {"make_file", "text_in"}, R"("thé,4\n")", "files");
  expect("use_match", {"find_year"}, R"([["1998","1998"],"1998",6])", "matches");
}

TEST_CASE_FIXTURE(LibraryPairs, "libraries call the others' functions") {
  expect("map_with_surplus", {"doubled"}, "[2,4]", "surplus");
  expect("describe", {"area"}, R"(["area",2])", "signatures");
  expect("read_method_twice", {"Greeter"}, "[true,false]");
  expect("drive", {"tally"}, R"([0,5,7,"stopped"])");
  expect("use_ghost", {"make_ghost"}, R"("<em>now</em>")");
  expect("use_own_members", {"make_channel"}, R"(["a channel","sent hello"])");
  expect("subscript", {"make_numbers"}, "[[20,40],[10,1,40,50],50]");
  expect("use_grid", {"make_grid"}, "[12,true]", "operators");
  expect("manage", {"make_manager", "steps_of"}, R"([["begin","cursor","commit"],["begin","rollback"]])", "managers");
}

TEST_CASE_FIXTURE(LibraryPairs, "libraries' classes are extended, and their errors caught") {
  expect("subclass", {"Greeter", "is_greeter"}, R"(["Hello, ADA!",true,true,true])");
  expect("catch_by_class", {"fail_with_code", "CodedError", "OtherError"}, "[true,false,true,7]");
}
