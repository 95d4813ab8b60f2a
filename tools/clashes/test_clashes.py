import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from clashes import shared_types

SOURCE = """
#define OPEN struct Macro { \\
  int x;
namespace koine {
class Declared;
// struct Remark {
struct [[nodiscard]] Plain { struct Inner {}; char brace = '{'; int big = 1'000'000; };
template <class T, class U = int>
class Derived final : public ns::Base<T>, private Other {};
template <>
struct Traits<std::string> {};
enum class Kind : std::uint8_t { one };
struct Plain::Parts {};
struct stat status{};
const char* text = R"x(")} struct Text {)x";
template <class T> void function(struct stat value) { struct Local {}; }
namespace { struct Hidden {}; }
namespace js::detail { extern "C" { union Deep {}; } }
}
struct Global {};
"""


class SharedTypes(unittest.TestCase):
    def test_only_definitions_that_another_file_could_repeat(self) -> None:
        self.assertEqual(
            dict(shared_types(SOURCE)),
            {
                "koine::Plain": 7,
                "koine::Derived": 9,
                "koine::Traits<std::string>": 11,
                "koine::Kind": 12,
                "koine::Plain::Parts": 13,
                "koine::js::detail::Deep": 18,
                "Global": 20,
            },
        )


class Command(unittest.TestCase):
    def check(self, **sources: str) -> subprocess.CompletedProcess[str]:
        with tempfile.TemporaryDirectory() as folder:
            for name, source in sources.items():
                Path(folder, name).write_text(source)
            command = [sys.executable, str(Path(__file__).with_name("clashes.py")), *sources]
            return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    def test_names_both_places_of_a_clash(self) -> None:
        done = self.check(observe="namespace koine { class Route {}; }", web="namespace koine {\nstruct Route {}; }")
        self.assertEqual(done.returncode, 1)
        self.assertIn("observe:1: error: koine::Route is defined in 2 files", done.stderr)
        self.assertIn("web:2: error: koine::Route is defined in 2 files", done.stderr)

    def test_a_namespace_keeps_twins_apart(self) -> None:
        done = self.check(observe="namespace koine { class Route {}; }", web="namespace koine::web { class Route {}; }")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
