# frozen_string_literal: true

module Koine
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
          block.nil? && Enumerator === result ? __enumerator__(name, *arguments) : result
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
      Native.revise(self, part) do |draft|
        result = yield draft
        draft.equal?(result) ? self : result
      end
    end
  end
end
