#include "tests/daemon/cli_support.h"

namespace koine::test {

TEST_CASE_FIXTURE(Shell, "a private run's hooks and finalizers run on the program's own thread") {
  save("write.py",
       "import atexit, shelve, sqlite3\n"
       "db = sqlite3.connect('rows.db'); db.execute('create table t as select 1 as n')\n"
       "db.execute('insert into t values (2)'); atexit.register(db.commit)\n"
       "shelf = shelve.open('shelf', writeback=True); shelf['xs'] = []; shelf['xs'].append(3)\n");
  save("read.py",
       "import shelve, sqlite3\n"
       "print(sqlite3.connect('rows.db').execute('select sum(n) from t').fetchone()[0], shelve.open('shelf')['xs'])\n");
  CHECK(output("koine run --private write.py 2>&1 && koine run --private read.py") == "3 [3]\n");
}

TEST_CASE_FIXTURE(Shell, "every language's exit hooks run before any finalizer") {
  save("first.py",
       "def note(text): print(text)\n"
       "class Last:\n  def __del__(self): print('finalized')\n"
       "last = Last()\n");
  save("second.rb", "at_exit { note('hook') }\n");
  CHECK(output("koine run --private first.py second.rb") == "hook\nfinalized\n");
}

}  // namespace koine::test
