# frozen_string_literal: true

module Koine
  # Prepares a workspace's module for the `class` and `module` statements of the code that is about to run.
  # Ruby looks for a class to reopen only in the innermost module, so `class String` needs String to be there.
  class Declarations
    STATEMENT = /\b(?:class|module)\s+([[:upper:]][[:word:]]*)(\s*<)?/
    OUTERMOST_NAME = /\A[[:upper:]][[:word:]]*/

    # Hears of the classes that a library defines after the code was scanned, as in `require "x"; class X`.
    module Arrivals
      private

      def const_added(name)
        super
        return if !equal?(Object) || autoload?(name) || !Serializers.global?(name)

        Serializers.arrived(name)
        Continuations.install if name == :Continuation
        Unseen.before(::PTY.singleton_class, Children::Terminals) if name == :PTY && !Native.isolated?
        Native.current_scope&.declarations&.arrived(name)
      end
    end

    def initialize(top_level)
      @top_level = top_level
      @borrowed = {}
      @expected = []
    end

    # Whether the constant is one that scripts made.
    def own?(name)
      return false unless @top_level.const_defined?(name, false)

      !@borrowed.fetch(name.to_sym, MISSING).equal?(@top_level.const_get(name))
    end

    def own = @top_level.constants(false).select { own?(it) }

    # Whether `mod` was defined here, and is no library's.
    def own_module?(mod)
      outermost = Reflection.name_of(mod)&.[](OUTERMOST_NAME)
      return false unless outermost && own?(outermost)

      !Serializers.global?(outermost) || !Object.const_get(outermost).equal?(@top_level.const_get(outermost))
    end

    # The classes and modules defined here, nested ones included.
    def modules
      own.map { @top_level.const_get(it) }.grep(Module).select { own_module?(it) }.flat_map { nested_in(it) }
    end

    # The names of the top-level classes and modules that are not under Object.
    def hidden_modules = own.select { Module === @top_level.const_get(it) && !(Proxy === @top_level.const_get(it)) }

    def assign(name, value) = @top_level.const_set(name, value)

    # Makes `value` visible at top level, though scripts did not declare it.
    def borrow(name, value) = @top_level.const_set(name, @borrowed[name] = value)

    def prepare(code)
      @expected.clear
      return unless code.include?('class') || code.include?('module')

      statements = code.scrub.scan(STATEMENT)
      @expected = statements.map { |name, _| name.to_sym }
      drop_superseded(code) if statements.any? { |name, inherits| inherits && own?(name) }
      @expected.each { arrived(it) if Serializers.global?(it) }
    end

    def arrived(name)
      return if !@expected.include?(name) || @top_level.const_defined?(name, false)

      existing = Object.const_get(name)
      borrow(name, existing) if Module === existing
    end

    private

    def nested_in(mod)
      inner = mod.constants(false).reject { mod.autoload?(it) }.filter_map do |name|
        value = mod.const_get(name, false)
        value if Module === value && Reflection.name_of(value) == "#{Reflection.name_of(mod)}::#{name}"
      end
      [mod, *inner.flat_map { nested_in(it) }]
    end

    # A class that is declared again with another superclass starts afresh, where Ruby would refuse it.
    def drop_superseded(code)
      require 'prism'
      parsed = Prism.parse(code)
      return if parsed.failure?

      parsed.value.statements.body.grep(Prism::ClassNode).uniq(&:name).each do |node|
        next unless node.superclass && Prism::ConstantReadNode === node.constant_path && own?(node.name)

        @top_level.__send__(:remove_const, node.name) unless inherits?(@top_level.const_get(node.name), node.superclass)
      end
    end

    def inherits?(existing, superclass)
      return false unless Class === existing && %i[constant_read_node constant_path_node].include?(superclass.type)

      existing.superclass.equal?(@top_level.const_get(superclass.slice))
    rescue NameError
      false
    end
  end
end
