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

# The block has the whole loop, so that no call of a block is added to each step.
def per_step(count)
  start = now
  raise 'wrong total' unless yield(0) == count

  (now - start) / count
end

def time_calls(add, count) = per_step(count) { |total| count.times { total = add.call(total, 1) }; total }
def time_js_name(count) = per_step(count) { |total| count.times { total = js_add(total, 1) }; total }
def time_python_name(count) = per_step(count) { |total| count.times { total = python_add(total, 1) }; total }
def time_methods(adder, count) = per_step(count) { |total| count.times { total = adder.add(total, 1) }; total }
def time_reads(adder, count) = per_step(count) { |total| count.times { total += adder.step }; total }

def time_maps(foreign_weigh, count)
  per_step(count) do |total|
    count.times { |n| total += foreign_weigh.call('apple', { size: n, unit: 'kg', ripe: true }) - n - 4 }
    total
  end
end

def count_records(records) = records.size

def time_records(count)
  records = Array.new(100_000) { |id| { 'id' => id, 'name' => "user #{id}", 'score' => id + 0.5, 'active' => id.even? } }
  start = now
  raise 'wrong count' unless count.call(records) == records.size

  now - start
end
