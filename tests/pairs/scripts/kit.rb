# Ruby's part of the every-pair suite and the soak. Each language's kit defines the same names.
require 'json'

def lacks = ['promises']

# As the owner.
class Counter
  attr_accessor :count

  def initialize(start) = @count = start
  def add(step) = @count += step
end

class KitError < StandardError; end

def identity(value) = value
def apply(fn, value) = fn.call(value)
def make_list = koine.ref([3, 1, 2])
def make_map = koine.ref({ 'a' => 1, 'b' => 2 })
def make_counter(start) = Counter.new(start)
def make_ring = [1].then { |part| [part, part] }.then { |ring| ring << ring }
def naturals = (1..).each
def fail_with(message) = raise(KitError, message)
def scaled(value, by:) = value * by
def say(text) = puts(text)
def leave(status) = exit(status)
def spin = loop {}

# As the reader.
def relay(route, value) = route.empty? ? value : route.first.call(route.drop(1), value)

def use_list(make)
  list = make.call
  list << 4
  list[0] = 9
  [list.size, list.pop, list.to_a, list.include?(1), list]
end

def use_map(make)
  map = make.call
  map['c'] = 3
  map.delete('a')
  [map.keys, map.b, map.key?('a'), map]
end

def use_instance(make)
  counter = make.call(10)
  counter.add(5)
  counter.count += 1
  counter.add(0)
end

def use_class(foreign_class) = foreign_class.new(2).add(3)
def check_ring(make) = make.call.then { |ring| ring[0].equal?(ring[1]) && ring[2].equal?(ring) }
def first_three(make) = make.call.first(3)

def catch_foreign(fail)
  fail.call('no luck')
rescue StandardError => e
  [e.is_a?(Koine::ForeignError), e.language, e.type, e.message]
end

def object_comes_home(foreign_identity) = Counter.new(0).then { |own| foreign_identity.call(own).equal?(own) }

def error_comes_home(foreign_apply)
  own = KitError.new('mine')
  foreign_apply.call(->(_) { raise own }, 0)
rescue KitError => e
  e.equal?(own)
end

def proxies_are_identical(make, foreign_identity) = make.call(0).then { |proxy| foreign_identity.call(proxy).equal?(proxy) }
def await_later(foreign_later) = koine.wait(foreign_later.call(7))
def pass_keywords(fn) = fn.call(6, by: 7)
def from_threads(fn) = Array.new(3) { |n| Thread.new { fn.call(n) } }.map(&:value)

def keep_trying(fn)
  fn.call
rescue Exception
  retry
end

def sink(following) = following.call(method(:sink)) + 1

# For the soak to stop.
class Gauge
  attr_accessor :level
  attr_writer :stuck

  def initialize = @level = 0
  def stuck = spin
end

def make_gauge = Gauge.new
def make_shared_gauge = (shared.gauge = { level: 0 }).then { shared.gauge }
def read_stuck(make) = make.call.stuck
def observe_stuck(make) = koine.observe(make.call, 'stuck', method(:identity), initial: true)

def keep_writing(make, observer)
  gauge = make.call
  koine.observe(gauge, 'level') { observer.call }
  loop { gauge.level += 1 }
end

def keep_libraries_busy(make, fn)
  loop do
    make.call.sort_by(&fn)
    'a b c'.gsub(/\w/, &fn)
    JSON.generate([make.call, make.call])
    [make.call, [make.call]].flatten.pack('C*')
  end
end

# For the soak's concurrent edits.
def share_containers(list, map, queue)
  shared[list], shared[map], shared[queue] = koine.ref([]), koine.ref({ 'first' => 0 }), koine.ref([])
end

def copy_shared(name) = koine.copy(shared[name])
def add_items(name, items) = items.each { shared[name].push(it).public_send(%i[sort! shuffle! rotate! uniq!].sample) }
def remove_items(name, items) = items.each { shared[name].delete(it) }
def add_keys(name, keys) = shared[name].merge!(keys.zip(keys).to_h)
def remove_keys(name, keys) = shared[name].reject! { |key, _| keys.include?(key) }
def exchange(name, items) = items.map { shared[name].unshift(it).pop }
