# frozen_string_literal: true

module Koine
  # Stands in for Object at a workspace's top level: it holds the methods and constants defined there.
  class TopLevel < Module
    include Unseen

    NAME = 'Object'
    # How Ruby begins the name of a class defined in one.
    PREFIX = "#{NAME}::".freeze
    FRESH_BINDING = "#{GLUE_FOLDER}scope/fresh_binding.rb".freeze

    # Gives `mod` the name that it would have under Object.
    def self.name_plainly(mod, name)
      return name unless name&.start_with?(PREFIX)

      name.delete_prefix(PREFIX).freeze.tap { Native.name_plainly(mod, it) }
    end

    def initialize = Native.name_plainly(self, NAME)

    # A top-level binding, with a `main` of its own.
    def fresh_binding
      Kernel.load(FRESH_BINDING, self)
      # YJIT compiles no call on an object that has a singleton class, as the `main` from `load` does.
      main_class = Class.new.include(self, Main)
      Native.name_plainly(main_class, 'main')
      Thread.current[:koine_fresh_binding].tap { Native.change_class(it.receiver, main_class) }
    ensure
      Thread.current[:koine_fresh_binding] = nil
    end

    def own_methods = instance_methods(false) + private_instance_methods(false)

    private

    def scope = Native.attached_scope(self)

    def method_added(name)
      Native.note_top_level_name(name)
      scope.method_copies.override(name) if Kernel.private_method_defined?(name)
      method_changed(name)
    end

    def method_changed(name)
      scope.changed
      scope.eager_method_copies.review(name)
    end
    alias method_removed method_changed
    alias method_undefined method_changed

    def const_added(name)
      value = const_get(name, false) unless autoload?(name)
      TopLevel.name_plainly(value, Reflection.name_of(value)) if Module === value
      scope.changed
    end
  end

  # The methods of Ruby's `main`, turned from Object to the workspace's module. C++ defines `using`.
  module Main
    def to_s = 'main'
    alias inspect to_s
    def class = Object
    def instance_of?(type) = type == Object

    private

    def include(*modules)
      scope = Native.attached_scope(self)
      scope.top_level.include(*modules)
      names = modules.flat_map { Reflection.instance_method_names(it) }
      names.each { Native.note_top_level_name(it) }
      scope.review(*names)
      Object
    end

    %i[public private].each do |name|
      define_method(name) { |*names| Native.attached_scope(self).top_level.__send__(name, *names) unless names.empty? }
    end

    %i[define_method ruby2_keywords].each do |name|
      define_method(name) { |*given, &block| Native.attached_scope(self).top_level.__send__(name, *given, &block) }
    end

    def respond_to_missing?(name, include_private)
      super || !MISSING.equal?(Native.foreign_name(Native.attached_scope(self), name))
    end

    def autoload(name, path) = Object.autoload(name, path)
    def autoload?(...) = Object.autoload?(...)
    private :public, :private, :define_method, :ruby2_keywords
  end
end
