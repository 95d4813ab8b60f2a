# frozen_string_literal: true

module Koine
  # One of many top levels in a process: a module stands in for Object, and it has a `main` of its own.
  class ModuleScope < Scope
    NO_VARIABLES = binding

    attr_reader :eager_method_copies

    def initialize(link)
      top_level = TopLevel.new
      super(link, top_level, top_level.fresh_binding, Declarations.new(top_level))
      Native.attach_scope(top_level, self)
      @eager_method_copies = EagerMethodCopies.new(self)
    end

    def main_class = Reflection.class_of(@main)
    def bind_top_level_method(...) = @method_copies.bind_top_level_method(...)
    def copy_top_level_method(...) = @method_copies.copy_top_level_method(...)
    def answers_every_name(mod) = @eager_method_copies.admit(mod)

    def review(*names)
      super
      @eager_method_copies.review(*names)
    end

    def bare_constant(name, lexical) = @top_level.const_defined?(name) ? @top_level.const_get(name) : super

    def dissolve
      @method_copies.recall
      @eager_method_copies.recall
      Dissolution.release_methods(self)
      super
      # A class that outlives the workspace, as a test case in its framework's list does, must not keep the variables.
      continue_from(NO_VARIABLES.dup)
    end

    private

    def own_methods = @top_level.own_methods
    def own_method?(name) = Reflection.defines?(@top_level, name, inherit: false)
    def function?(name) = Reflection.defines?(@top_level, name) || Object.private_method_defined?(name)

    def provide_arguments(arguments)
      files = @declarations.borrow(:ARGF, ARGF.class.new(*arguments))
      @declarations.borrow(:ARGV, files.argv)
    end

    def arguments_provided? = @top_level.const_defined?(:ARGV, false)
  end
end
