# Ruby's part of library_needs.cpp.
%w[bigdecimal csv date json pathname stringio].each { require it }

def lacks = ['tuples', 'undefined', 'enums', 'matches', 'managers', 'using surplus']

# As the owner.
def fine_instant = Time.utc(2031, 5, 9, 10, 0, Rational('0.123456789'))
def are_floats(first, nested) = [first, nested['at'][0]].map { Float === it }
def is_symbol(value) = Symbol === value
def make_date = Date.new(2031, 5, 9)
def make_decimal = BigDecimal('0.2')
def make_fraction = Rational(1, 6)
def make_path = Pathname.new('/dev/null')
def make_file(text) = StringIO.new(+text)
def text_in(file) = file.string
def doubled(number) = 2 * number
def area(width, height) = width * height

def tally
  Enumerator.new do |yielder|
    total = 0
    loop { total += yielder.yield(total) }
  rescue StandardError
    yielder << 'stopped'
  end
end

def make_ghost = Class.new { def method_missing(name, *words) = name == :em ? "<em>#{words.join}</em>" : super }.new

class Channel
  def display = 'a channel'
  def send(text) = "sent #{text}"
end

class Grid
  def [](row, column) = (10 * row) + column
  def >(other) = other < 5
end

def make_channel = Channel.new
def make_grid = Grid.new
def make_numbers = koine.ref([10, 20, 30, 40, 50])

class Greeter
  def initialize(who) = @who = who
  def greet = "Hello, #{title}!"
  def title = @who
end

def is_greeter(value) = Greeter === value

class CodedError < StandardError
  attr_accessor :status
end

class OtherError < StandardError; end

def fail_with_code(status) = raise(Class.new(CodedError).new('no').tap { it.status = status })

# As the reader.
def write_float(check) = check.call(koine.float(1), { 'at' => [koine.float(2)] })
def write_tuple(check) = [check.call(koine.tuple([1])), check.call([1])]
def write_undefined(check) = [check.call(koine.undefined), check.call(nil)]
def encode(make) = JSON.generate([make.call])

def mix_numbers(decimal, fraction)
  [BigDecimal('0.1') + decimal.call == BigDecimal('0.3'), fraction.call + Rational(1, 3) == Rational(1, 2),
   BigDecimal('0.1') < decimal.call]
end

def use_path(make) = File.exist?(make.call)
def read_rows(make) = CSV.new(make.call("tea,3\nthé,4\n")).read
def write_row(make, text_in) = text_in.call(make.call('').tap { CSV.new(it) << ['thé', 4] })
def use_match(find) = find.call('since 1998').then { [it, it.groups['year'], it['index']] }
def describe(function) = [function.name, function.parameters.size]
def read_method_twice(made) = made.new('a').then { [it[:greet] == it[:greet], it[:greet] == made.new('a')[:greet]] }
def drive(make) = make.call.then { [it.next, it.next(5), it.next(2), it.throw(RuntimeError.new('enough'))] }
def use_ghost(make) = make.call.em('now')
def use_own_members(make) = [make.call.display, make.call.send('hello')]

def subscript(make)
  numbers = make.call
  stepped = koine.item(numbers, koine.slice(1, nil, 2))
  koine.set_item(numbers, koine.slice(1, 3), [1])
  [stepped, numbers, koine.item(numbers, -1)]
end

def use_grid(make) = [make.call[1, 2], koine.op(make.call, '>', 4)]

def manage(make, steps_of)
  good, bad = make.call, make.call
  koine.with(good) { good.note(it) }
  koine.with(bad) { raise 'no' }
rescue RuntimeError
  [steps_of.call(good), steps_of.call(bad)]
end

def subclass(base, is_base)
  derived = Class.new(base) { def title = super.upcase }
  derived.new('Ada').then { [it.greet, derived === it, base === it, is_base.call(it)] }
end

def catch_by_class(fail, own, other)
  fail.call(7)
rescue own => e
  [true, other === e, e.is_a?(Koine::ForeignError), e.status]
end
