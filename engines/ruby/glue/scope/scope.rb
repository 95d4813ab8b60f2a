# frozen_string_literal: true

module Koine
  # Ruby's top level in one workspace: a binding for its variables, a module for its methods and constants.
  # ModuleScope and RealScope say which.
  class Scope
    UNNAMED_FILE = '<evaluate>'
    VARIABLE_NAME = /\A[[:alpha:]_][[:word:]]*\z/
    GLOBAL_NAME = /\A\$[[:alpha:]_][[:word:]]*\z/
    INSTANCE_VARIABLE_NAME = /\A@[[:alpha:]_][[:word:]]*\z/
    NUMBERED_PARAMETER = /\A_[1-9]\z/

    attr_reader :top_level, :main, :names, :declarations, :method_copies
    # The exception that ended its latest program, which exit hooks see as `$!`.
    attr_reader :failure
    # Tells one of its programs from the next.
    attr_reader :programs_begun
    # The workspace's `$0`.
    attr_accessor :program

    def self.feature(name) = name.start_with?('./', '../') ? File.expand_path(name) : name

    # C++ reads @link.
    def initialize(link, top_level, binding, declarations)
      @link = link
      @top_level = top_level
      continue_from(binding)
      @main = binding.receiver
      Native.attach_scope(@main, self)
      @names = Names.new(self)
      @declarations = declarations
      @method_copies = MethodCopies.new(self)
      @functions = {}
      @deleted = []
      @programs_begun = 0
    end

    def evaluate(code, file)
      begin_program(code, file) if file
      @method_copies.renew
      @declarations.prepare(code)
      keeping = Comments.keep(code)
      file ? @binding.eval(code, file, 1) : @repeats.evaluate(code)
    rescue LocalJumpError => e
      raise unless Errors.top_level_return?(e)

      e.exit_value
    ensure
      Comments.stop_keeping(keeping) if keeping
      @failure = $! if file
    end

    # Only `eval` knows the workspace's variables, and its own rules. It is left between compiling and running.
    def check(code, file)
      catch do |compiled|
        trace = TracePoint.new(:script_compiled) { throw compiled }
        trace.enable(target_thread: Thread.current) { @binding.dup.eval(code, file || UNNAMED_FILE, 1) }
      end
    end

    def require_library(name) = @main.__send__(:require, Scope.feature(name))

    def api = @api ||= Reflection.singleton_of(proxy = Native.workspace_api(self)).include(Api).then { proxy }
    def completions(path) = Completion.after(self, path)
    # Signal handlers, by number.
    def traps = @traps ||= {}
    # The instances of its subclasses of foreign classes, which their other halves cannot keep alive.
    def halves = @halves ||= []
    def children = @children ||= Children::Brood.new
    def copy_foreign_function(...) = @method_copies.copy_foreign_function(...)

    # After `using`: later evaluations keep the refinement.
    def continue_from(binding)
      @binding = binding
      @repeats = Repeats.new(binding, UNNAMED_FILE)
    end

    # A method or constant has come or gone.
    def changed
      @functions.clear
      @method_copies.renew
      Native.definitions_changed(self)
    end

    # Some class has gained methods of these names, which may now come before the top level's.
    def review(*names) = @method_copies.review(names)

    def lasting_definition(name) = method_or_constant(name)
    def variable_definition(name) = variable?(name) ? definition(@binding.local_variable_get(name)) : MISSING

    def definitions
      declared.reject { MISSING.equal?(lasting_definition(it.name)) && MISSING.equal?(variable_definition(it.name)) }
    end

    # For a constant that Ruby did not find. Libraries, which are not `lexical`, see no other language's names.
    def bare_constant(name, lexical) = lexical ? Native.foreign_name(self, name) : MISSING

    def declared = @binding.local_variables.select { variable?(it.name) } | own_methods | @declarations.own

    def read(name)
      return @binding.local_variable_get(name) if variable?(name)
      return @top_level.const_get(name) if Reflection.constant_name?(name) && @top_level.const_defined?(name)
      return function(name) if function?(name)
      return @main.instance_variable_get(name) if @main.instance_variables.include?(name.to_sym)

      GLOBAL_NAME.match?(name) && global_variables.include?(name.to_sym) ? Native.global(name) : MISSING
    end

    def declare(name, value)
      return @declarations.assign(name, value) if String === name && Reflection.constant_name?(name)
      return @main.instance_variable_set(name, value) if INSTANCE_VARIABLE_NAME === name
      return Native.set_global(name, value) if GLOBAL_NAME === name

      Errors.refuse(:invalid, "#{name.inspect} is no name for a Ruby variable") unless variable_name?(name)
      @deleted.delete(name)
      @binding.local_variable_set(name, value)
    end

    # Ruby cannot forget a variable, so a deleted one is nil, and hidden for as long as it stays so.
    def undeclare(name)
      if variable?(name)
        @binding.local_variable_set(name, nil)
        @deleted |= [name]
      elsif constant?(name)
        @top_level.__send__(:remove_const, name)
        changed
      else
        return false unless own_method?(name)

        @top_level.remove_method(name)
      end
      true
    end

    def dissolve
      @api = @traps = @failure = @halves = nil
      clean = {}.compare_by_identity
      declared.each { |name| undeclare(name.name) if Dissolution.holds_proxy?(read(name.name), clean) }
      @main.instance_variables.each do |name|
        @main.remove_instance_variable(name) if Dissolution.holds_proxy?(@main.instance_variable_get(name), clean)
      end
    end

    private

    def begin_program(code, file)
      @program = file
      @programs_begun += 1
      Lifetime.note_program(self)
      Links.note(file)
      provide_data(code)
      provide_arguments(api[:args]) unless arguments_provided?
    end

    def provide_data(code)
      _, mark, data = code.scrub.partition(/^__END__\r?\n/)
      return if mark.empty?

      require 'stringio'
      @declarations.borrow(:DATA, StringIO.new(data))
    end

    def method_or_constant(name)
      return function(name) if own_method?(name)

      constant?(name) ? definition(@top_level.const_get(name)) : MISSING
    end

    def variable_name?(name)
      VARIABLE_NAME === name && !Reflection.constant_name?(name) && !NUMBERED_PARAMETER.match?(name)
    end

    def variable?(name)
      return false unless variable_name?(name) && @binding.local_variable_defined?(name)

      !(@deleted.include?(name) && nil.equal?(@binding.local_variable_get(name)))
    end

    def constant?(name) = Reflection.constant_name?(name) && @declarations.own?(name)
    def function(name) = @functions[name] ||= Reflection.any_method_of(@main, name)

    def definition(value)
      (Module === value && !(Proxy === value)) || Proc === value || Method === value ? value : MISSING
    end
  end
end
