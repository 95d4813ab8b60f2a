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

    # Object's methods that no owner's member hides.
    KEPT = %i[class hash inspect to_s object_id].freeze
    # Of the rest, those that another process's Ruby object answers with Object's own. The others serve the proxy.
    OWNERS_ANYWAY = %i[clone display dup extend freeze itself method send tap then].freeze
    ENUM_FOR = Kernel.instance_method(:enum_for)

    class << self
      # The methods of `mod` whose names another language might give to a member.
      def names_of(mod) = mod.public_instance_methods.grep(/\A[a-z]\w*\z/) - KEPT

      private

      # Lets the owner's members of these names win over the methods that this class inherits.
      def give_way(names) = (names - instance_methods(false)).each { Native.give_way(self, it) }
    end

    Operators::BINARY.each do |name, operator|
      define_method(operator) { |operand| __operate__(name, operator, operand, false) }
    end
    Operators::UNARY.each { |name, operator| define_method(operator) { __operate__(name, operator, nil, false) } }

    def coerce(number) = [Reflected.new(number), self]
    def ==(other) = __try__(:equal, other) { equal?(other) }
    def !=(other) = __try__(:not_equal, other) { !(self == other) }
    def eql?(other) = equal?(other) || (Proxy === other && true.equal?(self == other))
    def ===(other) = __try__(:instance_check, other) { self == other }
    def is_a?(type) = Proxy === type ? (Native.stand_in(type) || type) === self : super
    alias kind_of? is_a?
    def instance_of?(type) = Proxy === type ? __try__(:lineage) { [] }.first(1).include?(type) : super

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
    def [](key, *more)
      key = more.empty? ? Subscripts.key_for(key) : Subscripts.tuple_for([key, *more])
      return __operate__(:slice, :[], key.bounds, false) if SliceMarker === key && key.bounds.compact.all?(Integer)

      found = Native.get(self, key, Symbol === key ? :either : :item)
      found unless MISSING.equal?(found)
    end

    def []=(key, *more, value)
      key = more.empty? ? Subscripts.key_for(key) : Subscripts.tuple_for([key, *more])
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
      (!CONVERSIONS.include?(name) && Native.has?(self, name.name.delete_suffix('='), :member)) || __supplies__(name)
    end

    def __claims__(name)
      return false unless Native.has?(self, name, :member)
      return true if Native.language(self) != 'ruby' || OWNERS_ANYWAY.include?(name) || !Object.method_defined?(name)

      Native.keys(self).include?(name.name)
    end

    # Whether `__lacking__` answers for a member that the owner has not.
    def __supplies__(_name) = false
    def __lacking__(name, *) = __absent__(name)
    def __enumerator__(...) = ENUM_FOR.bind_call(self, ...)

    def __assign__(name, value) = Native.set(self, name, :member, value)

    def __absent__(name)
      label = "#{Native.language(self)} #{Native.type_name(self)}"
      raise NoMethodError.new("undefined method '#{name}' for a #{label}", name, receiver: self)
    end

    def __try__(operation, operand = nil, reflected = false)
      result = Native.operate(self, operation, operand, reflected)
      MISSING.equal?(result) ? yield : result
    end

    def __operate__(operation, method_name, operand, reflected)
      __try__(operation, operand, reflected) { __absent__(method_name) }
    end
  end
end
