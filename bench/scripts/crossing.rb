# Each time_ function gives seconds.
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def add(left, right) = left + right

def time_calls(foreign_add, count)
  start = now
  total = 0
  count.times { total = foreign_add.call(total, 1) }
  raise 'wrong total' unless total == count

  (now - start) / count
end

def count_records(records) = records.size

def time_records(count)
  records = Array.new(100_000) { |id| { 'id' => id, 'name' => "user #{id}", 'score' => id + 0.5, 'active' => id.even? } }
  start = now
  raise 'wrong count' unless count.call(records) == records.size

  now - start
end
