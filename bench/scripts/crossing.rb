# Each time_ function gives seconds.
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

def ruby_add(left, right) = left + right

def weigh(name, options) = name.size + options['size']

class Adder
  attr_accessor :step

  def initialize = @step = 1
  def add(left, right) = left + right
end

def make_adder = Adder.new

def per_step(start, total, count)
  raise 'wrong total' unless total == count

  (now - start) / count
end

def time_calls(add, count)
  start = now
  total = 0
  count.times { total = add.call(total, 1) }
  per_step(start, total, count)
end

def time_js_name(count)
  start = now
  total = 0
  count.times { total = js_add(total, 1) }
  per_step(start, total, count)
end

def time_python_name(count)
  start = now
  total = 0
  count.times { total = python_add(total, 1) }
  per_step(start, total, count)
end

def time_methods(adder, count)
  start = now
  total = 0
  count.times { total = adder.add(total, 1) }
  per_step(start, total, count)
end

def time_reads(adder, count)
  start = now
  total = 0
  count.times { total += adder.step }
  per_step(start, total, count)
end

def time_maps(foreign_weigh, count)
  start = now
  total = 0
  count.times { |n| total += foreign_weigh.call('apple', { size: n, unit: 'kg', ripe: true }) - n - 4 }
  per_step(start, total, count)
end

def count_records(records) = records.size

def time_records(count)
  records = Array.new(100_000) { |id| { 'id' => id, 'name' => "user #{id}", 'score' => id + 0.5, 'active' => id.even? } }
  start = now
  raise 'wrong count' unless count.call(records) == records.size

  now - start
end
