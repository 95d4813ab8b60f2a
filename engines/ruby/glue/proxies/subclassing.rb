# frozen_string_literal: true

module Koine
  # Above every foreign class, so its instances are those of scripts' subclasses. Each is one half of an object: see
  # "Extending a foreign class" in docs/engines.md. C++ defines `method_missing`, which `super` reaches too.
  class Derived
    extend ForeignClass

    def initialize(...) = Subclassing.construct(self, ...)
    def is_a?(type) = (Module === type && super) || Native.stand_in(self)&.is_a?(type) || false
    alias kind_of? is_a?

    # Another process's Ruby has these as members, where its operators would come back to the override.
    %i[== eql? <=> hash inspect to_s].each do |name|
      define_method(name) do |*arguments|
        stand_in = Native.stand_in(self) or next super(*arguments)
        next true if %i[== eql?].include?(name) && equal?(arguments.first)

        Native.language(self) == 'ruby' ? method_missing(name, *arguments) : stand_in.__send__(name, *arguments)
      end
    end

    Proxy.names_of(Object).each { Native.give_way(self, it) }

    private

    def initialize_copy(_) = raise(TypeError, "a #{self.class} cannot be copied, since half of it is foreign")
    def __claims__(name) = !MISSING.equal?(__base_member__(name)) && Native.stand_in(self).__send__(:__claims__, name)
    def __base_member__(name) = Proxy === self ? Native.operate(self, :base_member, name.name, false) : MISSING

    def respond_to_missing?(name, include_private)
      stand_in = Native.stand_in(self) or return super
      return stand_in.respond_to?(name) if name.end_with?('=')

      !__foreign_member__(name).nil? || super
    end

    # The base's member, or else what Ruby gives any proxy of such an object, such as operators and `each`.
    def __foreign_member__(name)
      stand_in = Native.stand_in(self) or return
      is_setter = name.match?(/\w=\z/)
      found = is_setter || Proxy::CONVERSIONS.include?(name) ? MISSING : __base_member__(name)
      return Subclassing.use_of(found, self) unless MISSING.equal?(found)
      return unless is_setter || stand_in.class.public_method_defined?(name) || stand_in.__send__(:__supplies__, name)

      lambda do |*arguments, **keywords, &block|
        result = stand_in.__send__(name, *arguments, **keywords, &block)
        stand_in.equal?(result) ? self : result
      end
    end
  end

  # Above those whose instances are thrown, so that `raise` takes them.
  class DerivedError < Derived
    def self.exception(...) = Errors.thrown(new(...))
    def exception(*) = Errors.thrown(self, *)
  end

  module Subclassing
    Plan = Data.define(:name, :methods_defined, :properties)
    # For each subclass, its latest Plan and the counterpart that was made to it.
    COUNTERPARTS = ObjectSpace::WeakKeyMap.new
    UNSHARED = /\A(?:initialize(?:_copy|_dup|_clone)?|method_missing|respond_to_missing\?)\z|[^[:word:]?!]/

    class << self
      def base_of(type) = Proxy === type || type.nil? ? type : base_of(type.superclass)

      def catches?(type, error) = type === error

      def lineage(type)
        return type ? [type, *lineage(type.superclass)] : [] unless Proxy === type

        Reflection.or_nil(Native.operate(type, :lineage, nil, false)) || [type]
      end

      def construct(half, *, **, &)
        raise TypeError, "this #{Reflection.type_of(half)} has been initialized already" if Proxy === half

        announce = ->(stand_in) { adopt(half, stand_in) }
        Native.invoke(counterpart_of(Reflection.class_of(half)), announce, true, *, **, &)
        nil
      end

      # For an `initialize` that did not call `super`.
      def complete(half) = Proxy === half ? half : construct(half) || half

      # What `object.name` does with a foreign member: it calls a function, and reads anything else.
      def use_of(member, receiver = nil)
        lambda do |*arguments, **keywords, &block|
          is_read = arguments.empty? && keywords.empty? && block.nil? && !(Proxy === member && Native.function?(member))
          is_read ? member : Native.invoke(member, receiver, false, *arguments, **keywords, &block)
        end
      end

      private

      def adopt(half, stand_in)
        Native.adopt(half, stand_in)
        Native.current_scope&.halves&.push(half)
        nil
      end

      # A class may be reopened between two instances.
      def counterpart_of(type)
        plan = plan_for(type)
        known, counterpart = COUNTERPARTS[type]
        return counterpart if known == plan

        base = base_of(type)
        operand = { name: plan.name, methods: plan.methods_defined, properties: overriding_properties(base, plan) }
        operand[:methods] -= operand[:properties]
        counterpart = Native.operate(base, :derive, operand.merge(functions_for(operand[:properties])), false)
        raise TypeError, "the foreign class #{base.name} cannot be extended" if MISSING.equal?(counterpart)

        COUNTERPARTS[type] = [plan, counterpart]
        counterpart
      end

      def own_levels(type) = type.ancestors.take_while { !(Proxy === it) }

      def plan_for(type)
        names = own_levels(type).flat_map { Reflection.instance_method_names(it, inherit: false) }.uniq
        properties, methods = names.grep_v(UNSHARED).partition do |name|
          ObjectOwner.accessor?(Reflection.instance_method_of(type, name), names.include?(:"#{name}="))
        end
        Plan.new(type.name || base_of(type).name, methods.map(&:name), properties.map(&:name))
      end

      # A plain `def` is Ruby's way to override the base's property too.
      def overriding_properties(base, plan)
        plan.properties | plan.methods_defined.select do |name|
          found = Native.get(base, name, :member)
          !MISSING.equal?(found) && !(Function === found)
        end
      end

      def functions_for(properties)
        { has: ->(half, name) { has?(half, name) },
          read: ->(half, name) { read(half, name, properties.include?(name)) },
          write: ->(half, name, value) { write(half, name, value) } }
      end

      def has?(half, name)
        Derived === half && own_levels(Reflection.class_of(half)).any? { Reflection.defines?(it, name, inherit: false) }
      end

      def read(half, name, is_property)
        method = Reflection.any_method_of(whole(half), name)
        return method unless is_property || ObjectOwner.accessor?(method, has?(half, "#{name}="))

        value = method.call
        Array === value || Hash === value ? RefMarker.new(value) : value
      end

      def write(half, name, value)
        if has?(whole(half), "#{name}=")
          half.__send__(:"#{name}=", value)
        else
          Reflection::KERNEL[:instance_variable_set].bind_call(half, :"@#{name}", value)
        end
        nil
      end

      def whole(half)
        return half if Derived === half

        raise TypeError, "the Ruby half of this #{Native.type_name(half)} ended with its workspace, or never was"
      end
    end
  end
end
