# frozen_string_literal: true

module Koine
  # Another language's object. C++ defines `method_missing`, which reads, calls and assigns its members.
  class Proxy
    # Ruby tries these on any object, and an owner that answers to every name must not be taken at its word.
    CONVERSIONS = %i[to_ary to_a to_hash to_str to_int to_io to_path to_proc to_sym to_regexp to_open].to_set.freeze

    # The left operand of an operator whose right one is a proxy.
    class Reflected
      def initialize(value) = @value = value

      Operators::BINARY.each do |name, operator|
        define_method(operator) { |proxy| proxy.__send__(:__operate__, name, operator, @value, true) }
      end
    end

    # Lets the owner's members of these names win over Ruby's methods.
    def self.give_way(names)
      names.each do |name|
        define_method(name) do |*arguments, &block|
          Native.has?(self, name, :member) ? method_missing(name, *arguments, &block) : super(*arguments, &block)
        end
        ruby2_keywords(name)
      end
    end
    private_class_method :give_way

    Operators::BINARY.each do |name, operator|
      define_method(operator) { |operand| __operate__(name, operator, operand, false) }
    end
    Operators::UNARY.each { |name, operator| define_method(operator) { __operate__(name, operator, nil, false) } }

    def coerce(number) = [Reflected.new(number), self]
    def ==(other) = __try__(:equal, other) { equal?(other) }
    def !=(other) = __try__(:not_equal, other) { !(self == other) }
    def eql?(other) = equal?(other) || (Proxy === other && true.equal?(self == other))
    def ===(other) = __try__(:instance_check, other) { self == other }
    def is_a?(type) = Proxy === type ? type === self : super
    alias kind_of? is_a?

    def hash
      __try__(:hash) { __id__ }.hash
    rescue ForeignError
      __id__.hash
    end

    def <=>(other)
      return 0 if true.equal?(self == other)

      less = __try__(:less, other) { return nil }
      less ? -1 : 1
    end

    # A Symbol names a member first; any other key is the owner's subscript. Neither calls what it finds.
    def [](key)
      return __operate__(:slice, :[], __bounds__(key), false) if Range === key

      found = Native.get(self, key, Symbol === key ? :either : :item)
      found unless MISSING.equal?(found)
    end

    def []=(key, value)
      Native.set(self, key, Symbol === key ? :either : :item, value)
    end

    def inspect = Native.display(self)
    def to_s = __try__(:to_text) { inspect }
    def pretty_print(printer) = printer.text(inspect)
    def methods(...) = Native.members(self).map(&:to_sym) | super
    def public_methods(...) = Native.members(self).map(&:to_sym) | super
    def deconstruct_keys(keys) = (keys || []).select { Native.has?(self, it, :member) }.to_h { [it, self[it]] }

    private

    def respond_to_missing?(name, _private)
      !CONVERSIONS.include?(name) && Native.has?(self, name.name.delete_suffix('='), :member)
    end

    def __assign__(name, value) = Native.set(self, name, :member, value)

    def __absent__(name)
      raise NoMethodError.new("undefined method '#{name}' for a #{Native.label(self)}", name, receiver: self)
    end

    def __try__(operation, operand = nil, reflected = false)
      result = Native.operate(self, operation, operand, reflected)
      MISSING.equal?(result) ? yield : result
    end

    def __operate__(operation, method_name, operand, reflected)
      __try__(operation, operand, reflected) { __absent__(method_name) }
    end

    def __bounds__(range)
      stop = range.end
      stop = (stop + 1).nonzero? if stop && !range.exclude_end?
      [range.begin, stop, nil]
    end
  end

  # A proxy that is no list or map. Those keep all of Ruby's methods, since their keys are not members.
  class Instance < Proxy
    give_way %i[clone display dup extend freeze itself method send tap then]

    # Such names are the owner's first, and operators only where it has no such member.
    { abs: :absolute, div: :floor_divide, to_i: :to_integer, to_f: :to_real,
      size: :length, length: :length, include?: :contains }.each do |name, operation|
      define_method(name) do |*arguments, &block|
        next method_missing(name, *arguments, &block) if Native.has?(self, name, :member)

        __operate__(operation, name, arguments.first, false)
      end
      ruby2_keywords(name)
    end
  end

  # C++ defines `call` and `new`.
  module Callable
    def to_proc = proc { |*arguments, **keywords, &block| call(*arguments, **keywords, &block) }
    def ===(other) = __try__(:instance_check, other) { Native.class?(self) ? false : call(other) }
    def >>(other) = __try__(:shift_right, other) { to_proc >> other }
    def <<(other) = __try__(:shift_left, other) { to_proc << other }
    def curry(count) = to_proc.curry(count)
  end

  class Function < Instance
    include Callable
  end

  module Iterable
    include Enumerable

    def each
      return enum_for(:each) unless block_given?

      iterator = Native.iterate(self)
      until MISSING.equal?(item = Native.next(iterator))
        yield item
      end
      self
    ensure
      # An iterator that the script holds may be read further.
      Native.close(iterator) if iterator && !MISSING.equal?(item) && !equal?(iterator)
    end

    def include?(item) = __try__(:contains, item) { super }
  end

  # An iterable with methods of its own, such as a data frame, whose `sum` is the owner's.
  class Collection < Instance
    include Iterable
    give_way Enumerable.instance_methods.grep(/\A\w+\z/) + [:each]
  end

  class CallableCollection < Collection
    include Callable
  end

  # Enumerable wins here, because JavaScript's iterators have a `map` and a `take` of their own.
  class Iterator < Instance
    include Iterable

    def next
      item = Native.next(self)
      MISSING.equal?(item) ? raise(StopIteration, 'iteration reached an end') : item
    end

    def size = nil
    def close = Native.has?(self, :close, :member) ? method_missing(:close) : Native.close(self)
  end

  # What lists and maps share. Each supplies `__snapshot__`, which is one level of it as an Array or a Hash.
  class Container < Proxy
    include Enumerable

    # The largest count that C++ takes as a number.
    MOST = (2**62) - 1
    private_constant :MOST

    # Array and Hash ask only their own side, as in `uniq`, `-` and the look-up of a key.
    module Equality
      def eql?(other) = Container === other ? other.eql?(self) : super
    end

    class << self
      # Array or Hash.
      attr_reader :native

      def install = [Array, Hash].each { Unseen.before(it, Equality) }

      # Takes on methods that a library or a script has added to `native`. Any of them may be an edit.
      def learn(*names)
        names.each do |name|
          define_editor(name) if native.public_method_defined?(name) && !@written.include?(name)
        end
      end

      private

      # Gives the class the rest of `native`'s methods. Those in `editors` edit it, and so do those that end in `!`.
      def imitate(native, editors)
        @native = native
        own = instance_methods(false) + Container.instance_methods(false) + [:freeze]
        (native.instance_methods(false) - own).each do |name|
          name.end_with?('!') || editors.include?(name) ? define_editor(name) : define_reader(name)
        end
        @written = instance_methods(false) | own | Proxy.instance_methods(false)
      end

      def define_reader(name)
        define_method(name) do |*arguments, &block|
          snapshot = __snapshot__
          result = snapshot.public_send(name, *arguments, &block)
          snapshot.equal?(result) ? self : result
        end
        ruby2_keywords(name)
      end

      def define_editor(name)
        remove_method(name) if method_defined?(name, false)
        define_method(name) do |*arguments, &block|
          result = __revise__ { |draft| draft.public_send(name, *arguments, &block) }
          block.nil? && Enumerator === result ? enum_for(name, *arguments) : result
        end
        ruby2_keywords(name)
      end
    end

    def is_a?(type) = super || (Module === type && true.equal?(self.class.native <= type))
    alias kind_of? is_a?
    def instance_of?(type) = super || (self.class.native.equal?(type) && Native.plain?(self))
    def size = Native.size(self)
    alias length size
    def empty? = size.zero?
    def dup = __snapshot__
    def clone(...) = __snapshot__.clone(...)
    def !=(other) = !(self == other)
    def eql?(other) = equal?(other) || (self.class.native === other && Native.copy(self).eql?(__data__(other)))
    def hash = Native.copy(self).hash
    def inspect = Native.copy(self).inspect
    alias to_s inspect
    def pretty_print(printer) = printer.pp(Native.copy(self))
    def to_json(...) = Native.copy(self).to_json(...)
    def encode_with(coder) = coder.represent_object(nil, Native.copy(self))

    def dig(key, *rest)
      value = self[key]
      rest.empty? || value.nil? ? value : value.dig(*rest)
    end

    # Libraries ask for these to tell a number from a collection.
    undef_method :coerce, :to_i, :to_f, :abs, :div

    private

    def __data__(other) = Proxy === other ? Native.copy(other) : other

    def __count__(count)
      count = Reflection.integer(count)
      count.negative? ? raise(ArgumentError, 'negative array size') : [count, MOST].min
    end

    # What the block does to a draft is one atomic edit. It runs again where another edit came between.
    def __revise__(part = nil)
      Native.revise(self, part) { |draft| yield(draft).then { draft.equal?(it) ? self : it } }
    end
  end
end
