# frozen_string_literal: true

# The Ruby half of the engine. C++ has defined Koine::Native before this loads.
module Koine
  # What a look-up gives where there is nothing, since nil is a value.
  MISSING = Object.new.freeze
  GLUE_FOLDER = "#{__dir__}/".freeze

  # Runs once the glue has loaded. Each of `paths` holds installed gems, or Ruby files.
  def self.boot(paths)
    Gems.start(paths)
    $LOADED_FEATURES << 'koine.rb'
    Unseen.behind(Object, BareNames)
    Unseen.behind(Object.singleton_class, Declarations::Arrivals)
    Unseen.before(Module, BareConstants, Unseen::Listing)
    [Container, Streams, Input, Threads, Lifetime, Children, Serializers, DisplayText, Definitions].each(&:install)
    RealScope.install if Native.private?
    (Native.isolated? ? [OwnSignals, Template] : [Signals]).each(&:install)
  end

  class << self
    private

    # Ruby shows the frames of code with such a name as it shows C's: at the caller's line, and one for many.
    def compile(part)
      RubyVM::InstructionSequence.compile(File.read("#{GLUE_FOLDER}#{part}.rb"), "<internal:koine/#{part}>")
    end

    # Machine code keeps for good each class that it has met as a receiver, and so that class's whole workspace.
    # YJIT leaves traced code alone.
    def interpreted(code)
      TracePoint.new(:call, :b_call, &:itself).enable(target: code, target_thread: nil)
      code
    end
  end

  %w[internals errors].each { |part| require_relative part }
  %w[
    unseen reflection display_text api relay iteration hooks gems subscripts exact_numbers
    owners/object_owner owners/container_owners owners/file_owner owners/operators owners/comments owners/signatures
    owners/yard_types owners/defaults owners/descriptions owners/missing_method
    proxies/proxy proxies/instance proxies/iterable proxies/function proxies/container
    proxies/list proxies/map proxies/foreign_file proxies/exact_number
    process/streams process/input process/threads process/continuations process/lifetime process/signals
    process/children process/own_signals process/template
    scope/bare_names scope/names scope/completion scope/definitions scope/repeats scope/links
  ].each { |part| compile(part).eval }
  %w[owners/counterpart proxies/foreign_class proxies/subclassing].each { |part| interpreted(compile(part)).eval }
  %w[
    top_level declarations method_copies eager_method_copies dissolution scope module_scope serializers
  ].each { |part| interpreted(compile("scope/#{part}")).eval }
  %w[real_declarations real_scope].each { |part| compile("scope/#{part}").eval }
  if Native.isolated?
    %w[options source startup_variables preloads stock deadlocks program].each { compile("program/#{it}").eval }
  end
end
