# frozen_string_literal: true

module Koine
  # Tells what scripts have declared under Object from what libraries have, by the file in which it was written.
  class RealDeclarations < Declarations
    EVALUATED_FILE = /\A(?:\(eval at )+(.*?)(?::\d+\))+\z/m

    def initialize
      super(Object)
      @files = Set[Scope::UNNAMED_FILE]
      @assigned = Set.new
    end

    def note_file(file) = @files << file.b
    def wrote?(file) = !file.nil? && @files.include?(file.b.then { it[EVALUATED_FILE, 1] || it })

    def own?(name)
      return false if !Object.const_defined?(name, false) || Object.autoload?(name)

      @assigned.include?(name.to_sym) || wrote?(Object.const_source_location(name, false).first)
    end

    def own_module?(mod) = Reflection.name_of(mod)&.[](OUTERMOST_NAME)&.then { own?(it) }
    def hidden_modules = []
    def arrived(_name) = nil

    def assign(name, value)
      @assigned << name.to_sym
      borrow(name, value)
    end

    def borrow(name, value)
      Object.__send__(:remove_const, name) if Object.const_defined?(name, false)
      Object.const_set(name, value)
    end
  end
end
