# frozen_string_literal: true

module Koine
  # In the Ruby class that stands for another language's subclass: see "Extending a foreign class" in docs/engines.md.
  # C++ defines `method_missing`.
  module Counterpart
    # The base, and the functions that reach an instance's other half.
    Link = Data.define(:base, :has, :read, :write)
    RESERVED = %w[initialize method_missing respond_to_missing? __send__ __id__ object_id].freeze

    # Makes one instance, and tells the subclass's language of it.
    class Maker
      def initialize(type, announce)
        @type = type
        @announce = announce
      end

      # Through the base's own `new`, which need not call `initialize`.
      def new(...)
        outer = Thread.current[:koine_maker]
        Thread.current[:koine_maker] = self
        half = @type.new(...)
        announce(half)
        half
      ensure
        Thread.current[:koine_maker] = outer
      end

      def announce(half)
        return unless @announce && @type === half

        function = @announce
        @announce = nil
        function.call(half)
      end
    end

    class << self
      def class?(type) = self > type && !(self > type.superclass)
      def maker(type, announce) = self > type ? Maker.new(type, announce) : type

      def derive(base, plan)
        if base <= String || base <= Time
          Errors.refuse(:invalid, "Ruby's #{base} cannot be extended from outside, since its instances leave as copies")
        end
        link = Link.new(base, *plan.values_at('has', 'read', 'write'))
        type = Class.new(base).include(self)
        Native.name_plainly(type, plan['name']) unless plan['name'].to_s.empty?
        type.class_exec { private define_method(:__link__) { link } }
        (plan['methods'] - RESERVED).each { override_method(type, it) }
        (plan['properties'] - RESERVED).each { override_property(type, it) }
        type
      end

      def base_member(half, name)
        base = half.__send__(:__link__).base
        method = base_method(half, base, name)
        return ObjectOwner.property?(half, method) ? method.call : method if method

        variable = variable_for(half, name) or return missing_method(half, base, name)
        Reflection::KERNEL[:instance_variable_get].bind_call(half, variable)
      end

      def variable_for(half, name)
        Reflection::KERNEL[:instance_variables].bind_call(half).find { it.name.delete_prefix('@') == name }
      end

      private

      def override_method(type, name)
        type.define_method(name) do |*arguments, &block|
          Native.call_live(__link__.read, [self, name]).call(*arguments, &block)
        end
        type.__send__(:ruby2_keywords, name)
      end

      def override_property(type, name)
        type.define_method(name) { Native.call_live(__link__.read, [self, name]) }
        type.define_method(:"#{name}=") { |value| Native.call_live(__link__.write, [self, name, value]) }
      end

      # A subclass may use private methods, short of the functions that every object has.
      def base_method(half, base, name)
        return unless Reflection.defines?(base, name)

        method = Reflection.instance_method_of(base, name)
        return if Object <= method.owner && (name == 'then' || !base.public_method_defined?(name))

        method.bind(half)
      end

      def missing_method(half, base, name)
        handler = Reflection.instance_method_of(base, :method_missing)
        return MISSING unless MissingMethod.own?(handler) && MissingMethod.plausible?(half, name)

        teller = Reflection.instance_method_of(base, :respond_to_missing?) if base <= Kernel
        return MISSING if teller && MissingMethod.own?(teller) && !teller.bind_call(half, name.to_sym, false)

        MissingMethod.bound(handler.bind(half), name.to_sym)
      end
    end

    def is_a?(type) = Proxy === type ? type === self : super
    alias kind_of? is_a?

    private

    def initialize(...)
      Thread.current[:koine_maker]&.announce(self)
      super(...)
    end

    def respond_to_missing?(name, include_private)
      (!name.end_with?('=') && __other_half_has__(name.name)) || (defined?(super) && super)
    end

    def __other_half_has__(name)
      !Proxy::CONVERSIONS.include?(name.to_sym) && Native.call_live(__link__.has, [self, name])
    end

    def __foreign_member__(name)
      return __writer__(name.name.chop) if name.match?(/\w=\z/)

      Subclassing.use_of(Native.call_live(__link__.read, [self, name.name])) if __other_half_has__(name.name)
    end

    def __writer__(name)
      variable = Counterpart.variable_for(self, name)
      return ->(value) { Reflection::KERNEL[:instance_variable_set].bind_call(self, variable, value) } if variable

      ->(value) { Native.call_live(__link__.write, [self, name, value]) } if __other_half_has__(name)
    end
  end
end
