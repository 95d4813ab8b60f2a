# frozen_string_literal: true

require 'monitor'

module Koine
  # Makes one instance announce its assignments, by singleton methods that go again with the last observer.
  # Marshal refuses an object with singleton methods, so a dump moves them to a Front of its class.
  class Hooks
    BUILT_IN = [Array, Hash, Set, Proc, Method, Range, Regexp, IO].freeze
    # Keyed by identity. An observed object is rooted anyway, by its observation.
    ALL = {}.compare_by_identity
    LOCK = Monitor.new

    # Stands before a class, and lets the assignments to its other instances pass.
    class Front < Module
      include Unseen

      OF_CLASSES = ObjectSpace::WeakMap.new

      def self.of(type) = OF_CLASSES[type] ||= new.tap { type.prepend(it) }

      def initialize = @users = Hash.new(0)

      def hold(setter, visibility)
        return unless (@users[setter] += 1) == 1

        define_method(setter) do |*arguments|
          hooks = ALL[self] or next super(*arguments)
          hooks.announcing(self, setter, arguments.first) { super(*arguments) }
        end
        __send__(visibility, setter)
      end

      def release(setter) = (remove_method(setter) if (@users[setter] -= 1).zero?)
    end

    @dumps = 0
    @any_in_singletons = false

    class << self
      def hook(object, key)
        type = Reflection.type_of(object)
        Errors.refuse(:invalid, "this Ruby #{type} cannot be observed: it is frozen") if Reflection.sealed?(object)
        Errors.refuse(:invalid, "Ruby's top level cannot be observed: it has no setters") if Names === object
        if BUILT_IN.include?(Reflection.class_of(object))
          Errors.refuse(:invalid, "this Ruby #{type} cannot be observed: it is built in; put it in `shared` instead")
        end
        return if manual_keys(object).include?(key)

        LOCK.synchronize do
          @any_in_singletons = true
          (ALL[object] ||= new(object)).add(key, @dumps.positive?)
        end
      end

      def unhook(object, key) = LOCK.synchronize { ALL.delete(object) if ALL[object]&.remove(key) }

      def dumping
        @dumps += 1
        clear_singletons if @any_in_singletons
        yield
      ensure
        @dumps -= 1
      end

      private

      def clear_singletons
        LOCK.synchronize do
          ALL.each_value(&:move_to_front)
          @any_in_singletons = false
        end
      end

      def manual_keys(object)
        teller = [object, Reflection.class_of(object)].find { Reflection.answers?(it, :koine_manual_keys) }
        teller ? Array(teller.koine_manual_keys).map(&:to_s) : []
      end
    end

    def initialize(object)
      @object = object
      @class = Reflection.class_of(object)
      @singleton = Reflection.singleton_of(object)
      @keys = []
      # For each setter that is wrapped in the singleton class, the method that it displaced there, or nil.
      @displaced = {}
      @in_front = Set.new
      # Pairs of a Fiber and a key. An assignment may pass two wrappers.
      @under_way = Set.new
    end

    def add(key, dumping)
      @keys << key
      setters = subscripted? ? [:"#{key}=", :[]=] : [:"#{key}="]
      setters.each do |setter|
        next if @displaced.key?(setter) || @in_front.include?(setter) || !Reflection.defines?(@singleton, setter)

        dumping && fits_in_front?(setter, @singleton.instance_method(setter)) ? put_in_front(setter) : wrap(setter)
      end
    end

    # Whether that was the last key.
    def remove(key)
      @keys.delete(key)
      (@keys.empty? ? [:"#{key}=", :[]=] : [:"#{key}="]).each do |setter|
        unwrap(setter)
        Front.of(@class).release(setter) if @in_front.delete?(setter)
      end
      @keys.empty?
    end

    def move_to_front
      @displaced.to_a.each do |setter, own|
        next if own || @singleton.frozen? || !Reflection.defines?(@singleton, setter, inherit: false)
        next unless fits_in_front?(setter, @singleton.instance_method(setter).super_method)

        put_in_front(setter)
        unwrap(setter)
      end
    end

    # A clone has the singleton methods too, but no observers.
    def announcing(receiver, setter, argument)
      key = setter == :[]= ? subscript_key(argument) : setter.name.chop
      assignment = [Fiber.current, key]
      return yield unless @object.equal?(receiver) && @keys.include?(key) && !@under_way.include?(assignment)

      # A stop may come between any two steps, and would cut an `ensure` short as well. So that only makes up for them.
      begin
        Native.will_change(receiver, key)
        @under_way << assignment
        result = yield
        @under_way.delete(assignment)
        Native.did_change(receiver, key)
        announced = true
        result
      ensure
        unless announced
          @under_way.delete(assignment)
          Native.abandon_change(receiver, key)
        end
      end
    end

    private

    def subscripted? = Struct === @object || (defined?(::OpenStruct) && ::OpenStruct === @object)
    def subscript_key(key) = (Struct === @object && Integer === key ? @object.members[key] : key).to_s

    def fits_in_front?(setter, method)
      !@class.frozen? && Reflection.defines?(@class, setter) && @class.instance_method(setter).owner == method&.owner
    end

    def put_in_front(setter)
      Front.of(@class).hold(setter, visibility_in(@class, setter))
      @in_front << setter
    end

    def wrap(setter)
      visibility = visibility_in(@singleton, setter)
      own = @singleton.instance_method(setter) if Reflection.defines?(@singleton, setter, inherit: false)
      @displaced[setter] = own
      hooks = self
      @singleton.define_method(setter) do |*arguments|
        hooks.announcing(self, setter, arguments.first) { own ? own.bind_call(self, *arguments) : super(*arguments) }
      end
      @singleton.__send__(visibility, setter)
    end

    def unwrap(setter)
      return if !@displaced.key?(setter) || @singleton.frozen?

      visibility = visibility_in(@singleton, setter)
      own = @displaced.delete(setter)
      @singleton.remove_method(setter)
      @singleton.__send__(visibility, @singleton.define_method(setter, own)) if own
    end

    def visibility_in(mod, setter)
      return :private if mod.private_method_defined?(setter)

      mod.protected_method_defined?(setter) ? :protected : :public
    end
  end
end
