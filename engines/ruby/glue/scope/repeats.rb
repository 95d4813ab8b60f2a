# frozen_string_literal: true

module Koine
  # Saves compiling a short source each time that it is sent. `eval` cannot keep what it compiles, and a lambda can.
  # Once the source has run, its variables exist in the binding, so the lambda shares them and makes none of its own.
  class Repeats
    MOST_SOURCES = 256
    LONGEST_SOURCE = 1024
    # What could mean something else in a lambda, or in one that runs again: `#` is for /#{once}/o, `..` for flip-flops.
    UNFIT = /[#\0\cD\cZ]|\.\.|^=|\b(?:return|break|next|redo|retry|yield|it|_\d|BEGIN|END|__END__|using|def|class|module|
             public|private|protected|module_function)\b/x

    Compiled = Data.define(:lambda, :variables)

    def initialize(binding, file)
      @binding = binding
      @file = file
      # By source: :ran, :unfit, or its Compiled.
      @known = {}
    end

    def evaluate(code)
      compiled = compiled(code)
      return compiled.lambda.call if compiled

      result = @binding.eval(code, @file, 1)
      note(code)
      result
    end

    private

    def note(code)
      return if code.bytesize > LONGEST_SOURCE || @known.key?(code)

      @known.clear if @known.size >= MOST_SOURCES
      @known[code] = :ran
    end

    def compiled(code)
      known = @known[code]
      return if known.nil? || known == :unfit

      # A new variable may take a name that was compiled as a method's. Variables never go.
      variables = @binding.local_variables.size
      return known if known != :ran && known.variables == variables

      unless code.ascii_only? && !UNFIT.match?(code)
        @known[code] = :unfit
        return
      end
      @known[code] = Compiled.new(@binding.eval("->() { #{code}\n}", @file, 1), variables)
    end
  end
end
