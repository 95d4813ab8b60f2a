# frozen_string_literal: true

module Koine
  # Ruby's own top level, for the workspace that has the process to itself.
  class RealScope < Scope
    BUILT_IN = Object.ancestors.freeze

    # For Object's singleton class.
    module Changes
      private

      def method_added(name) = super.tap { RealScope.changed(self) }
      def method_removed(name) = super.tap { RealScope.changed(self) }
      def method_undefined(name) = super.tap { RealScope.changed(self) }
      def const_added(name) = super.tap { RealScope.changed(self) }
    end

    # For `main`, so that `method` and `respond_to?` find other languages' functions.
    module ForeignNames
      private

      def respond_to_missing?(name, include_private)
        scope = Native.real_scope if Ractor.main?
        super || (!scope.nil? && !MISSING.equal?(Native.foreign_name(scope, name)))
      end
    end

    def self.install
      Unseen.behind(Object.singleton_class, Changes)
      Unseen.behind(TOPLEVEL_BINDING.receiver.singleton_class, ForeignNames)
    end

    def self.changed(mod) = (Native.real_scope&.changed if Object.equal?(mod) && Ractor.main?)

    def initialize(link, binding = TOPLEVEL_BINDING) = super(link, Object, binding, RealDeclarations.new)

    def main_class = @main.singleton_class
    def wrote?(file) = @declarations.wrote?(file)
    def api_in_use? = !@api.nil? || Koine.instance_variable_defined?(:@library_api)

    # It hears of no more changes, so no definition that it finds may be remembered.
    def deafen = @deaf = true
    def lasting_definition(name) = @deaf ? MISSING : super

    def variable_definition(name)
      return super unless @deaf

      changed
      method_or_constant(name).then { MISSING.equal?(it) ? super : it }
    end

    # Every object inherits the top level's methods, so none needs a copy.
    def bind_top_level_method(_receiver, _name) = nil
    def copy_top_level_method(_receiver, _name) = false
    def answers_every_name(_mod) = nil

    private

    def own_methods = Reflection.instance_method_names(Object).select { own_method?(it) }

    def own_method?(name)
      Reflection.defines?(Object, name, inherit: false) && wrote?(Object.instance_method(name).source_location&.first)
    end

    def function?(name)
      return true if own_method?(name) || Object.private_method_defined?(name)

      Object.method_defined?(name) && !BUILT_IN.include?(Object.instance_method(name).owner)
    end

    def begin_program(code, file)
      @declarations.note_file(file)
      $0 = file if Native.isolated?
      super
    end

    def provide_arguments(arguments) = @arguments = ARGV.replace(arguments.to_a)
    def arguments_provided? = !@arguments.nil?
  end
end
