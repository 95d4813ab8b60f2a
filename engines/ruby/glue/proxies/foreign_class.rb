# frozen_string_literal: true

module Koine
  # The methods of another language's class, which is a real Class with a stand-in: see classes.h. A script's subclass
  # inherits them, and has no stand-in. C++ defines `new` and `method_missing`.
  module ForeignClass
    # Serves `rescue` too.
    def ===(other)
      other = other.value if ForeignError === other
      stand_in = Native.stand_in(self) or return super(other)
      return false if Exception === other && !(Counterpart === other)

      stand_in === other
    end

    def ==(other) = equal?(other) || (Proxy === self && Proxy === other && Native.stand_in(self) == other)
    def is_a?(type) = (Module === type && super) || Native.stand_in(self)&.is_a?(type) || false
    alias kind_of? is_a?

    def <=(other) = super || (Proxy === other && Subclassing.lineage(self).include?(other)) || super
    def <(other) = !equal?(other) && self <= other
    def >=(other) = ForeignClass === other ? other <= self : super
    def >(other) = !equal?(other) && self >= other

    %i[name inspect to_s include? methods public_methods].each do |name|
      define_method(name) do |*arguments|
        stand_in = Native.stand_in(self)
        stand_in ? stand_in.__send__(name, *arguments) : super(*arguments)
      end
    end

    names = Proxy.names_of(Object) | (Class.instance_methods - Object.instance_methods).grep(/\A[a-z]/)
    (names - instance_methods - [:const_missing]).each { Native.give_way(self, it) }

    private

    def __claims__(name) = Native.stand_in(self)&.__send__(:__claims__, name)

    def respond_to_missing?(name, include_private)
      stand_in = Native.stand_in(self)
      stand_in ? stand_in.respond_to?(name) : name == :to_proc || !__foreign_member__(name).nil? || super
    end

    # A subclass inherits the static members.
    def __foreign_member__(name)
      return -> { method(:new).to_proc } if name == :to_proc
      return if Proxy::CONVERSIONS.include?(name)

      base = Native.stand_in(Subclassing.base_of(self)) or return
      return unless Native.has?(base, name.name.delete_suffix('='), :member)

      ->(*arguments, **keywords, &block) { base.__send__(:method_missing, name, *arguments, **keywords, &block) }
    end
  end
end
