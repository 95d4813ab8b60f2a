# frozen_string_literal: true

module Koine
  # Makes one instance announce its assignments, by singleton methods that go again with the last observer.
  class Hooks
    BUILT_IN = [Array, Hash, Set, Proc, Method, Range, Regexp, IO].freeze
    # Keyed by identity. An observed object is rooted anyway, by its observation.
    ALL = {}.compare_by_identity

    class << self
      def hook(object, key)
        type = Reflection.type_of(object)
        Errors.refuse(:invalid, "this Ruby #{type} cannot be observed: it is frozen") if Reflection.sealed?(object)
        Errors.refuse(:invalid, "Ruby's top level cannot be observed: it has no setters") if Names === object
        if BUILT_IN.include?(Reflection.class_of(object))
          Errors.refuse(:invalid, "this Ruby #{type} cannot be observed: it is built in; put it in `shared` instead")
        end
        (ALL[object] ||= new(object)).add(key) unless manual_keys(object).include?(key)
      end

      def unhook(object, key)
        ALL.delete(object) if ALL[object]&.remove(key)
      end

      # Runs the block while no object has a hook.
      def lifted
        all = ALL.values.each(&:lift)
        yield
      ensure
        all&.each(&:lower)
      end

      private

      def manual_keys(object)
        teller = [object, Reflection.class_of(object)].find { Reflection.answers?(it, :koine_manual_keys) }
        teller ? Array(teller.koine_manual_keys).map(&:to_s) : []
      end
    end

    def initialize(object)
      @object = object
      @singleton = Reflection.singleton_of(object)
      @keys = []
      # For each wrapped setter, the singleton method that it displaced, or nil.
      @displaced = {}
    end

    def add(key)
      @keys << key
      lower
    end

    # Whether that was the last key.
    def remove(key)
      @keys.delete(key)
      unwrap(:"#{key}=")
      lift if @keys.empty?
      @keys.empty?
    end

    def lift = @displaced.keys.each { unwrap(it) }

    def lower
      @keys.each { |key| wrap(:"#{key}=") { key } }
      if Struct === @object
        wrap(:[]=) { |key| (Integer === key ? @object.members[key] : key).to_s }
      elsif defined?(::OpenStruct) && ::OpenStruct === @object
        wrap(:[]=, &:to_s)
      end
    end

    # A clone has the singleton methods too, but no observers.
    def announcing(receiver, key)
      return yield unless @object.equal?(receiver) && @keys.include?(key)

      Native.will_change(receiver, key)
      ending = :abandon_change
      begin
        result = yield
        ending = :did_change
        result
      ensure
        Native.public_send(ending, receiver, key)
      end
    end

    private

    # The block gives the key that is being assigned, from the setter's first argument.
    def wrap(setter, &key_of)
      return if @displaced.key?(setter) || @singleton.frozen? || !Reflection.defines?(@singleton, setter)

      visibility = visibility_of(setter)
      own = @singleton.instance_method(setter) if Reflection.defines?(@singleton, setter, inherit: false)
      @displaced[setter] = own
      hooks = self
      @singleton.define_method(setter) do |*arguments|
        key = key_of.call(arguments.first)
        hooks.announcing(self, key) { own ? own.bind_call(self, *arguments) : super(*arguments) }
      end
      @singleton.__send__(visibility, setter)
    end

    def unwrap(setter)
      return if !@displaced.key?(setter) || @singleton.frozen?

      visibility = visibility_of(setter)
      @singleton.remove_method(setter)
      own = @displaced.delete(setter) or return
      @singleton.__send__(visibility, @singleton.define_method(setter, own))
    end

    def visibility_of(setter)
      return :private if @singleton.private_method_defined?(setter)

      @singleton.protected_method_defined?(setter) ? :protected : :public
    end
  end
end
